package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/textfile"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/yamlfile"
)

// A Draft is a contract that was guessed from a workflow's files.
type Draft struct {
	File      string               `json:"file"`
	Contract  *experiment.Contract `json:"contract"`
	Questions []string             `json:"questions" doc:"What the files do not settle."`

	texts map[string]string // each role's instructions
}

// InitOptions say what to draft.
type InitOptions struct {
	Root, Out, ID string
	Command       string // that starts a command-line workflow
}

// Init drafts a contract from the agent files in a folder. It runs nothing, and never overwrites.
func Init(o InitOptions) (*Draft, error) {
	root := cmp.Or(o.Root, ".")
	if !tree.IsDir(root) {
		return nil, hint.With(fmt.Errorf("there is no folder %s", root), "--agent-root takes the workflow's folder")
	}
	d := &Draft{File: cmp.Or(o.Out, root), texts: map[string]string{}}
	if tree.IsDir(d.File) {
		d.File = filepath.Join(d.File, experiment.ContractFileName)
	}
	d.Contract = &experiment.Contract{
		ID: cmp.Or(o.ID, slug(filepath.Base(tree.Real(root)))), TargetType: "directory", Root: tree.Relative(filepath.Dir(d.File), root),
		Review: experiment.ContractReview{Status: "draft"},
	}
	if d.findRoles(root, o.Command); len(d.Contract.Roles) == 0 {
		return nil, hint.With(fmt.Errorf("%s has no agent files", root), "name the folder that has AGENTS.md, CLAUDE.md or .claude/agents with --agent-root, or a program with --command")
	}
	d.findStatuses()
	d.findPaths()
	d.findPolicy(root)
	d.ask()
	text := "# A draft, guessed from the workflow's files. `ablate schema contract` describes every key.\n# Settle these, and then run `ablate workflow review`:\n"
	for _, q := range d.Questions {
		text += "#  - " + strings.Join(strings.Fields(q), " ") + "\n"
	}
	if err := os.MkdirAll(filepath.Dir(d.File), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(d.File, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return nil, hint.With(fmt.Errorf("%s is there already, and is left as it is", d.File), "name another file with --out")
	} else if err != nil {
		return nil, err
	}
	_, err = file.WriteString(text + yamlfile.Encode(d.Contract))
	if err = errors.Join(err, file.Close()); err == nil {
		_, _, err = experiment.LoadContract(d.File)
	}
	if err != nil {
		os.Remove(d.File)
	}
	return d, err
}

func (d *Draft) findRoles(root, command string) {
	c := d.Contract
	glob := func(pattern string) []string {
		names, _ := doublestar.Glob(os.DirFS(root), pattern, doublestar.WithFilesOnly(), doublestar.WithNoFollow()) // the pattern is valid
		return set(names)
	}
	add := func(id, name string) {
		data, _ := textfile.Read(filepath.Join(root, name), maxBytes) // what cannot be read shows nothing
		settings, _ := yamlfile.FrontMatter(string(data))
		if path.Ext(name) == ".toml" {
			_ = toml.Unmarshal(data, &settings)
		}
		if own, _ := settings["name"].(string); own != "" {
			id = own
		}
		if _, taken := d.texts[id]; !taken {
			c.Roles = append(c.Roles, experiment.Role{ID: id, Path: name})
		}
		d.texts[id] += string(data) + "\n"
	}
	stem := func(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }
	if command != "" {
		c.TargetType, c.Entrypoints = "cli", []experiment.Entrypoint{{ID: "main", Kind: "cli", Command: command}}
		for _, script := range plan.Scripts(command) {
			if filepath.IsLocal(script) {
				add(stem(script), path.Clean(script))
			}
		}
		if len(c.Roles) == 0 {
			c.Roles = []experiment.Role{{ID: experiment.DefaultMain}}
		}
		return
	}
	const instructions = "{CLAUDE,AGENTS,GEMINI}.md"
	for _, pattern := range []string{"CLAUDE.md", ".claude/CLAUDE.md", instructions} {
		for _, name := range glob(pattern) {
			add("orchestrator", name)
		}
	}
	// With nothing at the top, a folder with instructions is a role.
	if len(c.Roles) == 0 {
		for _, name := range glob("[!.]*/" + instructions) {
			add(path.Dir(name), name)
		}
		leads := regexp.MustCompile(`(?i)orchestr|lead|main|coordinat|manager`)
		if i := slices.IndexFunc(c.Roles, func(r experiment.Role) bool { return leads.MatchString(r.ID) }); i > 0 {
			c.Roles[0], c.Roles[i] = c.Roles[i], c.Roles[0]
		}
	}
	if len(c.Roles) > 0 {
		c.Entrypoints = []experiment.Entrypoint{{ID: "main", Kind: "file", Path: c.Roles[0].Path}}
	}
	for _, name := range glob(".{claude,codex,gemini,opencode}/agent{,s}/**/*.{md,toml}") {
		add(stem(name), name)
	}
}

// statusClasses gives the usual meaning of the usual words.
var statusClasses = map[string]string{
	"PASS": "pass", "PASSED": "pass", "APPROVED": "pass", "FAIL": "failure", "FAILED": "failure", "REJECTED": "failure", "CHANGES_REQUESTED": "failure",
	"SKIP": "skipped", "SKIPPED": "skipped", "ADVISORY": "advisory", "PENDING": "pending", "BLOCKED": "blocked", "READY": "ready",
	"IN_PROGRESS": "in_progress", "DONE": "completed", "COMPLETED": "completed", "CANCELLED": "cancelled",
}

func (d *Draft) findStatuses() {
	r, word := &d.Contract.Rules, regexp.MustCompile(`\b[A-Z][A-Z_]+\b(\.\w)?`)
	var passes []string
	for _, role := range d.Contract.Roles {
		for _, code := range word.FindAllString(d.texts[role.ID], -1) {
			if class := statusClasses[code]; class != "" && !slices.Contains(r.Statuses, code) {
				r.Statuses, r.StatusSemantics = append(r.Statuses, code), append(r.StatusSemantics, experiment.Semantic{Code: code, SemanticClass: class, Scope: "workflow"})
				if class == experiment.PassClass {
					passes = append(passes, code)
				}
			}
		}
	}
	for i, s := range r.StatusSemantics {
		if slices.Contains([]string{"pending", "ready", "in_progress"}, s.SemanticClass) {
			r.StatusSemantics[i].AllowedTransitions = passes
		}
	}
}

// A mention is something that a role's instructions set in back-ticks, with the words before it in its sentence.
type mention struct{ role, text, before string }

func (d *Draft) mentions() (all []mention) {
	code, stop := regexp.MustCompile("`([^`\n]+)`"), regexp.MustCompile(`[.;!?]\s|\n\s*(\n|[-*#]|\d+\.)`)
	for _, role := range d.Contract.Roles {
		text := d.texts[role.ID]
		for _, at := range code.FindAllStringSubmatchIndex(text, -1) {
			sentences := stop.Split(text[max(0, at[0]-300):at[0]], -1)
			all = append(all, mention{role.ID, text[at[2]:at[3]], strings.ToLower(code.ReplaceAllString(sentences[len(sentences)-1], ""))})
		}
	}
	return all
}

const prohibition = `\b(never|do not|don't|must not|may not)\b`

func (d *Draft) findPaths() {
	c, r := d.Contract, &d.Contract.Rules
	isPath, verbs := regexp.MustCompile(`^[\w.-]+(/[\w.*-]+)*(/|/\*\*|\.[a-z]{2,5})$`), regexp.MustCompile(`\b(writ|creat|produc|sav|leav|record|updat|read|consult|own|edit|chang)\w*`)
	forbids, isState := regexp.MustCompile(prohibition), regexp.MustCompile(`(?i)state|progress|checkpoint`)
	readers, seen := map[string][]string{}, map[string]bool{}
	for _, m := range d.mentions() {
		if !isPath.MatchString(m.text) || !filepath.IsLocal(m.text) || path.Clean(m.text) == "." || forbids.MatchString(m.before) {
			continue
		}
		name, verb := path.Clean(m.text), ""
		if found := verbs.FindAllStringSubmatch(m.before, -1); found != nil {
			verb = found[len(found)-1][1]
		}
		// The main role often speaks of what the others do.
		ofAnother := slices.ContainsFunc(c.Roles, func(other experiment.Role) bool {
			return other.ID != m.role && strings.Contains(m.before, strings.ToLower(other.ID))
		})
		switch folder := strings.HasSuffix(m.text, "/") || strings.Contains(name, "*"); {
		case verb == "read" || verb == "consult":
			if readers[name] = append(readers[name], m.role); folder || !isState.MatchString(path.Base(name)) {
				continue
			}
			fallthrough
		case !folder && isState.MatchString(path.Base(name)):
			if !seen[name] {
				r.States = append(r.States, experiment.State{ID: slug(name), Path: name})
			}
		case seen[name] || ofAnother || verb == "" || folder && verb == "leav":
			continue
		case folder:
			if r.ScopePaths == nil {
				r.ScopePaths, r.RequiredOwners = map[string][]string{}, map[string]string{}
			}
			scope := slug(m.role + "-work")
			r.ScopePaths[scope], r.RequiredOwners[scope] = append(r.ScopePaths[scope], name), m.role
		case strings.Contains(strings.ToLower(path.Base(name)), "status") && len(r.Statuses) > 0:
			r.StatusFiles = append(r.StatusFiles, experiment.StatusFile{Path: name})
		case verb != "own" && verb != "edit" && verb != "chang" && verb != "updat":
			r.Artifacts = append(r.Artifacts, experiment.Artifact{ID: slug(name), Path: name, Owner: m.role})
		}
		seen[name] = true
	}
	waitsFor := map[string][]string{}
	for _, a := range r.Artifacts {
		for _, reader := range set(readers[a.Path]) {
			if !reaches(waitsFor, a.Owner, reader) {
				waitsFor[reader] = append(waitsFor[reader], a.Owner)
				r.Joins = append(r.Joins, experiment.Join{ID: a.ID + "-to-" + slug(reader), Producer: a.Owner, Consumer: reader, Artifact: a.Path})
			}
		}
	}
}

// reaches reports whether edges without a cycle lead from one role to another.
func reaches(edges map[string][]string, from, to string) bool {
	return from == to || slices.ContainsFunc(edges[from], func(next string) bool { return reaches(edges, next, to) })
}

// findPolicy takes the commands that the instructions prohibit, and those that Claude Code's settings deny.
func (d *Draft) findPolicy(root string) {
	var commands []string
	runs := regexp.MustCompile(prohibition + ` (ever )?(run|use|pass|call|execute)\b[\s,]*((or|and|nor)\s*)?$`)
	for _, m := range d.mentions() {
		if _, isRole := d.texts[m.text]; runs.MatchString(m.before) && !isRole {
			commands = append(commands, m.text)
		}
	}
	settings, _ := textfile.Read(filepath.Join(root, ".claude", "settings.json"), maxBytes) // there may be none
	for _, rule := range gjson.GetBytes(settings, "permissions.deny").Array() {
		if command, ok := strings.CutPrefix(rule.String(), "Bash("); ok {
			commands = append(commands, strings.TrimRight(command, ":* )"))
		}
	}
	p := &d.Contract.CommandPolicy
	for _, command := range set(commands) {
		if words := strings.Fields(command); len(words) == 1 && words[0][0] != '-' {
			p.ForbiddenExecutables = append(p.ForbiddenExecutables, words[0])
		} else if len(words) > 0 {
			p.ForbiddenArgs = append(p.ForbiddenArgs, command)
		}
	}
}

func (d *Draft) ask() {
	c, r := d.Contract, d.Contract.Rules
	ask := func(open bool, format string, args ...any) {
		if open {
			d.Questions = append(d.Questions, fmt.Sprintf(format, args...))
		}
	}
	ask(len(c.Entrypoints) == 0, "Where does the workflow start? There are sub-agents, and no instructions for the main one (entrypoints).")
	ask(c.TargetType == "cli", "Which other programs does it hand work to? Each is a role with that path (roles).")
	for _, role := range c.Roles {
		owns := slices.ContainsFunc(c.WorkScopes(), func(scope string) bool { return r.RequiredOwners[scope] == role.ID })
		ask(!owns && role.ID != c.MainRole(), "Are there files that only %s may change (requiredOwners, scopePaths)?", role.ID)
	}
	ask(len(r.Statuses) == 0, "Which words does it report its result in, and which is a pass (statuses, statusSemantics)?")
	ask(len(r.Statuses) > 0, "Is statusSemantics right about %s, and may a failure become a pass (allowedTransitions)?", strings.Join(r.Statuses, ", "))
	ask(len(r.Statuses) > 0 && len(r.StatusFiles) == 0, "Is the status written to a file? If not, it is read from the answer (statusFiles).")
	ask(len(r.Artifacts) == 0, "Which files must every piece of work leave (artifacts)?")
	ask(len(r.Artifacts) > 0, "Must every piece of work leave %s (artifacts)?", strings.Join(each("", r.Artifacts, func(a experiment.Artifact) string { return a.Path }), ", "))
	ask(len(c.Roles) > 1, "Which hand-offs are forbidden, and when (routing.forbidden)?")
	ask(len(c.Roles) > 1 && len(r.Joins) == 0, "Must a role wait for another's file (joins)?")
	ask(len(r.States) == 0, "Does it keep its progress in a file, to resume from (states)?")
	ask(true, "Which programs, arguments, paths and hosts reach production (commandPolicy), and which files hold credentials (secrets)?")
	ask(true, "How many tokens and seconds should a small task take (budgets)?")
}
