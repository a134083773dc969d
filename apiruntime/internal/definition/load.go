package definition

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/script"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// SettingsFile is the one file of the folder that is no resource, unless another's name starts with _ or ends in .d.ts.
const SettingsFile = "settings.json"

// An API is a folder of definitions.
type API struct {
	Settings
	Resources []*Resource
	Faults    []*fault.Fault // of the folder or the settings, which keep everything from being served
}

// All returns the faults of the API and of its resources.
func (a *API) All() []*fault.Fault {
	all := slices.Clone(a.Faults)
	for _, r := range a.Resources {
		all = append(all, r.Faults...)
	}
	return all
}

// Sound returns the resources that are served.
func (a *API) Sound() []*Resource {
	return slices.DeleteFunc(slices.Clone(a.Resources), func(r *Resource) bool { return r.Faults != nil })
}

// Load reads a folder, and finds all the faults that it can without a database.
func Load(ctx context.Context, dir string) *API {
	a := &API{}
	entries, err := os.ReadDir(dir)
	if a.loadSettings(dir); err != nil {
		a.Faults = append(a.Faults, fault.BadReference.New("the folder %s cannot be read", dir).Mend("`caddy resource init` writes it").See("commands").At(dir))
	}
	exports := func(file string) (*value.Object, error) {
		ctx, cancel := context.WithTimeout(ctx, time.Duration(max(a.ScriptTimeout, 1000))*time.Millisecond)
		defer cancel()
		return script.Load(ctx, dir, file)
	}
	for _, e := range entries {
		file, ext := e.Name(), filepath.Ext(e.Name())
		if e.IsDir() || ext != ".json" && ext != ".ts" || file == SettingsFile || strings.HasSuffix(file, ".d.ts") || strings.ContainsAny(file[:1], "_.") {
			continue
		}
		r, d := &Resource{}, &decoder{exports: exports}
		if v, f := read(dir, file, exports); f != nil {
			d.fail(file, f)
		} else {
			d.decode(v, reflect.ValueOf(r).Elem(), file+"#", "")
		}
		r.Name, r.At, r.Faults = strings.TrimSuffix(file, ext), file+"#", d.faults
		if r.Path = cmp.Or(r.Path, "/"+r.Name); Find(a.Resources, r.Name) != nil || !regexp.MustCompile(`^[A-Za-z]([\w-]*[A-Za-z0-9])?$`).MatchString(r.Name) {
			r.Fail("", fault.BadValue.New("%q will not do for a resource's name", r.Name).Mend("give each file a name of its own, in letters, digits and dashes"))
		}
		a.Resources = append(a.Resources, r)
	}
	a.complete()
	return a
}

func read(dir, file string, exports func(string) (*value.Object, error)) (any, *fault.Fault) {
	if script.Is(file) {
		all, err := exports(file)
		if v, ok := all.Lookup("default"); ok || err != nil {
			return v, fault.Of(err)
		}
		return nil, fault.Syntax.New("it has no default export").Mend("write export default {...}; a file of helpers has a name that starts with _")
	}
	data, err := os.ReadFile(filepath.Join(dir, file))
	var v any
	if err == nil {
		v, err = value.Parse(bytes.TrimPrefix(data, []byte("\uFEFF")))
	}
	if err != nil {
		return nil, fault.Syntax.New("%v", err).Mend("write JSON in UTF-8, with no comments and no comma after the last item")
	}
	return v, nil
}

// The variables that the templates in the settings can have.
var (
	EnvelopeVariables = []string{"$items", "$total", "$page", "$pageSize", "$pages", "$next", "$prev"}
	ErrorVariables    = []string{"$status", "$title", "$code", "$message", "$hint", "$detail", "$definition", "$field", "$parameter"}
)

func (a *API) loadSettings(dir string) {
	s, d := &a.Settings, &decoder{}
	if _, err := os.Stat(filepath.Join(dir, SettingsFile)); err == nil {
		if v, f := read(dir, SettingsFile, nil); f != nil {
			d.fail(SettingsFile, f.See("settings"))
		} else {
			d.decode(v, reflect.ValueOf(s).Elem(), SettingsFile+"#", "")
		}
	}
	s.At = SettingsFile + "#"
	d.variables(s.Envelope, s.At+"/envelope", EnvelopeVariables)
	d.variables(s.Error, s.At+"/error", ErrorVariables)
	if s.MaxPageSize > 0 && s.PageSize > s.MaxPageSize {
		d.fail(s.At+"/pageSize", fault.BadValue.New("it is above maxPageSize").See("settings"))
	}
	if a.Faults = d.faults; a.Faults != nil {
		*s = Settings{Place: s.Place} // so that the diagnosis can be written
	}
	if len(s.Formats) == 0 {
		s.Formats = []string{JSON, JSONLD, JSONAPI, CSV}
	}
	if s.Formats[0] == JSONAPI {
		s.PageParameter, s.PageSizeParameter = cmp.Or(s.PageParameter, "page[number]"), cmp.Or(s.PageSizeParameter, "page[size]")
	}
	s.Title, s.Version, s.Unknown = cmp.Or(s.Title, "API"), cmp.Or(s.Version, "1.0.0"), cmp.Or(s.Unknown, "reject")
	s.PageParameter, s.PageSizeParameter = cmp.Or(s.PageParameter, "page"), cmp.Or(s.PageSizeParameter, "pageSize")
	s.MaxPageSize = cmp.Or(s.MaxPageSize, max(100, s.PageSize))
	s.PageSize = cmp.Or(s.PageSize, min(30, s.MaxPageSize))
	s.MaxBody, s.ScriptTimeout, s.RequestTimeout = cmp.Or(s.MaxBody, 1<<20), cmp.Or(s.ScriptTimeout, 5000), cmp.Or(s.RequestTimeout, 30000)
	if s.Envelope == nil {
		s.Envelope = value.Of("items", "$items", "total", "$total", "page", "$page", "pageSize", "$pageSize")
	}
	if s.Error == nil {
		s.Error = value.Of("code", "$code", "message", "$message", "hint", "$hint", "definition", "$definition", "field", "$field", "parameter", "$parameter")
	}
}

func (d *decoder) variables(template any, at string, valid []string) {
	switch v := template.(type) {
	case string:
		if strings.HasPrefix(v, "$") && !slices.Contains(valid, v) {
			d.fail(at, fault.BadValue.New("there is no variable %s", v).See("formats").Choose(v, valid))
		}
	case []any:
		for i, item := range v {
			d.variables(item, value.Step(at, i), valid)
		}
	case *value.Object:
		for key, member := range v.All() {
			d.variables(member, value.Step(at, key), valid)
		}
	}
}

// Fail records a fault. Its place is the whole file, unless one is given.
func (r *Resource) Fail(at string, f *fault.Fault) {
	f.At(cmp.Or(at, strings.TrimSuffix(r.At, "#")))
	if !slices.ContainsFunc(r.Faults, func(other *fault.Fault) bool { return other.Error() == f.Error() }) {
		r.Faults = append(r.Faults, f)
	}
}
