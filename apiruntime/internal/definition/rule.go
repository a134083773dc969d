package definition

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

var numeral = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?\d+(\.\d+)?([eE][-+]?\d+)?$`) })

// FromText gives a parameter's text the rule's type. What does not have that stays text, for Check to refuse.
func (r *Rule) FromText(text string) any {
	switch r.Type {
	case Integer:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && text[0] != '+' {
			return value.Int(n)
		}
	case Number:
		if n, err := strconv.ParseFloat(text, 64); err == nil && numeral().MatchString(text) {
			if json.Valid([]byte(text)) {
				return json.Number(text)
			}
			return json.Number(strconv.FormatFloat(n, 'f', -1, 64))
		}
	case Boolean:
		if text == "true" || text == "false" {
			return text == "true"
		}
	case Datetime:
		if zone := len(text) - len("+00:00"); zone > 0 && text[zone] == ' ' { // a + that a query did not escape
			return text[:zone] + "+" + text[zone+1:]
		}
	case Array:
		var list []any
		for item := range strings.SplitSeq(text, ",") {
			list = append(list, r.Items.FromText(item))
		}
		return list
	}
	return text
}

// Check returns a value as the rule takes it: with defaults, and without the members that it does not know, unless it
// is strict and refuses those. field is the value's JSON Pointer.
func (r *Rule) Check(v any, field string, strict bool) (any, *fault.Fault) {
	if v == nil && r.Nullable {
		return nil, nil
	}
	v, want := r.scalar(v)
	list, _ := v.([]any)
	object, _ := v.(*value.Object)
	switch {
	case want == "" && r.Enum != nil && !slices.ContainsFunc(r.Enum, func(e any) bool { return value.Text(e) == value.Text(v) }):
		want = "one of " + strings.Trim(value.Text(r.Enum), "[]")
		fallthrough
	case want != "":
		return nil, fault.BadInput.New("%s must be %s", nameOf(field), want).At(r.At).In(field)
	case r.Properties != nil:
		return Members(r.Properties, object, field, strict, false)
	case r.Items != nil:
		checked := make([]any, len(list))
		for i, item := range list {
			var f *fault.Fault
			if checked[i], f = r.Items.Check(item, value.Step(field, i), strict); f != nil {
				return nil, f.At(r.At)
			}
		}
		return checked, nil
	}
	return v, nil
}

func nameOf(field string) string {
	if field == "" {
		return "the value"
	}
	return strings.NewReplacer("~1", "/", "~0", "~").Replace(field[1:])
}

// Members is Check for an object. Of one that is partial, nothing is required and nothing has a default.
func Members(rules []*Rule, object *value.Object, field string, strict, partial bool) (*value.Object, *fault.Fault) {
	checked := value.Of()
	for _, key := range object.Keys() {
		if at := value.Step(field, key); strict && Find(rules, key) == nil {
			return nil, fault.BadInput.New("there is no member %.80s", nameOf(at)).Mend("leave it out, or declare it under input").Choose(key, Names(rules)).In(at)
		}
	}
	for _, rule := range rules {
		v, given := object.Lookup(rule.Name)
		switch at := value.Step(field, rule.Name); {
		case given:
			v, f := rule.Check(v, at, strict)
			if checked.Set(rule.Name, v); f != nil {
				return nil, f
			}
		case partial:
		case rule.Default != nil:
			checked.Set(rule.Name, rule.Default)
		case rule.Required:
			return nil, fault.BadInput.New("%s is missing", nameOf(at)).Mend("send it").At(rule.At).In(field)
		}
	}
	return checked, nil
}

// scalar says what the value should have been, or returns it in its usual spelling.
func (r *Rule) scalar(v any) (_ any, want string) {
	text, isText := v.(string)
	number, _ := v.(json.Number)
	unless := func(ok bool, words string) string {
		if ok {
			return ""
		}
		return words
	}
	switch r.Type {
	case Integer, Number:
		n, err := number.Float64()
		ok, kind := err == nil, "a number"
		if _, err := number.Int64(); r.Type == Integer {
			if kind = "an integer"; err != nil {
				v, ok = value.Int(int64(n)), ok && n == math.Trunc(n) && math.Abs(n) < 1<<53
			}
		}
		if !ok || !within(n, r.Minimum, r.Maximum) {
			want = kind + span(r.Minimum, r.Maximum, "")
		}
	case String:
		switch {
		case !isText || !within(utf8.RuneCountInString(text), r.MinLength, r.MaxLength):
			want = "a string" + span(r.MinLength, r.MaxLength, " characters long")
		case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
			want = "text in UTF-8, with no NUL"
		case r.pattern != nil && !r.pattern.MatchString(text):
			want = "a string that matches " + r.Pattern
		}
	case Boolean:
		want = unless(v == true || v == false, "true or false")
	case Date:
		t, err := time.Parse(time.DateOnly, text)
		want = unless(err == nil && t.Year() > 0, "a date that exists, as YYYY-MM-DD")
	case Datetime:
		t, err := time.Parse(time.RFC3339, strings.ToUpper(text))
		v, want = t.UTC().Format(time.RFC3339Nano), unless(err == nil && t.UTC().Year() > 0 && t.UTC().Year() < 10000, "a time with its zone, as in 2024-03-10T09:30:00Z")
	case Array:
		if list, ok := v.([]any); !ok || !within(len(list), r.MinItems, r.MaxItems) {
			want = "an array" + span(r.MinItems, r.MaxItems, " items long")
		}
	case Object:
		_, ok := v.(*value.Object)
		want = unless(ok, "an object")
	}
	return v, want
}

func within[T int | float64](n T, least, most *T) bool {
	return (least == nil || n >= *least) && (most == nil || n <= *most)
}

func span[T int | float64](least, most *T, unit string) string {
	text := func(n *T) string { return strconv.FormatFloat(float64(*n), 'f', -1, 64) }
	switch {
	case least != nil && most != nil:
		return fmt.Sprintf(", from %s to %s%s", text(least), text(most), unit)
	case least != nil:
		return ", at least " + text(least) + unit
	case most != nil:
		return ", at most " + text(most) + unit
	}
	return ""
}

// Rules returns those of some members.
func Rules(members []*Member) (rules []*Rule) {
	for _, m := range members {
		rules = append(rules, &m.Rule)
	}
	return rules
}

// Schema describes the rule in JSON Schema.
func (r *Rule) Schema(strict bool) *value.Object {
	s := TypeSchema(r.Type, r.Nullable)
	if r.Properties != nil {
		for key, v := range ObjectSchema(r.Properties, strict, false).All() {
			if key != "type" {
				s.Set(key, v)
			}
		}
	}
	set := func(key string, given bool, v any) {
		if given {
			s.Set(key, v)
		}
	}
	set("description", r.Description != "", r.Description)
	set("default", r.Default != nil, r.Default)
	set("enum", r.Enum != nil, r.Enum)
	set("enum", r.Enum != nil && r.Nullable, append(slices.Clip(r.Enum), nil))
	set("minimum", r.Minimum != nil, r.Minimum)
	set("maximum", r.Maximum != nil, r.Maximum)
	set("minLength", r.MinLength != nil, r.MinLength)
	set("maxLength", r.MaxLength != nil, r.MaxLength)
	set("pattern", r.Pattern != "", r.Pattern)
	set("minItems", r.MinItems != nil, r.MinItems)
	set("maxItems", r.MaxItems != nil, r.MaxItems)
	if r.Items != nil {
		s.Set("items", r.Items.Schema(strict))
	}
	return s
}

// ObjectSchema describes what Members accepts.
func ObjectSchema(rules []*Rule, strict, partial bool) *value.Object {
	properties, required := value.Of(), []any{}
	for _, rule := range rules {
		if properties.Set(rule.Name, rule.Schema(strict)); rule.Required && rule.Default == nil && !partial {
			required = append(required, rule.Name)
		}
	}
	s := value.Of("type", "object", "properties", properties)
	if len(required) > 0 {
		s.Set("required", required)
	}
	if strict {
		s.Set("additionalProperties", false)
	}
	return s
}

// TypeSchema describes a type.
func TypeSchema(kind string, nullable bool) *value.Object {
	s := value.Of("type", kind)
	switch kind {
	case Date, Datetime:
		s.Set("type", String).Set("format", map[string]string{Date: "date", Datetime: "date-time"}[kind])
	case Array:
		s.Set("items", value.Of())
	}
	if nullable {
		s.Set("type", []any{s.Get("type"), "null"})
	}
	return s
}
