// Package definition reads the files that describe an API. Its types are their closed schema: a key that no field has
// is an error.
package definition

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/script"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// A Place is the name under which something is defined, and its file with a JSON Pointer.
type Place struct {
	Name, At string `json:"-"`
}

func (p *Place) place() *Place { return p }

type placed interface{ place() *Place }

// Find returns the one with a name, or nil.
func Find[T placed](all []T, name string) (found T) {
	if i := slices.IndexFunc(all, func(t T) bool { return t.place().Name == name }); i >= 0 {
		return all[i]
	}
	return found
}

// Names lists theirs.
func Names[T placed](all []T) (names []string) {
	for _, t := range all {
		names = append(names, t.place().Name)
	}
	return names
}

// The formats.
const (
	JSON    = "json"
	JSONLD  = "jsonld"
	JSONAPI = "jsonapi"
	CSV     = "csv"
)

// Settings is settings.json.
type Settings struct {
	Place
	Title             string   `json:"title"`
	Version           string   `json:"version"`
	Formats           []string `json:"formats" enum:"json,jsonld,jsonapi,csv"`
	PageParameter     string   `json:"pageParameter"`
	PageSizeParameter string   `json:"pageSizeParameter"`
	PageSize          int      `json:"pageSize"`
	MaxPageSize       int      `json:"maxPageSize"`
	Envelope          any      `json:"envelope"`
	Error             any      `json:"error"`
	Unknown           string   `json:"unknown" enum:"reject,ignore"`
	Env               []string `json:"env"`
	Fetch             []string `json:"fetch"`
	MaxBody           int      `json:"maxBody"`
	ScriptTimeout     int      `json:"scriptTimeout"`
	RequestTimeout    int      `json:"requestTimeout"`
}

// Strict reports whether unknown parameters and members are refused.
func (s *Settings) Strict() bool { return s.Unknown == "reject" }

// A Resource is one file.
type Resource struct {
	Place
	Description string       `json:"description"`
	Path        string       `json:"path"`
	Table       string       `json:"table"`
	Query       string       `json:"query"`
	Rows        *Script      `json:"rows"`
	Where       string       `json:"where"`
	Identifier  string       `json:"identifier"`
	Properties  []*Property  `json:"properties"`
	Relations   []*Relation  `json:"relations"`
	Parameters  []*Parameter `json:"parameters"`
	Guard       *Script      `json:"guard"`
	Filters     []*Filter    `json:"filters"`
	Sort        []string     `json:"sort"`
	Order       []string     `json:"order"`
	PageSize    int          `json:"pageSize"`
	Formats     []string     `json:"formats" enum:"json,jsonld,jsonapi,csv"`
	Input       []*Member    `json:"input"`
	Operations  []*Operation `json:"operations"`
	Errors      []int        `json:"errors"`

	ID *Property `json:"-"` // nil if it has none
	// Shaped is set once its rows and properties are known to be sound, so that others can refer to it.
	Shaped bool           `json:"-"`
	Faults []*fault.Fault `json:"-"`
}

// The types.
const (
	String   = "string"
	Integer  = "integer"
	Number   = "number"
	Boolean  = "boolean"
	Date     = "date"
	Datetime = "datetime"
	Object   = "object"
	Array    = "array"
)

// A Property is something that a resource shows.
type Property struct {
	Place
	Type        string `json:"type" short:"" enum:"string,integer,number,boolean,date,datetime,object,array"`
	Description string `json:"description"`
	Column      string `json:"column"`
	SQL         string `json:"sql"`
	ItemOnly    bool   `json:"itemOnly"`

	Cast    string `json:"-"` // that gives its column the type
	NotNull bool   `json:"-"`
}

