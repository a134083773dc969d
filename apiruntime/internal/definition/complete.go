package definition

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// complete fills in the defaults, and resolves the names.
func (a *API) complete() {
	for _, r := range a.Sound() {
		r.completeShape()
		r.Shaped = r.Faults == nil
	}
	for _, r := range a.Sound() {
		for _, relation := range r.Relations {
			a.completeRelation(r, relation)
		}
	}
	routes, ids := map[string]*Operation{}, map[string]*Operation{}
	for _, r := range a.Sound() {
		r.completeLists()
		a.completeOperations(r)
		for _, op := range r.Operations {
			if other := routes[op.Method+" "+op.Route]; other != nil {
				r.Fail(op.At, fault.BadValue.New("%s %s is the route of %s already", op.Method, op.Route, other.At).Mend("give it another path"))
			} else if other := ids[op.ID()]; other != nil {
				r.Fail(op.At, fault.BadValue.New("%s is the full name of %s already", op.ID(), other.At).Mend("rename the operation or the file"))
			} else {
				routes[op.Method+" "+op.Route], ids[op.ID()] = op, op
			}
		}
	}
}

// Snake gives a property's name as that of a column.
func Snake(name string) string {
	var b strings.Builder
	var last rune
	for _, r := range name {
		if unicode.IsUpper(r) && (unicode.IsLower(last) || unicode.IsDigit(last)) {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(r))
		last = r
	}
	return b.String()
}

func (r *Resource) completeShape() {
	switch {
	case r.Rows == nil && r.Table+r.Query == "" && r.Properties != nil:
		r.Fail("", fault.BadValue.New("it has no source of rows").Mend("give it table, query or rows"))
	case r.Rows != nil && r.Table+r.Query != "":
		r.Fail(r.Rows.At, fault.BadValue.New("rows takes the place of table and query").Mend("keep one of them"))
	case len(r.Properties) == 0 && (r.Operations == nil || r.Rows != nil || r.Table+r.Query != ""):
		r.Fail("", fault.BadValue.New("it has no properties").Mend("add some, as in properties: {id: \"integer\"}"))
	}
	for _, p := range r.Properties {
		switch {
		case p.Type == "":
			r.Fail(p.At, fault.BadValue.New("it has no type").Mend("add one, as in type: \"string\""))
		case p.SQL != "" && p.Column != "":
			r.Fail(p.At, fault.BadValue.New("it has both column and sql").Mend("keep one of them"))
		case p.SQL == "" && r.Rows != nil:
			p.Column = cmp.Or(p.Column, p.Name)
		case p.SQL == "":
			p.Column = cmp.Or(p.Column, Snake(p.Name))
		}
	}
	switch r.ID = Find(r.Properties, cmp.Or(r.Identifier, "id")); {
	case r.ID == nil && r.Identifier != "":
		r.Fail(r.At+"/identifier", fault.BadReference.New("there is no property %s", r.Identifier).See("resources").Choose(r.Identifier, Names(r.Properties)))
	case r.ID != nil && (r.ID.Type != Integer && r.ID.Type != String || r.ID.ItemOnly || r.ID.SQL != "" && r.Table != ""):
		r.Fail(r.ID.At, fault.BadValue.New("an identifier is an integer or a string, in lists too, and of a table it is a column"))
	}
}

func (a *API) completeRelation(r *Resource, relation *Relation) {
	fail := func(f *fault.Fault) { r.Fail(relation.At, f.See("relations")) }
	if relation.Column == "" && !relation.Many() {
		relation.Column = Snake(relation.Name) + "_id"
	}
	t := Find(a.Resources, relation.Resource)
	switch relation.Target = t; {
	case t == nil:
		fail(fault.BadReference.New("there is no resource %q", relation.Resource).Choose(relation.Resource, Names(a.Resources)))
	case !t.Shaped:
		fail(Depends(relation))
	case t.ID == nil || t.Rows != nil || t.Guard != nil || t.Parameters != nil:
		fail(fault.BadReference.New("%s has rows, a guard or parameters, or lacks an identifier", t.Name).Mend("write a property with sql in place of the relation"))
	case relation.Many() && (relation.Column != "" || r.ID == nil):
		fail(fault.BadValue.New("by takes a resource with an identifier, and no column").Mend("write column for one row, or by for many"))
	case Find(r.Properties, relation.Name) != nil:
		fail(fault.BadValue.New("a property has the same name").Mend("rename one of them"))
	default:
		read := Find(t.Operations, Read)
		relation.Open = t.Operations == nil || read != nil && read.Before == nil && read.Parameters == nil && (read.Where == "" || read.Where == "true")
		for i, name := range relation.Embed {
			if Find(t.Properties, name) == nil {
				r.Fail(value.Step(relation.At+"/embed", i), fault.BadReference.New("%s has no property %s", t.Name, name).Choose(name, Names(t.Properties)))
			}
		}
		if relation.Embed != nil && !slices.Contains(relation.Embed, t.ID.Name) {
			relation.Embed = slices.Insert(relation.Embed, 0, t.ID.Name)
		}
	}
}

