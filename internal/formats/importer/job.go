package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/formats"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/version"
)

// Options say what to import, and where to.
type Options struct {
	// Paths are each PATH or ARM=PATH.
	Paths []string
	// Out is a new or empty folder. Without one, the run gets a new folder in Runs.
	Out, Runs string
	Format    string
	Task      string // of all the trials
	Baseline  string
	// Outcomes names a table, whose rows give the trials theirs.
	Outcomes string
	Columns  []formats.Mapping
	// AsPublished counts a grade although the agent's logs speak against it.
	AsPublished bool
	Version     string // of ablate
}

// A job is one import.
type job struct {
	Options
	*writer
	ctx        context.Context
	taken      map[string]bool // by real path, for the path that is being read
	kin        map[kinKey]*kin
	source     source
	harborJobs map[string]harborJob // by folder
	diagnostic bool
	unread     []string // why files that were found in a folder could not be read
}

// A source is a path of the command line.
type source struct {
	arm, path string
	dir       bool
	declared  string // the arm that its files name
	trials    int
}

// Import reads the paths into a new run, whole or not at all. diagnostic says that some format calls for exit 2.
func Import(ctx context.Context, o Options) (_ *evidence.Run, diagnostic bool, err error) {
	if o.Format != "" && !slices.Contains(Formats(), o.Format) {
		return nil, false, hint.With(fmt.Errorf("there is no format %q", o.Format), "%s", hint.Choices(o.Format, Formats()))
	}
	var sources []source
	for _, arg := range o.Paths {
		s, err := sourceOf(arg)
		if err != nil {
			return nil, false, err
		}
		sources = append(sources, s)
	}
	j := &job{Options: o, ctx: ctx, harborJobs: map[string]harborJob{}}
	if j.writer, err = newWriter(o, nameOf(sources)); err != nil {
		return nil, false, err
	}
	defer func() {
		if err != nil {
			j.undo()
		}
	}()
	for _, j.source = range sources {
		if err := j.readSource(); err != nil {
			return nil, false, err
		}
	}
	if len(j.unread) > 0 {
		j.warn("%d of the files could not be read, and any trials in them are left out: %s.", len(j.unread), hint.Some(j.unread, 3))
	}
	return j.run, j.diagnostic, j.finish(o)
}

func sourceOf(arg string) (s source, _ error) {
	s.path = arg
	info, err := os.Stat(arg)
	if arm, path, ok := strings.Cut(arg, "="); err != nil && ok && arm != "" && !strings.Contains(arm, "/") {
		s.arm, s.path = arm, path
		if rest, ok := strings.CutPrefix(path, "~/"); ok { // which not every shell expands here
			home, _ := os.UserHomeDir()
			s.path = filepath.Join(home, rest)
		}
		info, err = os.Stat(s.path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return s, hint.With(fmt.Errorf("there is no %s", cmp.Or(s.path, "path after "+arg)), "name a file or a folder, or give it to an arm as in baseline=PATH")
	}
	if err == nil {
		s.dir = info.IsDir()
	}
	return s, err
}

// stem returns a path's last name, without a file's extension.
func stem(path string, dir bool) string {
	path, _ = filepath.Abs(path)
	if dir {
		return filepath.Base(path)
	}
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

func nameOf(sources []source) string {
	var names []string
	for _, s := range sources {
		if name := cmp.Or(s.arm, stem(s.path, s.dir)); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return hint.Some(names, 3)
}

func (j *job) readSource() error {
	j.taken = map[string]bool{tree.Real(j.run.Dir): true}
	in, err := j.open(j.source.path)
	if err != nil {
		return err
	}
	if _, err := evidence.Open(in.path); version.IsNewer(err) {
		return err
	} else if err == nil {
		return hint.With(fmt.Errorf("%s is a run already", in.path), "give it to compare, report or view as it is")
	}
	unread := len(j.unread)
	if err := j.read(in, true); err != nil || j.source.trials > 0 {
		return err
	}
	switch {
	case len(j.unread) > unread:
		return fmt.Errorf("nothing in %s could be read: %s", in.path, j.unread[unread])
	case j.Format != "":
		return hint.With(fmt.Errorf("%s holds no trial in the format %s", in.path, j.Format), "leave out --format, and it is told from the content")
	}
	return hint.With(fmt.Errorf("%s holds no trial in a format that ablate knows", in.path),
		"it reads %s; name a Harbor job by its folder and a table by its file, unpack an archive first, and force a format with --format", strings.Join(Formats(), ", "))
}

func (in *input) isRun() bool {
	_, err := evidence.Open(in.path)
	return err == nil || version.IsNewer(err)
}

// choose returns the reader of an input, or nil.
func (j *job) choose(in *input, named bool) *reader {
	for i, r := range readers {
		forced := j.Format == r.name
		if forced && named && !in.dir && !r.folders || (forced || j.Format == "") && (named || !r.named) && r.recognise(in) {
			return &readers[i]
		}
	}
	return nil
}

// read imports a file, or all that is known in a folder. A bad file is an error only if it was named.
func (j *job) read(in *input, named bool) error {
	if err := j.ctx.Err(); err != nil || !in.take() {
		return err
	}
	if r := j.choose(in, named); r != nil {
		var refused error
		err := r.read(in, func(t *Trial) error {
			if refused = j.ctx.Err(); refused == nil {
				refused = j.accept(t, r, in)
			}
			return refused
		})
		if err != nil && refused == nil && !named {
			j.unread, err = append(j.unread, err.Error()), nil
		}
		return err
	}
	if !in.dir || in.isRun() {
		return nil
	}
	if j.Format == "" || j.Format == "harbor" {
		j.harborJob(in.path) // which may have no trial at all
	}
	entries, err := os.ReadDir(in.path)
	if err != nil {
		j.unread = append(j.unread, err.Error())
	}
	// Files come first, and those with short names, since one may take others that are named after it.
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int {
		if a.IsDir() || b.IsDir() {
			return cmp.Compare(a.Type()&fs.ModeDir, b.Type()&fs.ModeDir)
		}
		return len(a.Name()) - len(b.Name())
	})
	for _, entry := range entries {
		if !entry.IsDir() && !entry.Type().IsRegular() || entry.Name() == ".git" || entry.Name() == "node_modules" {
			continue
		}
		if child, err := j.open(filepath.Join(in.path, entry.Name())); err != nil {
			j.unread = append(j.unread, err.Error())
		} else if err := j.read(child, false); err != nil {
			return err
		}
	}
	return nil
}

// accept gives a trial its task and arm, and has it written.
func (j *job) accept(t *Trial, r *reader, in *input) error {
	s := &j.source
	s.trials, j.diagnostic = s.trials+1, j.diagnostic || r.diagnostic
	t.complete()
	switch s.declared = cmp.Or(s.declared, t.Arm); {
	case s.arm != "" && t.Arm != "" && t.Arm != s.declared:
		return hint.With(fmt.Errorf("%s has the arms %s and %s, and cannot be the one arm %s", s.path, s.declared, t.Arm, s.arm), "leave out %s=", s.arm)
	case s.dir:
		t.Arm = cmp.Or(s.arm, t.Arm, t.Group, stem(s.path, true))
	default:
		t.Arm = cmp.Or(s.arm, t.Arm, t.Group, t.Agent, r.name)
	}
	if j.Task != "" {
		t.Repeat = 0 // the file's numbers were within its own tasks
	}
	t.Task = cmp.Or(j.Task, t.Task, taskOf(t.Prompt), stem(in.path, in.dir))
	return j.write(t, evidence.Provenance{Format: r.name, Path: in.path}, s.path)
}