// A Relation leads to one row of another resource by a column of this one's, or to many by a column of theirs.
type Relation struct {
	Place
	Resource string   `json:"resource" short:""`
	Column   string   `json:"column"`
	By       string   `json:"by"`
	Embed    []string `json:"embed"`
	ItemOnly bool     `json:"itemOnly"`

	Target *Resource `json:"-"`
	Open   bool      `json:"-"` // anyone may read the target's rows whole
}

// Many reports whether it leads to a list.
func (r *Relation) Many() bool { return r.By != "" }

// A Rule says which values are allowed.
type Rule struct {
	Place
	Type        string   `json:"type" short:"" enum:"string,integer,number,boolean,date,datetime,object,array"`
	Description string   `json:"description"`
	Required    bool     `json:"required"`
	Nullable    bool     `json:"nullable"`
	Default     any      `json:"default"`
	Enum        []any    `json:"enum"`
	Minimum     *float64 `json:"minimum"`
	Maximum     *float64 `json:"maximum"`
	MinLength   *int     `json:"minLength"`
	MaxLength   *int     `json:"maxLength"`
	Pattern     string   `json:"pattern"`
	MinItems    *int     `json:"minItems"`
	MaxItems    *int     `json:"maxItems"`
	Items       *Rule    `json:"items"`
	Properties  []*Rule  `json:"properties"`

	pattern *regexp.Regexp
}

// A Member is one of a body's.
type Member struct {
	Rule
	Column string `json:"column"`

	Relation *Relation `json:"-"` // of its name
}

// A Parameter comes from the query or a header.
type Parameter struct {
	Rule
	In     string `json:"in" enum:"query,header"`
	Status int    `json:"status"`
}

// InHeader reports whether it is a header.
func (p *Parameter) InHeader() bool { return p.In == "header" }

// A Filter is a parameter that narrows a list.
type Filter struct {
	Rule
	Match    string `json:"match" short:"" enum:"exact,contains,icontains,gt,gte,lt,lte,in,null"`
	Property string `json:"property"`
	SQL      string `json:"sql"`

	Through *Relation `json:"-"` // nil for a property of the resource's own
	Of      *Property `json:"-"`
}

// The kinds of operations.
const (
	List   = "list"
	Read   = "read"
	Create = "create"
	Update = "update"
	Delete = "delete"
)

// An Operation is a method on a path. Its name says whether it is one of the five kinds, or custom.
type Operation struct {
	Place
	Description string        `json:"description"`
	Method      string        `json:"method" enum:"GET,POST,PUT,PATCH,DELETE"`
	Path        *string       `json:"path"`
	Where       string        `json:"where"`
	Parameters  []*Parameter  `json:"parameters"`
	Input       []*Member     `json:"input"`
	Set         *value.Object `json:"set"`
	Before      *Script       `json:"before"`
	Run         *Script       `json:"run"`
	After       *Script       `json:"after"`
	Status      int           `json:"status"`
	Formats     []string      `json:"formats" enum:"json,jsonld,jsonapi,csv"`
	Errors      []int         `json:"errors"`

	Of    *Resource `json:"-"`
	Route string    `json:"-"` // the whole path
	// Options are the parameters that the runtime reads itself: filters, paging, sort, include and format.
	Options []*Parameter `json:"-"`
	// Confined is a generated create or update whose where has a variable, and must hold afterwards too.
	Confined bool `json:"-"`
}

// OnItem reports whether its path has an id.
func (o *Operation) OnItem() bool { return strings.Contains(o.Route, IDSegment) }

// Writes reports whether it may change rows.
func (o *Operation) Writes() bool { return o.Method != "GET" }

// TakesBody reports whether it reads one.
func (o *Operation) TakesBody() bool { return o.Name == Create || o.Name == Update || o.Input != nil }

// Custom reports whether it is none of the five kinds.
func (o *Operation) Custom() bool { return standard[o.Name].method == "" }

// IDSegment stands in a path for the identifier.
const IDSegment = "{id}"

// A Script is a function in a TypeScript definition, or FILE:FUNCTION.
type Script struct {
	*script.Func
	At string
}
