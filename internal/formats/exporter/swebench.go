package exporter

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/evidence/patch"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
)

// A Prediction is a line of the file that SWE-bench's harness grades.
type Prediction struct {
	Instance string `json:"instance_id" doc:"The task."`
	Model    string `json:"model_name_or_path" doc:"The arm and the repeat, as in the file's name."`
	Patch    string `json:"model_patch" doc:"For git apply, in the task's workspace. Empty if nothing changed."`
}

// What can be said of a trial's patch, as it follows "in N of the trials".
const (
	noResult = "there is no result, so they are left out, as an empty patch would count as a failure"
	tooLarge = "the changes are too large for a patch, so they are left out"
	masked   = "a credential that the agent wrote is masked, which may change what the patch does"
	private  = "the patch holds what may be a credential, an e-mail address or a path of this machine, since masking it could break the patch"
	marked   = "a changed file held one of the run's secrets, so the patch has a marker there and may not apply"
)

var limits = patch.Limits{File: 32 << 20, Trial: 64 << 20, Skip: func(name string) bool {
	return tree.IsCache(name) || slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part == ".git" || part == "node_modules" || part == ".venv" || strings.HasSuffix(part, ".egg-info")
	})
}}

// SWEBench writes ARM-N.jsonl for each arm and repeat, since a file may name each instance only once.
func SWEBench(x *export) error {
	if err := x.run.Own("made into patches"); err != nil {
		return err
	}
	groups, notes := map[string][]*evidence.Trial{}, map[string][]string{}
	err := x.trials(func(p evidence.Planned, row evidence.Row, t *evidence.Trial) error {
		switch {
		case !row.Status.Graded():
			notes[noResult] = append(notes[noResult], t.String())
		case slices.Contains(t.Cut, evidence.ChangesFile) || t.Reason == evidence.ReasonWorkspaceLimit:
			notes[tooLarge] = append(notes[tooLarge], t.String())
		default:
			// The harness has the task's files, and nothing that an arm or a setup laid over them.
			if p.Task.From == nil && p.Arm.Stack == nil && (p.Task.Image == nil || p.Task.Image.Workspace == "") {
				t.Layers = []evidence.Placed{{Area: "workspace", Layer: p.Task.Workspace}}
			}
			name := evidence.FolderName(fmt.Sprint(t.Arm, "-", t.Repeat, ".jsonl"))
			groups[name] = append(groups[name], t)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		trials := groups[name]
		slices.SortFunc(trials, func(a, b *evidence.Trial) int { return cmp.Compare(a.Task, b.Task) })
		all, err := patch.Read(x.run.Inputs(), trials, limits)
		if err = cmp.Or(err, x.ctx.Err()); err != nil {
			return err
		}
		var lines []any
		for i, t := range trials {
			text, found := patchOf(all[i])
			for note := range found {
				notes[note] = append(notes[note], t.String())
			}
			if !found[tooLarge] {
				lines, x.Trials = append(lines, Prediction{t.Task, strings.TrimSuffix(name, ".jsonl"), text}), x.Trials+1
			}
		}
		if err := x.write(name, "", lines...); err != nil {
			return err
		}
	}
	for _, note := range []string{noResult, tooLarge, masked, private, marked} {
		if slots := notes[note]; slots != nil {
			x.warn("in %d of the trials %s: %s", len(slots), note, hint.Some(slots, 3))
		}
	}
	return nil
}

// patchOf masks before it compares, and only in what the agent wrote, so that the patch still applies. It masks only
// what is sure to be a credential, since a guess would change code that is yet to be tested.
func patchOf(files []patch.File) (text string, notes map[string]bool) {
	if slices.ContainsFunc(files, patch.File.Unread) {
		return "", map[string]bool{tooLarge: true}
	}
	var out strings.Builder
	notes = map[string]bool{}
	for _, f := range files {
		var old []byte
		if f.Old != nil {
			old = f.Old.Content
		}
		if f.New != nil && !f.Binary() {
			written := *f.New
			secret.Find(f.New.Content, func(found secret.Found) {
				if value := []byte(found.Value); found.Sure && found.Kind == secret.Credential && !bytes.Contains(old, value) {
					written.Content, notes[masked] = bytes.ReplaceAll(written.Content, value, []byte("[credential]")), true
				}
			})
			f.New = &written
		}
		diff := f.Git()
		if out.WriteString(diff); strings.Contains(diff, "[secret:") || diff != "" && f.Binary() && bytes.Contains(old, []byte("[secret:")) {
			notes[marked] = true
		}
	}
	secret.Find([]byte(out.String()), func(found secret.Found) {
		if !found.Nobodys() && !strings.Contains(found.Value, "[credential]") {
			notes[private] = true
		}
	})
	return out.String(), notes
}
