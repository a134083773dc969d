package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ablate/ablate/internal/hint"
)

// group makes a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: noSuchCommand, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

func usageError(cmd *cobra.Command, err error) error {
	return hint.With(err, "usage: %s; see %s --help", cmd.UseLine(), cmd.CommandPath())
}

// flagError blames a misspelt command before the flags that the right one would have known.
func flagError(cmd *cobra.Command, err error) error {
	if args := cmd.Flags().Args(); cmd.HasSubCommands() && len(args) > 0 {
		if wrong := cmd.ValidateArgs(args); wrong != nil {
			return wrong
		}
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				names = append(names, "--"+f.Name)
			}
		})
		err = hint.With(err, "%s", hint.Choices("--"+unknown.GetSpecifiedName(), names))
	}
	return usageError(cmd, err)
}

// between accepts so many arguments.
func between(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, errors.New("an argument is missing"))
		case len(args) > most:
			return usageError(cmd, fmt.Errorf("unexpected argument %q", args[most]))
		}
		return nil
	}
}

func noSuchCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	return hint.With(fmt.Errorf("unknown command %q", args[0]), "%s", hint.Choices(args[0], names))
}

// notMisspelt is for a command that takes a path where another's name can stand. It refuses what is no path, and nearly such a name.
func notMisspelt(cmd *cobra.Command, args []string) error {
	cmd.SuggestionsMinimumDistance = 2
	if _, absent := os.Stat(first(args)); absent != nil && len(cmd.SuggestionsFor(first(args))) > 0 {
		return noSuchCommand(cmd, args)
	}
	return nil
}

// first returns the optional argument.
func first(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}

// require returns an error for the first of these flags that has no value.
func require(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if cmd.Flags().Lookup(name).Value.String() == "" {
			return usageError(cmd, fmt.Errorf("--%s is needed", name))
		}
	}
	return nil
}

// refuse returns an error for the first of these flags that is given.
func refuse(cmd *cobra.Command, why string, names ...string) error {
	if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 {
		return usageError(cmd, fmt.Errorf("--%s %s", names[i], why))
	}
	return nil
}

// refuseEmpty returns an error for a flag that sets a check and is given no value: an empty variable in a script must not switch it off.
func refuseEmpty(cmd *cobra.Command, _ []string) (err error) {
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if (strings.HasSuffix(f.Name, "policy") || f.Name == "commit") && f.Value.String() == "" {
			err = usageError(cmd, fmt.Errorf("--%s is empty", f.Name))
		}
	})
	return err
}

// atLeastOne returns an error for the first of these numbers that is not.
func atLeastOne(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if n, _ := cmd.Flags().GetInt(name); n < 1 {
			return usageError(cmd, fmt.Errorf("--%s must be 1 or more", name))
		}
	}
	return nil
}
