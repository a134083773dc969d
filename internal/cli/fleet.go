package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/fleet"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner"
)

// FleetMain is Main for ablate-fleet, which has a worker, and whose run uses such workers. It has all the other commands
// too, since sandboxes call some, and a qualification is for the program that makes it.
func FleetMain(drivers fleet.Drivers, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return (&app{name: "ablate-fleet", drivers: &drivers, args: args, stdout: stdout, stderr: stderr}).main(stdin)
}

// A connection is a fleet's services.
type connection struct {
	queue fleet.Queue
	store fleet.Store
}

// connectionFlags gives a command the flags that say where the fleet is, and returns the function that connects to it.
func (a *app) connectionFlags(cmd *cobra.Command) func(ctx context.Context, identity string, patience time.Duration) (connection, error) {
	var address fleet.Address
	var secure fleet.TLS
	var store string
	flags := cmd.Flags()
	flags.StringVar(&address.HostPort, "temporal", "", "Temporal's `HOST:PORT` (default $TEMPORAL_ADDRESS)")
	flags.StringVar(&address.Namespace, "namespace", "", "Temporal's `namespace` (default $TEMPORAL_NAMESPACE, or default)")
	flags.StringVar(&address.Queue, "queue", "ablate", "the `name` that a client and its workers share")
	flags.StringVar(&store, "store", "", "a shared `folder`, or s3://BUCKET/PREFIX (default $ABLATE_STORE)")
	flags.BoolVar(&secure.On, "tls", false, "reach Temporal over TLS, as any other --tls flag or TEMPORAL_API_KEY implies")
	flags.StringVar(&secure.CA, "tls-ca", "", "trust the authorities in this `file`, in place of the system's")
	flags.StringVar(&secure.Cert, "tls-cert", "", "show Temporal the certificate in this `file`")
	flags.StringVar(&secure.Key, "tls-key", "", "the `file` with that certificate's key")
	flags.StringVar(&secure.ServerName, "tls-server-name", "", "the `name` in Temporal's certificate, if that is not its host")
	return func(ctx context.Context, identity string, patience time.Duration) (c connection, err error) {
		address.HostPort, store = cmp.Or(address.HostPort, os.Getenv("TEMPORAL_ADDRESS")), cmp.Or(store, os.Getenv("ABLATE_STORE"))
		address.Namespace = cmp.Or(address.Namespace, os.Getenv("TEMPORAL_NAMESPACE"), "default")
		address.APIKey, address.Identity, address.Patience = os.Getenv("TEMPORAL_API_KEY"), identity, patience
		switch host, port, _ := net.SplitHostPort(address.HostPort); {
		case host == "" || port == "" || strings.Contains(address.HostPort, "/"):
			return c, usageError(cmd, errors.New("say where Temporal is, with --temporal HOST:PORT"))
		case store == "":
			return c, usageError(cmd, errors.New("say where inputs and evidence go, with --store FOLDER or --store s3://BUCKET"))
		case address.Queue == "":
			return c, usageError(cmd, errors.New("--queue is empty"))
		}
		secure.On = secure.On || address.APIKey != ""
		if address.TLS, err = secure.Config(); err != nil {
			return c, err
		}
		if c.store, err = a.drivers.OpenStore(ctx, store, os.Getenv); err != nil {
			return c, err
		}
		c.queue, err = a.drivers.Queue(ctx, address)
		return c, err
	}
}

// processName tells this process from the others of a fleet.
func processName() string {
	host, _ := os.Hostname() // the number will do
	return fmt.Sprintf("%s:%d", host, os.Getpid())
}

