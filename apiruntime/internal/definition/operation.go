package definition

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

var standard = map[string]struct {
	method, path string
	status       int
}{
	List: {"GET", "", 200}, Read: {"GET", "/" + IDSegment, 200},
	Create: {"POST", "", 201}, Update: {"PATCH", "/" + IDSegment, 200}, Delete: {"DELETE", "/" + IDSegment, 204},
}

// The options that have fixed names.
const (
	SortOption    = "sort"
	IncludeOption = "include"
	FormatOption  = "format"
)

// The paths that the runtime serves itself.
const (
	OpenAPIPath  = "/openapi.json"
	HydraPath    = "/docs.jsonld"
	ContextsPath = "/contexts/"
)

const lastPage = 1_000_000

func (a *API) completeOperations(r *Resource) {
	if r.Operations == nil {
		for i, name := range []string{List, Read, Create, Update, Delete} {
			if i == 0 || r.ID != nil && (i == 1 || r.Table != "") {
				r.Operations = append(r.Operations, &Operation{Place: Place{name, r.At + "/operations"}})
			}
		}
	}
	if r.PageSize = cmp.Or(r.PageSize, a.PageSize); r.PageSize > a.MaxPageSize {
		r.Fail(r.At+"/pageSize", fault.BadValue.New("it is above the maxPageSize of the settings, %d", a.MaxPageSize))
	}
	for _, p := range r.Parameters {
		r.completeParameter(&p.Rule)
	}
	r.completeInput(r.Input)
	for _, op := range r.Operations {
		for _, p := range op.Parameters {
			r.completeParameter(&p.Rule)
		}
		if r.completeInput(op.Input); op.Input == nil && (op.Name == Create || op.Name == Update) {
			op.Input = r.Input
		}
		usual := standard[op.Name]
		op.Of, op.Parameters, op.Errors = r, slices.Concat(r.Parameters, op.Parameters), slices.Concat(r.Errors, op.Errors)
		op.Method, op.Status, op.Where = cmp.Or(op.Method, usual.method, "POST"), cmp.Or(op.Status, usual.status, 200), cmp.Or(op.Where, r.Where)
		if op.Route = r.Path + usual.path; op.Path != nil {
			op.Route = r.Path + *op.Path
		} else if op.Custom() {
			op.Route += "/" + op.Name
		}
		a.chooseFormats(op)
		a.addOptions(op)
		if f := op.check(); f != nil {
			r.Fail(op.At, f.See("writes"))
		}
	}
}

func (r *Resource) completeInput(members []*Member) {
	for _, m := range members {
		column := Snake(m.Name)
		if p := Find(r.Properties, m.Name); p != nil {
			m.Type, column = cmp.Or(m.Type, p.Type), cmp.Or(p.Column, column)
		} else if relation := Find(r.Relations, m.Name); relation != nil && !relation.Many() {
			m.Relation, m.Type, column = relation, cmp.Or(m.Type, relation.Target.ID.Type), relation.Column
		}
		m.Column = cmp.Or(m.Column, column)
		r.completeRule(&m.Rule)
	}
}

// chooseFormats leaves out those of the resource or of the settings that an operation cannot be written in.
func (a *API) chooseFormats(op *Operation) {
	r, own := op.Of, len(op.Formats) > 0
	fits := func(name string) bool {
		reserved := slices.ContainsFunc(slices.Concat(Names(r.Properties), Names(r.Relations)), func(name string) bool {
			return (name == "type" || name == "id") && (r.ID == nil || name != r.ID.Name)
		})
		return (name != CSV || op.Name == List) && (name != JSONAPI || r.Properties == nil || r.ID != nil && !reserved)
	}
	for _, choice := range [][]string{op.Formats, r.Formats, a.Formats, {JSON}} {
		if op.Formats = slices.DeleteFunc(slices.Clone(choice), func(name string) bool { return !fits(name) }); len(op.Formats) > 0 || own {
			own = own && len(op.Formats) < len(choice)
			break
		}
	}
	if own {
		r.Fail(op.At+"/formats", fault.BadValue.New("csv is for lists, and jsonapi takes an identifier and no other property called id or type").See("formats"))
	}
}

