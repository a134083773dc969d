package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/mcp"
)

func (a *app) callCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "call SERVER TOOL [JSON]",
		Short: "Call a tool of an arm's MCP server, from its prepare",
		Long: "Call prints the result of a tool, and exits with 1 if that is an error. JSON holds the arguments, and with - they\n" +
			"are read from standard input. It works inside a sandbox of ablate's, where " + agent.ServersVariable + " is set.",
		Args: between(2, 3),
		RunE: func(cmd *cobra.Command, args []string) error {
			base, input := os.Getenv(agent.ServersVariable), []byte(cmp.Or(first(args[2:]), "{}"))
			if base == "" {
				return hint.With(errors.New("there is no server to call here"), "use it in an arm's prepare, beside that arm's mcp")
			}
			if string(input) == "-" {
				input, _ = io.ReadAll(cmd.InOrStdin()) // what is cut short is not JSON
			}
			if !json.Valid(input) {
				return hint.With(errors.New("the arguments are not JSON"), `write them as '{"name": "value"}'`)
			}
			client, err := mcp.Dial(cmd.Context(), base+"/"+args[0])
			if err != nil {
				return hint.With(fmt.Errorf("the MCP server %s: %w", args[0], err), "name it as the arm's mcp does")
			}
			defer client.Close()
			var tools []string
			for _, tool := range client.Tools() {
				tools = append(tools, tool.Name)
			}
			text, failed, err := client.Call(cmd.Context(), args[1], input)
			switch {
			case err != nil:
				return err
			case failed && !slices.Contains(tools, args[1]):
				return hint.With(fmt.Errorf("%s has no tool %q", args[0], args[1]), "%s", hint.Choices(args[1], tools))
			case failed:
				return fmt.Errorf("%s: %s", args[1], text)
			}
			return a.print(map[string]string{"result": text}, func(w io.Writer) error {
				_, err := fmt.Fprintln(w, text)
				return err
			})
		},
	}
}