// onFleet has the run command use a fleet.
func (a *app) onFleet(cmd *cobra.Command, o *runner.Options) {
	c := &fleet.Client{Version: version(), Environment: os.Getenv, Note: a.display.Note}
	connect, flags, run := a.connectionFlags(cmd), cmd.Flags(), cmd.RunE
	flags.TextVar((*experiment.Duration)(&c.Silence), "worker-timeout", experiment.Duration(30*time.Second), "count a worker, or Temporal, as lost after this `time` out of touch")
	trusted := flags.StringArray("trusted-observer-key", nil, "with --sign, take the work of workers that sign with this public `key`; may be repeated")
	jobs := flags.Lookup("jobs")
	jobs.Usage, jobs.DefValue = "how many trials to have out at once (default as many as the workers take)", "0"
	cmd.Short = "Run an experiment on the workers, or resume it, and print the verdict"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case c.Silence < time.Second:
			return usageError(cmd, errors.New("--worker-timeout must be 1s or more"))
		case *trusted != nil && o.Key == nil:
			return usageError(cmd, errors.New("--trusted-observer-key goes with --sign KEY"))
		}
		trust, err := attest.ReadTrust(*trusted, nil, nil, os.Getenv)
		if err != nil {
			return err
		}
		link, err := connect(cmd.Context(), processName(), max(c.Silence, 5*time.Second))
		if err != nil {
			return err
		}
		defer link.queue.Close()
		defer c.Close()
		c.Queue, c.Store = link.queue, link.store
		capacity, err := c.Greet(cmd.Context())
		if err != nil {
			return err
		}
		if !jobs.Changed {
			o.Jobs = capacity
		}
		o.Fleet, o.WorkerKeys, o.Getenv, a.getenv = c, trust.Observers, c.Getenv, c.Getenv
		return run(cmd, args)
	}
}

func (a *app) workerCommand() *cobra.Command {
	w := &fleet.Worker{}
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Run trials for the clients of a queue",
		Long: "Worker runs set-up, trials and checks in this machine's sandbox, with this machine's agents and model keys.\n" +
			"Whoever can write to its queue can spend those keys, and can take them.",
		Example: "  ablate-fleet worker --temporal 127.0.0.1:7233 --store s3://ablate --jobs 8",
		Args:    between(0, 0),
	}
	o, connect, flags := a.runnerOptions(cmd), a.connectionFlags(cmd), cmd.Flags()
	signFlag(cmd, o)
	flags.Lookup("image").Usage = "the `image` in which to try Docker at the start, and for runs that name none"
	flags.StringVar(&o.Qualification, "qualification", "", "with --sign, work for a signed run only while this `file` covers it")
	flags.StringSliceVar(&w.Offered, "env", nil, "let experiments use the variables of these `names`")
	flags.StringVar(&w.Name, "name", "", "its `name` in messages (default its host and process)")
	flags.TextVar((*experiment.Duration)(&w.Grace), "grace", experiment.Duration(20*time.Second), "when told to stop, give the trials in progress this `time` to end")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if o.Qualification != "" && o.Key == nil {
			return usageError(cmd, errors.New("--qualification goes with --sign KEY"))
		}
		if slices.ContainsFunc(w.Offered, func(name string) bool { return !experiment.IsVariableName(name) }) {
			return hint.With(errors.New("--env takes the names of variables"), "set the value in the worker's environment")
		}
		own := []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "TEMPORAL_API_KEY"}
		if name, ok := strings.CutPrefix(flags.Lookup("sign").Value.String(), attest.FromVariable); ok {
			own = append(own, name)
		}
		o.Getenv = func(name string) string {
			if slices.Contains(own, name) {
				return ""
			}
			return os.Getenv(name)
		}
		if file := flags.Lookup("tls-key").Value.String(); file != "" {
			file, _ = filepath.Abs(file) // or it cannot be read either
			w.Private = []string{file}
		}
		w.Options, w.Name = *o, cmp.Or(w.Name, processName())
		link, err := connect(cmd.Context(), w.Name, time.Minute)
		if err != nil {
			return err
		}
		defer link.queue.Close()
		w.Queue, w.Store = link.queue, link.store
		return w.Work(cmd.Context())
	}
	return cmd
}