func (a *API) addOptions(op *Operation) {
	r := op.Of
	add := func(name, at string, rule Rule) {
		rule.Place = Place{name, at}
		op.Options = append(op.Options, &Parameter{Rule: rule})
	}
	choice := func(names []string) *Rule {
		rule := &Rule{Type: String}
		for _, name := range names {
			rule.Enum = append(rule.Enum, name)
		}
		return rule
	}
	if op.Name == List {
		for _, f := range r.Filters {
			add(f.Name, f.At, f.Rule)
		}
		if r.Sort != nil {
			keys := slices.Clone(r.Sort)
			for _, name := range r.Sort {
				keys = append(keys, "-"+name)
			}
			add(SortOption, r.At+"/sort", Rule{Type: Array, Items: choice(keys), MaxItems: new(len(keys)), Description: "The order. A - before a key makes it descending."})
		}
		add(a.PageParameter, a.At+"/pageParameter", Rule{Type: Integer, Minimum: new(1.0), Maximum: new(float64(lastPage)), Default: value.Int(1)})
		add(a.PageSizeParameter, a.At+"/maxPageSize", Rule{Type: Integer, Minimum: new(1.0), Maximum: new(float64(a.MaxPageSize)), Default: value.Int(r.PageSize)})
	}
	open := slices.DeleteFunc(slices.Clone(r.Relations), func(relation *Relation) bool { return !relation.Open })
	if (op.Name == List || op.Name == Read) && slices.Contains(op.Formats, JSONAPI) && len(open) > 0 {
		add(IncludeOption, r.At+"/relations", Rule{Type: Array, Items: choice(Names(open)), Description: "In JSON:API, the relations whose resources to include."})
	}
	if len(op.Formats) > 1 && Find(slices.Concat(op.Parameters, op.Options), FormatOption) == nil {
		add(FormatOption, op.At, *choice(op.Formats))
		op.Options[len(op.Options)-1].Description = "In place of the header Accept."
	}
}

func (op *Operation) check() *fault.Fault {
	r, usual := op.Of, standard[op.Name]
	names := Names(slices.Concat(op.Parameters, op.Options))
	switch generated := !op.Custom() && op.Writes() && op.Run == nil; {
	case !regexp.MustCompile(`^(/[\w.~-]+)+(/\{id\})?(/[\w.~-]+)*$`).MatchString(op.Route) || strings.Contains(r.Path, "{"):
		return fault.BadValue.New("%q will not do for a path", op.Route).Mend("write the resource's as in /rooms, and an operation's after it, as in /{id}/close; other values are filters or parameters")
	case op.Route == OpenAPIPath || op.Route == HydraPath || strings.HasPrefix(op.Route, ContextsPath):
		return fault.BadValue.New("the runtime serves %s itself", op.Route).Mend("give it another path")
	case !regexp.MustCompile(`^[\w-]+$`).MatchString(op.Name):
		return fault.BadValue.New("%q will not do for an operation's name", op.Name).Mend("name it in letters and digits, and give it method and path")
	case op.Custom() && op.Run == nil:
		return fault.BadValue.New("a custom operation needs run").Mend("add run, or name it list, read, create, update or delete")
	case !op.Custom() && (op.OnItem() != (usual.path != "") || op.Writes() != (usual.method != "GET")):
		return fault.BadValue.New("%s cannot be %s %s", op.Name, op.Method, op.Route).Mend("give it another name, which makes it custom")
	case !op.Custom() && r.Properties == nil, op.OnItem() && r.ID == nil, op.Name == Create && r.ID == nil:
		return fault.BadValue.New("it needs a resource with properties, and with an identifier").Mend("add the property id, or name another with identifier")
	case !op.Custom() && !op.Writes() && (op.Run != nil || op.After != nil):
		return fault.BadValue.New("%s takes only before", op.Name).Mend("give the resource rows, or write a custom operation with method GET")
	case generated && r.Table == "":
		return fault.BadValue.New("there is no table to write to").Mend("add table, or run")
	case op.Set != nil && (!generated || op.Name == Delete):
		return fault.BadValue.New("set is for a create or an update that has no run").Mend("remove it")
	case op.Input != nil && !op.Writes():
		return fault.BadValue.New("a GET has no body").Mend("write parameters in place of input")
	case op.Status < 200 || op.Status > 299:
		return fault.BadValue.New("status is that of success, from 200 to 299")
	case slices.ContainsFunc(op.Errors, notError), slices.ContainsFunc(op.Parameters, func(p *Parameter) bool { return p.Status != 0 && notError(p.Status) }):
		return fault.BadValue.New("errors, and a parameter's status, are from 400 to 599")
	case len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names):
		return fault.BadValue.New("two of its parameters have one name: %s", strings.Join(names, ", ")).Mend("rename one of them")
	}
	return nil
}

// ID is the operation's name among those of all resources.
func (op *Operation) ID() string { return op.Of.Name + "_" + op.Name }

func notError(status int) bool { return status < 400 || status > 599 }
