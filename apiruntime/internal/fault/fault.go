// Package fault holds every error that the runtime gives. Each has a code, a place in a definition, and a hint that
// names the mend and the guide's topic.
package fault

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Kind is one entry of the register.
type Kind struct {
	Code   string
	Status int
	Topic  string
	Mend   string // unless the fault has one of its own
}

// Kinds is the register.
var Kinds []*Kind

func kind(code string, status int, topic, mend string) *Kind {
	Kinds = append(Kinds, &Kind{code, status, topic, mend})
	return Kinds[len(Kinds)-1]
}

// The faults of a request.
var (
	NoRoute       = kind("no_route", 404, "resources", "GET / lists the resources")
	NoMethod      = kind("no_method", 405, "writes", "use a method of the header Allow, or declare the operation")
	NotFound      = kind("not_found", 404, "queries", "use the id of a row that the resource shows")
	NotAcceptable = kind("not_acceptable", 406, "formats", "accept one of the operation's formats")
	BadMediaType  = kind("bad_media_type", 415, "formats", "send the Content-Type of one of the operation's formats")
	TooLarge      = kind("too_large", 413, "settings", "send less, or raise maxBody")
	BadParameter  = kind("bad_parameter", 400, "queries", "send a value that the parameter allows")
	UnknownName   = kind("unknown_parameter", 400, "queries", "declare it under filters or parameters")
	BadBody       = kind("bad_body", 400, "writes", "send a JSON object")
	BadInput      = kind("bad_input", 422, "writes", "send a value that the rule in input allows")
	WrongIdentity = kind("wrong_identity", 409, "formats", "send the type and the id of the path")
	ClientID      = kind("client_id", 403, "formats", "leave out data.id, which the database gives")
	OutOfReach    = kind("out_of_reach", 403, "writes", "send values that the operation's where holds for, or fix their columns with set")
	Rejected      = kind("rejected", 400, "scripts", "change the request, which a script has refused with ctx.reject")
	Conflict      = kind("conflict", 409, "writes", "change the request, or first the rows that are in its way")
	Constraint    = kind("constraint", 422, "writes", "send a value that the table allows, and add the rule to input")
)

// The faults of a definition or a script.
var (
	Syntax       = kind("syntax", 500, "resources", "correct the file")
	UnknownKey   = kind("unknown_key", 500, "resources", "remove the key")
	BadValue     = kind("bad_value", 500, "resources", "correct the value")
	BadReference = kind("bad_reference", 500, "relations", "name something that is defined")
	BadSQL       = kind("bad_sql", 500, "queries", "try it with `caddy resource sql`; `caddy resource introspect` lists the columns")
	TypeMismatch = kind("type_mismatch", 500, "resources", "declare the column's type, or cast it with sql")
	ScriptFailed = kind("script_failed", 500, "scripts", "correct the script; `caddy resource eval` tries a piece of one")
	ScriptLimit  = kind("script_timeout", 500, "settings", "do less in the script, or raise scriptTimeout")
	SplicedSQL   = kind("spliced_sql", 500, "scripts", "write the statement as one literal, and pass values as $1, $2")
	NotAllowed   = kind("not_allowed", 500, "settings", "list it under fetch or env in settings.json")
)

// The faults of the machinery.
var (
	Unavailable = kind("database_unavailable", 503, "commands", "see that DATABASE_URL names a server that runs, and try again")
	Slow        = kind("database_timeout", 503, "settings", "try again, or raise requestTimeout")
	Database    = kind("database_error", 500, "commands", "look in the server's log, or try the request with `caddy resource request`")
)

// A Fault is an error of some kind.
type Fault struct {
	Code       string `json:"code"`
	Status     int    `json:"-"`
	Message    string `json:"message"`
	Hint       string `json:"hint"`
	Definition string `json:"definition,omitempty"` // a file, and after # a JSON Pointer into it
	Field      string `json:"field,omitempty"`      // a JSON Pointer into the input
	Parameter  string `json:"parameter,omitempty"`
	Header     bool   `json:"-"` // the parameter is one
	// Cause is for the log. It may hold what a client must not see.
	Cause error `json:"-"`

	topic string
}

// New makes a fault.
func (k *Kind) New(format string, args ...any) *Fault {
	return (&Fault{Code: k.Code, Status: k.Status, Message: fmt.Sprintf(format, args...), topic: k.Topic}).Mend("%s", k.Mend)
}

// Mend replaces the hint.
func (f *Fault) Mend(format string, args ...any) *Fault {
	f.Hint = fmt.Sprintf(format, args...) + " (caddy resource guide " + f.topic + ")"
	return f
}

// See sends the reader to another topic.
func (f *Fault) See(topic string) *Fault {
	f.Hint, f.topic = strings.TrimSuffix(f.Hint, f.topic+")")+topic+")", topic
	return f
}

// At gives the fault a place in a definition, unless it has one.
func (f *Fault) At(definition string) *Fault {
	f.Definition = cmp.Or(f.Definition, definition)
	return f
}

// In points to the member of the input that is at fault.
func (f *Fault) In(field string) *Fault {
	f.Field = field
	return f
}

// For names the parameter that is at fault.
func (f *Fault) For(parameter string) *Fault {
	f.Parameter = parameter
	return f
}

// Choose mends a name that is not among some others.
func (f *Fault) Choose(name string, valid []string) *Fault {
	if len(valid) == 0 {
		return f
	}
	nearest := slices.MinFunc(valid, func(a, b string) int { return distance(name, a) - distance(name, b) })
	if distance(name, nearest) <= max(1, len(nearest)/3) {
		return f.Mend("did you mean %s? Choose from %s", nearest, strings.Join(valid, ", "))
	}
	return f.Mend("choose from %s", strings.Join(valid, ", "))
}

func distance(a, b string) int {
	a, b = strings.ToLower(a[:min(len(a), 64)]), strings.ToLower(b)
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

func (f *Fault) Error() string {
	return strings.TrimPrefix(fmt.Sprintf("%s: %s: %s\n  hint: %s", f.Definition, f.Code, f.Message, f.Hint), ": ")
}

// Of returns the fault that an error is, or nil.
func Of(err error) *Fault {
	f, _ := errors.AsType[*Fault](err)
	return f
}
