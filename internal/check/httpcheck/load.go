package httpcheck

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/yamlfile"
)

// A File is a check, read and valid. It may be run many times at once.
type File struct {
	name             string
	steps            []step
	databases, stubs map[string]bool
}

type step struct {
	name      string
	exchanges []*exchange
}

// Names returns those of the assertions, in order.
func (f *File) Names() []string {
	names := make([]string, len(f.steps))
	for i, s := range f.steps {
		names[i] = s.name
	}
	return names
}

// Needs returns the services that the file names, sorted.
func (f *File) Needs() (databases, stubs []string) {
	return slices.Sorted(maps.Keys(f.databases)), slices.Sorted(maps.Keys(f.stubs))
}

// A layer is one of the parts from which an exchange is put together, and its path in the file.
type layer struct {
	*Exchange
	at string
}

type loader struct {
	*File
	doc      *yamlfile.Doc
	format   Format
	schemas  schemas
	names    map[string]bool
	captured map[string]bool // by the steps so far
	errs     []error
}

// Load reads a check. read gives it, and the schemas that it names, by their paths among the hidden files.
func Load(name string, read func(name string) ([]byte, error)) (*File, error) {
	text, err := read(name)
	if err != nil {
		return nil, err
	}
	l := &loader{
		File:    &File{name: name, databases: map[string]bool{}, stubs: map[string]bool{}},
		schemas: newSchemas(name, read), names: map[string]bool{}, captured: map[string]bool{},
	}
	if l.doc, err = yamlfile.Parse(name, text, &l.format, nil); err != nil {
		return nil, err
	}
	l.group("", "steps", l.format.Steps, l.layers(&l.format.Defaults, "defaults", nil))
	if err := errors.Join(l.errs...); err != nil {
		return nil, err
	}
	return l.File, nil
}

// report keeps an error once, however many steps inherit its cause.
func (l *loader) report(err error) {
	const most = 10
	if err != nil && len(l.errs) < most && !slices.ContainsFunc(l.errs, func(e error) bool { return e.Error() == err.Error() }) {
		l.errs = append(l.errs, err)
	}
}

func (l *loader) refuse(at, mend, format string, args ...any) {
	l.report(hint.With(l.doc.Errorf(at, format, args...), "%s", mend))
}

func (l *loader) group(prefix, path string, steps []Step, inherited []layer) {
	if len(steps) == 0 {
		l.refuse(path, "write steps: [{name: NAME, request: GET /PATH, status: 200}]", "there are no steps")
	}
	for i := range steps {
		s, at := &steps[i], fmt.Sprint(path, ".", i)
		name := prefix + s.Name
		layers := slices.Concat(inherited, l.layers(&s.Exchange, at, nil))
		switch isGroup := l.doc.Has(at + ".steps"); {
		case strings.TrimSpace(s.Name) == "":
			l.refuse(at, "add name: WHAT IT SHOWS", "the step has no name")
		case isGroup && s.Then != nil:
			l.refuse(at+".then", "move it into the steps", "a group cannot have then")
		case isGroup:
			l.group(name+": ", at+".steps", s.Steps, layers)
		case l.names[name]:
			l.refuse(at, "rename one", "two steps are called %q", name)
		default:
			l.names[name] = true
			l.steps = append(l.steps, step{name, l.exchanges(s, at, layers)})
		}
	}
}

func (l *loader) exchanges(s *Step, at string, layers []layer) []*exchange {
	exchanges := []*exchange{l.exchange(at, layers)}
	// What follows sees what the first request did, so the defaults do not arrange the database again.
	defaults := l.layers(&l.format.Defaults, "defaults", nil)
	for i, d := range defaults {
		bare := *d.Exchange
		bare.Given, bare.Database = nil, cmp.Or(exchanges[0].database, bare.Database)
		defaults[i].Exchange = &bare
	}
	for i := range s.Then {
		at := fmt.Sprint(at, ".then.", i)
		exchanges = append(exchanges, l.exchange(at, slices.Concat(defaults, l.layers(&s.Then[i], at, nil))))
	}
	return exchanges
}

// layers returns the templates that a part uses, and then the part.
func (l *loader) layers(part *Exchange, at string, within []string) (layers []layer) {
	const most = 256
	for _, name := range part.Use {
		switch template, ok := l.format.Templates[name]; {
		case !ok:
			l.refuse(at+".use", cmp.Or(hint.Choices(name, l.doc.Keys("templates")), "add it under templates"), "there is no template %q", name)
		case slices.Contains(within, name):
			l.refuse(at+".use", "take it out of this list", "the template %q uses itself", name)
		case len(l.errs) == 0:
			layers = append(layers, l.layers(&template, "templates."+name, append(slices.Clip(within), name))...)
		}
		if len(layers) > most {
			l.refuse(at+".use", "use each once", "more than %d templates are used here", most)
		}
	}
	return append(layers, layer{part, at})
}
