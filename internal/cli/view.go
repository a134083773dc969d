package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/viewer"
)

// A viewDocument is what view prints under --json, once it listens.
type viewDocument struct {
	URL string `json:"url"`
}

func (a *app) viewCommand() *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use:   "view [DIR]",
		Short: "Browse the runs below a folder, and follow one in progress",
		Long:  "View serves the runs below DIR, by default this folder, on 127.0.0.1 until it is interrupted. It changes nothing.",
		Args:  between(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder := cmp.Or(first(args), ".")
			if info, err := os.Stat(folder); err != nil || !info.IsDir() {
				return hint.With(fmt.Errorf("%s is not a folder", folder), "name a run, or a folder that holds runs; ablate import makes a run of a file")
			}
			listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
			if err != nil {
				return hint.With(err, "choose another --port, or leave it out for one that is free")
			}
			server := &http.Server{Handler: viewer.New(folder), ReadHeaderTimeout: 10 * time.Second}
			defer server.Close()
			defer context.AfterFunc(cmd.Context(), func() { server.Close() })()
			document := viewDocument{fmt.Sprintf("http://%s/", listener.Addr())}
			if err := a.print(document, func(w io.Writer) error {
				_, err := fmt.Fprintf(w, "The runs in %s are at %s (Ctrl-C ends this)\n", inline(folder), document.URL)
				return err
			}); err != nil {
				return err
			}
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return exitStatus(exitInterrupted)
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on this `port` (default one that is free)")
	return cmd
}
