// Package cli is the command line. Each command parses its flags, calls one function and prints.
//
// Results go to standard output, and all else to standard error. An error is one line in lower case after the
// program's name, and each way to mend it is a hint line below. Under --json, standard output holds one document.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/agent/builtin"
	"github.com/ablate/ablate/internal/check/listener"
	"github.com/ablate/ablate/internal/fleet"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/trial/canary"
)

// The exit codes.
const (
	exitDone        = 0
	exitError       = 1
	exitDiagnostic  = 2 // DIAGNOSTIC_ONLY or a diagnostic report, and nothing else
	exitInterrupted = 130
)

// An exitStatus ends a command that has said all that it has to.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// An app is one invocation.
type app struct {
	name           string              // of the program
	drivers        *fleet.Drivers      // nil but for ablate-fleet
	getenv         func(string) string // for the variables of experiments
	args           []string
	stdout, stderr io.Writer
	display        *display
	json           bool
	printed        bool // the JSON document
}

// Main runs the program and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return (&app{name: "ablate", args: args, stdout: stdout, stderr: stderr}).main(stdin)
}

func (a *app) main(stdin io.Reader) (code int) {
	args, stdout, stderr := a.args, a.stdout, a.stderr
	if len(args) > 0 && args[0] == agent.BuiltinCommand {
		return builtin.Main(args[1:], stdin, stdout, stderr)
	}
	if len(args) > 0 && args[0] == listener.Command {
		return listener.Main(args[1:], stdout, stderr)
	}
	if len(args) > 0 && args[0] == canary.Command {
		return canary.Main(args[1:], stdin, stdout, stderr)
	}
	// Go exits with 2 on a panic, which would read as a decision. In other goroutines, where no recover reaches,
	// this makes it die of SIGABRT instead.
	debug.SetTraceback("crash")
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}) // a core would hold the keys
	defer func() {
		if cause := recover(); cause != nil {
			fmt.Fprintf(stderr, "ablate: internal error: %v\n%s", cause, debug.Stack())
			code = exitError
		}
	}()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the program at once

	a.display, a.getenv = newDisplay(stderr), os.Getenv
	root := a.root()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return exitDone
	}
	if status, ok := err.(exitStatus); ok { //nolint:errorlint // joined to another, it is an error
		return int(status)
	}
	a.fail(err)
	if ctx.Err() != nil {
		return exitInterrupted
	}
	return exitError
}

func (a *app) root() *cobra.Command {
	var showVersion bool
	root := &cobra.Command{
		Use:   a.name,
		Short: "Did this change to your coding agent's set-up help, hurt, or only cost money?",
		Long: "Ablate runs real coding agents on real tasks, with and without a change to their set-up,\n" +
			"and says whether the change helped, hurt, or only cost money.",
		Example:       "  ablate doctor\n  ablate init --quickstart\n  ablate run quickstart",
		SilenceErrors: true,
		SilenceUsage:  true,
		Args:          noSuchCommand,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !showVersion {
				return cmd.Help()
			}
			return a.print(map[string]string{"version": version()}, func(w io.Writer) error {
				_, err := fmt.Fprintln(w, a.name, version())
				return err
			})
		},
	}
	root.Flags().BoolVar(&showVersion, "version", false, "print the version")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON document on standard output")
	root.PersistentPreRunE = refuseEmpty
	root.SetFlagErrorFunc(flagError)
	root.AddCommand(
		a.initCommand(), a.runCommand(), a.pruneCommand(), a.preflightCommand(), a.scoreCommand(), a.compareCommand(), a.gateCommand(), a.observerCommand(), a.auditCommand(), a.reportCommand(),
		a.viewCommand(), a.doctorCommand(), a.schemaCommand(), a.migrateCommand(), a.tasksCommand(), a.workflowCommand(), a.ciCommand(), a.importCommand(), a.exportCommand(), a.callCommand(),
	)
	if a.drivers != nil {
		root.AddCommand(a.workerCommand())
		root.Example = "  ablate-fleet worker --temporal HOST:PORT --store STORE\n  ablate-fleet run --temporal HOST:PORT --store STORE"
	}
	return root
}

// release is set when a release is built.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "v0.0.0-dev"
}

// A failure is the document of a command that has no other to print.
type failure struct {
	Error string   `json:"error"`
	Hints []string `json:"hints"`
}

func (a *app) fail(err error) {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		err = hint.With(err, "free some room on the disk")
	}
	a.complain(a.name+": ", err)
	if (a.json || slices.Contains(a.args, "--json")) && !a.printed { // a bad flag stops the parsing of the rest
		_ = writeJSON(a.stdout, failure{message(err), append([]string{}, hint.Of(err)...)}) // there is nobody left to tell
	}
}

// complain prints an error with its hints. Of several errors that were joined, each gets its own.
func (a *app) complain(prefix string, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && strings.Count(err.Error(), "\n") >= len(joined.Unwrap())-1 {
		const most = 10
		for i, inner := range joined.Unwrap() {
			if i == most {
				fmt.Fprintf(a.stderr, "%sand %d more\n", prefix, len(joined.Unwrap())-most)
				break
			}
			a.complain(prefix, inner)
		}
		return
	}
	fmt.Fprintf(a.stderr, "%s%s\n", prefix, indent(message(err)))
	for _, text := range hint.Of(err) {
		fmt.Fprintf(a.stderr, "  hint: %s\n", indent(text))
	}
}

func message(err error) string {
	if errors.Is(err, context.Canceled) {
		return "interrupted"
	}
	return err.Error()
}
