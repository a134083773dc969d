// Package secret keeps known secret values out of what is stored. Each is replaced by a marker that names it, so the
// replacement can be undone where grading needs the original and the value is still at hand.
package secret

import (
	"bytes"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/ablate/ablate/internal/hint"
)

// MinLength is the length from which a value is replaced. Shorter ones, such as "1" or "debug", occur by chance.
const MinLength = 8

// A Secret is the value of a variable.
type Secret struct {
	Name, Value string
	// Key marks a provider's credential, which is never put back: it must not enter any sandbox.
	Key bool
}

// A Set holds the secrets of a run. A nil Set holds none.
type Set struct {
	secrets map[string]Secret
	swaps   []swap

	mu    sync.Mutex
	found map[string]bool
}

// NewSet returns the set of those secrets that are long enough to recognise.
func NewSet(secrets ...Secret) *Set {
	s := &Set{secrets: map[string]Secret{}, found: map[string]bool{}}
	// Keys come first, so that a variable which holds a key is marked as that key.
	for _, key := range []bool{true, false} {
		for _, secret := range secrets {
			if _, seen := s.secrets[secret.Name]; secret.Key == key && !seen && len(secret.Value) >= MinLength {
				s.secrets[secret.Name] = secret
				s.swaps = append(s.swaps, spellings(secret)...)
			}
		}
	}
	return s
}

// Fork returns the same secrets with an empty record of what was found.
func (s *Set) Fork() *Set {
	if s == nil {
		return nil
	}
	return &Set{secrets: s.secrets, swaps: s.swaps, found: map[string]bool{}}
}

// Keys returns the set of the providers' credentials alone.
func (s *Set) Keys() *Set {
	if s == nil {
		return nil
	}
	return NewSet(slices.DeleteFunc(slices.Collect(maps.Values(s.secrets)), func(x Secret) bool { return !x.Key })...)
}

// Empty reports whether there is nothing to replace.
func (s *Set) Empty() bool { return s == nil || len(s.swaps) == 0 }

// Found names the secrets that have been replaced so far.
func (s *Set) Found() []string {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.found))
}

// Include adds what a fork has found.
func (s *Set) Include(fork *Set) {
	for _, name := range fork.Found() {
		s.note(name)
	}
}

func (s *Set) note(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.found[name] = true
}

// Writer redacts what is written to w, wherever the writes divide it. Close flushes it and leaves w open.
func (s *Set) Writer(w io.Writer) io.WriteCloser {
	if s.Empty() {
		return newReplacer(w, nil, nil)
	}
	return newReplacer(w, s.swaps, s.note)
}

// Bytes returns data without the secrets.
func (s *Set) Bytes(data []byte) []byte {
	if !s.in(data) {
		return data
	}
	var out bytes.Buffer
	w := s.Writer(&out)
	_, _ = w.Write(data) // a bytes.Buffer does not fail
	_ = w.Close()
	return out.Bytes()
}

// Text is Bytes for a string.
func (s *Set) Text(text string) string { return string(s.Bytes([]byte(text))) }

func (s *Set) in(data []byte) bool {
	return !s.Empty() && slices.ContainsFunc(s.swaps, func(x swap) bool { return bytes.Contains(data, x.from) })
}

// JSON redacts the strings of a JSON document, which stays valid even if a secret looks like a number or a key.
func (s *Set) JSON(doc []byte) []byte {
	if !s.in(doc) {
		return doc
	}
	var out []byte
	for {
		start := bytes.IndexByte(doc, '"')
		if start < 0 {
			return append(out, doc...)
		}
		end := start + 1
		for ; end < len(doc)-1 && doc[end] != '"'; end++ {
			if doc[end] == '\\' {
				end++
			}
		}
		end = min(end+1, len(doc))
		literal, rest := doc[start:end], doc[end:]
		var text string
		if !bytes.HasPrefix(rest, []byte(":")) && s.in(literal) && json.Unmarshal(literal, &text) == nil {
			literal, _ = json.Marshal(s.Text(text))
		}
		out = append(append(out, doc[:start]...), literal...)
		doc = rest
	}
}

// Restorer undoes the replacement of the named secrets in what is written to w. A key's marker stays.
func (s *Set) Restorer(w io.Writer, names []string) (io.WriteCloser, error) {
	var swaps []swap
	for _, name := range names {
		var secret Secret
		if s != nil {
			secret = s.secrets[name]
		}
		if secret.Value == "" && strings.HasPrefix(name, LiteralPrefix) {
			continue
		}
		if secret.Value == "" {
			return nil, hint.With(fmt.Errorf("the evidence holds a marker in place of ${%s}", name),
				"set %s to the value that it had in the run", name)
		}
		for _, x := range spellings(secret) {
			if !secret.Key {
				swaps = append(swaps, swap{name: name, from: x.to, to: x.from})
			}
		}
	}
	return newReplacer(w, swaps, nil), nil
}

// Restorable names those of the secrets found that Restorer would put back.
func (s *Set) Restorable() []string {
	return slices.DeleteFunc(s.Found(), func(name string) bool { return s.secrets[name].Key })
}

// Restore is Restorer for a string.
func (s *Set) Restore(text string, names []string) (string, error) {
	var out bytes.Buffer
	w, err := s.Restorer(&out, names)
	if err != nil {
		return "", err
	}
	_, _ = io.WriteString(w, text) // a bytes.Buffer does not fail
	_ = w.Close()
	return out.String(), nil
}

// Fingerprint stands for the values of some variables in a hash that is stored. It is slow to make, so that it does
// not help to guess a weak one. It leaves out those named as credentials: a new token is no new set-up.
func Fingerprint(names []string, getenv func(string) string) string {
	var values []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		word := strings.ToUpper(name[strings.LastIndexByte(name, '_')+1:])
		if !slices.Contains([]string{"KEY", "TOKEN", "SECRET", "PASSWORD"}, word) {
			values = append(values, name+"="+getenv(name))
		}
	}
	if len(values) == 0 {
		return ""
	}
	key, _ := pbkdf2.Key(sha256.New, fmt.Sprintf("%q", values), []byte("ablate variables"), 50_000, 16) // the sizes are valid
	return fmt.Sprintf("%x", key)
}
