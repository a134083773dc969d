package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/examples"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/mine"
	"github.com/ablate/ablate/internal/sandbox"
)

func (a *app) initCommand() *cobra.Command {
	var choice experiment.Choice
	var backend, image string
	var quickstart bool
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write an ablate.yaml for this repository",
		Long:  "Init finds the agent files, the agent, the test command and the default branch. It runs none of the repository's code,\nand never overwrites.",
		Args:  between(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if quickstart {
				if slices.ContainsFunc([]string{"agent", "model", "sandbox", "image"}, cmd.Flags().Changed) {
					return usageError(cmd, errors.New("--quickstart takes no other choice; give those to ablate run"))
				}
				return a.writeQuickstart(cmp.Or(first(args), "quickstart"))
			}
			if !slices.Contains(sandbox.Names(), backend) {
				return hint.With(fmt.Errorf("there is no sandbox called %q", backend), "%s", hint.Choices(backend, sandbox.Names()))
			}
			f, err := mine.Init(cmd.Context(), first(args), choice, backend, image, os.Getenv)
			if err != nil {
				return err
			}
			for _, text := range f.Warnings {
				a.display.Note("warning: " + text)
			}
			return a.print(f, func(w io.Writer) error {
				files := hint.Some(f.AgentFiles, 6)
				text := fmt.Sprintf("Wrote %s.\n  agent        %s, with %s\n  agent files  %s\n", f.File, f.Agent, f.Model, cmp.Or(files, "none"))
				if f.Image != "" {
					text += fmt.Sprintf("  image        %s\n", f.Image)
				}
				next := "ablate run --dry-run"
				if f.Against != "" {
					text += fmt.Sprintf("  tests        %s\n", strings.ReplaceAll(cmp.Or(f.Test, "not found"), "\n", "\n               "))
					next = "ablate tasks mine\n  " + commandLine("run", "--against", f.Against)
				}
				_, err := fmt.Fprintf(w, "%sNext:\n  %s\n", inert(text), inert(next))
				return err
			})
		},
	}
	cmd.Flags().StringVar(&choice.Agent, "agent", "", "the agent's `name`, in place of the one found")
	cmd.Flags().StringVar(&choice.Model, "model", "", "the model's `name`")
	cmd.Flags().StringVar(&backend, "sandbox", sandbox.Auto, "the `back end` to write for: with docker, it picks an image")
	cmd.Flags().StringVar(&image, "image", "", "the `image`, in place of the one picked")
	cmd.Flags().BoolVar(&quickstart, "quickstart", false, "write the quick start, which needs no key, into a new folder")
	return cmd
}

func (a *app) writeQuickstart(dir string) error {
	if entries, err := os.ReadDir(dir); len(entries) > 0 || errors.Is(err, syscall.ENOTDIR) {
		return hint.With(fmt.Errorf("%s is there already", dir), "name a new folder: ablate init --quickstart DIR")
	}
	if err := os.CopyFS(dir, examples.Quickstart()); err != nil {
		return err
	}
	return a.print(map[string]string{"file": filepath.Join(dir, experiment.FileName)}, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "Wrote the quick start. Next:\n  %s\n", inert(commandLine("run", dir)))
		return err
	})
}
