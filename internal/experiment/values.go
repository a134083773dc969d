package experiment

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/hint"
)

// A Template is text that may hold ${VAR} or ${VAR:-default}. It is stored as written and expanded where it is
// used. $${ stands for ${, and a bare $VAR is left to the shell.
type Template string

// Expand fills in the variables. One that is unset or empty, and has no default, is an error.
func (t Template) Expand(getenv func(string) string) (string, error) {
	var out strings.Builder
	for rest := string(t); ; {
		before, after, found := strings.Cut(rest, "${")
		out.WriteString(before)
		if !found {
			return out.String(), nil
		}
		inner, tail, closed := strings.Cut(after, "}")
		name, fallback, hasDefault := strings.Cut(inner, ":-")
		switch {
		case strings.HasSuffix(before, "$"):
			out.WriteString("{")
			rest = after
			continue
		case !closed || !IsVariableName(name): // the shell's own, such as ${#x} or ${f%.go}
			out.WriteString("${")
			rest = after
			continue
		}
		value := getenv(name)
		if value == "" && !hasDefault {
			return "", hint.With(fmt.Errorf("${%s} is not set", name),
				"set %s, or list it under the arm's requires to skip the arm without it; to leave it to the shell, write $%[1]s", name)
		}
		if value == "" {
			value = fallback
		}
		out.WriteString(value)
		rest = tail
	}
}

// Literal returns the template that expands to just this text.
func Literal(text string) Template { return Template(strings.ReplaceAll(text, "${", "$${")) }

// IsVariableName reports whether a shell would take name for a variable.
func IsVariableName(name string) bool {
	for i, c := range name {
		if c != '_' && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != ""
}

// A Duration is written with its unit, as in 90s or 10m.
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string { return time.Duration(d).String() }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	written, unit := strings.ReplaceAll(string(text), " ", ""), time.Duration(1)
	if days, ok := strings.CutSuffix(written, "d"); ok && len(days) < 5 {
		written, unit = days+"h", 24
	}
	value, err := time.ParseDuration(written)
	value *= unit
	if err != nil || value <= 0 {
		return hint.With(errors.New("is not a length of time"), "write a positive number with its unit, such as 90s, 10m, 1h or 7d")
	}
	*d = Duration(value)
	return nil
}

// A Size is a number of bytes, written with its unit, as in 512MiB or 4GB.
type Size int64

// MarshalText implements encoding.TextMarshaler.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

func (s Size) String() string { return strconv.FormatFloat(float64(s)/(1<<20), 'f', -1, 64) + "MiB" }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	lower := strings.ToLower(string(text))
	digits := strings.TrimRight(lower, "mgib ")
	unit := map[string]float64{
		"m": 1 << 20, "mi": 1 << 20, "mib": 1 << 20, "mb": 1e6, "g": 1 << 30, "gi": 1 << 30, "gib": 1 << 30, "gb": 1e9,
	}[strings.TrimSpace(lower[len(digits):])]
	number, err := strconv.ParseFloat(digits, 64)
	if size := number * unit; err == nil && size >= 16<<20 && size < 1<<60 {
		*s = Size(size)
		return nil
	}
	return hint.With(errors.New("is not a size of 16MiB or more"), "write it with its unit, such as 512MiB or 4GiB")
}

// Variables names those that some templates use.
func Variables(templates ...Template) (names []string) {
	for _, t := range templates {
		_, _ = t.Expand(func(name string) string { // cannot fail, as each is set
			names = append(names, name)
			return name
		})
	}
	return names
}

// Quote makes one word for a shell of any text.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
