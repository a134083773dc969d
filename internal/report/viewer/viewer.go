// Package viewer serves the runs below a folder to a browser on this machine. It never serves a file as it is: a request
// names a run that it has found itself, and gets a page or a trial made from that.
package viewer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report"
	"github.com/ablate/ablate/internal/report/detail"
	"github.com/ablate/ablate/internal/report/web"
)

var errNotFound = errors.New("there is no such run or trial")

const (
	asHTML = "text/html; charset=utf-8"
	asText = "text/plain; charset=utf-8"
	asJSON = "application/json"
)

// New returns the handler for the runs in a folder, or for the one that it is.
func New(folder string) http.Handler {
	s, mux := &shelf{folder: folder}, http.NewServeMux()
	route := func(path, kind string, write func(io.Writer, *http.Request) error) {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			var body bytes.Buffer
			switch err := write(&body, r); {
			case errors.Is(err, errNotFound):
				http.Error(w, err.Error(), http.StatusNotFound)
			case err != nil:
				http.Error(w, explain(err), http.StatusInternalServerError)
			default:
				w.Header().Set("Content-Type", kind)
				_, _ = body.WriteTo(w) // the browser has left
			}
		})
	}
	route("/{$}", asHTML, s.list)
	route("/run", asHTML, s.page)
	route("/headlines", asHTML, s.headlines)
	route("/trial", asJSON, s.trial)
	route("/stamp", asText, func(w io.Writer, r *http.Request) error {
		stamp, err := s.stamp(r.FormValue("run"))
		_, _ = io.WriteString(w, stamp) // a buffer takes all
		return err
	})
	return guarded(mux)
}

func explain(err error) string {
	return strings.Join(append([]string{err.Error()}, hint.Of(err)...), "\nhint: ")
}

// guarded refuses what another site asks for, as by a name of its own that it points at this machine. Any port is
// taken, since a tunnel may change it.
func guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, _ := net.SplitHostPort(r.Host)
		foreign := !slices.Contains([]string{"localhost", "127.0.0.1", "::1", "[::1]"}, strings.ToLower(cmp.Or(host, r.Host)))
		if site := r.Header.Get("Sec-Fetch-Site"); foreign || strings.HasSuffix(site, "-site") && r.Header.Get("Sec-Fetch-Dest") != "document" {
			http.Error(w, "ablate view answers only its own pages, at localhost or 127.0.0.1", http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Security-Policy", web.Policy(true)+"; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

func (s *shelf) list(w io.Writer, _ *http.Request) error {
	stamp, err := s.stamp("")
	if err != nil {
		return err
	}
	var runs []web.Listed
	for _, name := range s.find() {
		listed := web.Listed{Run: name}
		if run, err := evidence.Open(s.dir(name)); err != nil {
			listed.Problem = explain(err)
		} else {
			listed.Name, listed.State, listed.Trials = run.Plan.Name, strings.ReplaceAll(string(run.State), "_", " "), run.Plan.Size()
			for _, start := range run.Starts {
				listed.Started = start.Time.Local().Format("2006-01-02 15:04:05")
			}
		}
		runs = append(runs, listed)
	}
	slices.SortStableFunc(runs, func(a, b web.Listed) int { return cmp.Compare(b.Started, a.Started) })
	return web.WriteList(w, s.folder, stamp, runs)
}

func (s *shelf) page(w io.Writer, r *http.Request) error {
	l, err := s.load(r.FormValue("run"))
	if err != nil {
		return err
	}
	return web.Write(w, web.Page{Runs: []web.Run{report.ForWeb(l.Run)}, Served: &web.Served{Run: l.name, Stamp: l.stamp}})
}

func (s *shelf) headlines(w io.Writer, r *http.Request) error {
	l, err := s.load(r.FormValue("run"))
	if err != nil {
		return err
	}
	return web.WriteHeadlines(w, report.ForWeb(l.Run))
}

func (s *shelf) trial(w io.Writer, r *http.Request) error {
	l, err := s.lastLoaded(r.FormValue("run"))
	if err != nil {
		return err
	}
	repeat, _ := strconv.Atoi(r.FormValue("repeat")) // no trial has 0
	slot := evidence.Slot{Task: r.FormValue("task"), Arm: r.FormValue("arm"), Repeat: repeat}
	i := slices.IndexFunc(l.Table.Rows, func(row evidence.Row) bool { return row.Slot() == slot })
	if i < 0 {
		return errNotFound
	}
	if err := withoutLinks(l.Table.Folder.Dir, slot.Folder(), evidence.LayersDir); err != nil {
		return err
	}
	reader := detail.Reader{Limits: detail.ForServer, Run: l.Table.Folder}
	trial := reader.Read([]*evidence.Row{&l.Table.Rows[i]})[0]
	if trial == nil {
		return errNotFound
	}
	return json.NewEncoder(w).Encode(trial)
}