// Depends is the fault of a relation to a resource whose rows cannot be read.
func Depends(relation *Relation) *fault.Fault {
	return fault.BadReference.New("it leads to %s, which is broken", relation.Resource).Mend("mend %s first", relation.Target.Faults[0].Definition)
}

// completeLists resolves the filters and the orders.
func (r *Resource) completeLists() {
	for _, f := range r.Filters {
		if f.SQL != "" {
			if f.Type = cmp.Or(f.Type, String); f.Match+f.Property != "" {
				r.Fail(f.At, fault.BadValue.New("sql takes the place of match and property").Mend("keep one or the other").See("queries"))
			}
			r.completeParameter(&f.Rule)
			continue
		}
		name, owner := cmp.Or(f.Property, f.Name), r
		first, rest, _ := strings.Cut(name, ".")
		if f.Through = Find(r.Relations, first); f.Through != nil {
			name, owner = cmp.Or(rest, f.Through.Target.ID.Name), f.Through.Target
		}
		if f.Of, f.Match = Find(owner.Properties, name), cmp.Or(f.Match, "exact"); f.Of == nil {
			r.Fail(f.At, fault.BadReference.New("%s has no property %s", owner.Name, name).See("queries").Choose(name, Names(owner.Properties)))
			continue
		}
		switch f.Match {
		case "null":
			f.Type = Boolean
		case "contains", "icontains":
			f.Type = String
		case "in":
			f.Type, f.Items = Array, cmp.Or(f.Items, &Rule{Type: f.Of.Type})
		}
		f.Type = cmp.Or(f.Type, f.Of.Type)
		r.completeParameter(&f.Rule)
	}
	for key, names := range map[string][]string{"sort": r.Sort, "order": r.Order} {
		for i, name := range names {
			if key == "order" {
				name = strings.TrimPrefix(name, "-")
			}
			if Find(r.Properties, name) == nil {
				r.Fail(value.Step(r.At+"/"+key, i), fault.BadReference.New("there is no property %s", name).See("queries").Choose(name, Names(r.Properties)))
			}
		}
	}
}

func (r *Resource) completeParameter(rule *Rule) {
	if rule.Type = cmp.Or(rule.Type, String); rule.Type == Object || rule.Items != nil && (rule.Items.Type == Object || rule.Items.Type == Array) {
		r.Fail(rule.At, fault.BadValue.New("a parameter cannot be an object").Mend("give it another type").See("queries"))
	}
	if rule.Type == Array {
		rule.Items = cmp.Or(rule.Items, &Rule{Type: String})
	}
	r.completeRule(rule)
}

func (r *Resource) completeRule(rule *Rule) {
	fail := func(key string, f *fault.Fault) { r.Fail(rule.At+key, f.See("writes")) }
	if rule.Type == "" {
		fail("", fault.BadValue.New("it has no type").Mend("add one, as in type: \"string\""))
		return
	}
	// A bound that cannot apply would let through what its author meant to refuse.
	for _, c := range []struct {
		keys  string
		given bool
		types []string
	}{
		{"minimum and maximum", rule.Minimum != nil || rule.Maximum != nil, []string{Integer, Number}},
		{"minLength, maxLength and pattern", rule.MinLength != nil || rule.MaxLength != nil || rule.Pattern != "", []string{String}},
		{"items, minItems and maxItems", rule.Items != nil || rule.MinItems != nil || rule.MaxItems != nil, []string{Array}},
		{"properties", rule.Properties != nil, []string{Object}},
	} {
		if c.given && !slices.Contains(c.types, rule.Type) {
			fail("", fault.BadValue.New("its type is %s, and %s are for %s", rule.Type, c.keys, strings.Join(c.types, " or ")))
		}
	}
	var err error
	if rule.Pattern != "" {
		if rule.pattern, err = regexp.Compile(rule.Pattern); err != nil {
			fail("/pattern", fault.BadValue.New("%v", err).Mend("write it in RE2, which has no look-ahead"))
		}
	}
	for _, inner := range append(slices.Clip(rule.Properties), rule.Items) {
		if inner != nil {
			r.completeRule(inner)
		}
	}
	if rule.Default != nil {
		if _, f := rule.Check(rule.Default, "", false); f != nil {
			fail("/default", fault.BadValue.New("%s", f.Message))
		}
	}
}
