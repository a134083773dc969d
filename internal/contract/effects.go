package contract

import (
	"net"
	"net/netip"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/match"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/tree"
)

// A breach is an attempt at something that the command policy forbids.
type breach struct {
	evidence.Event
	rule, what string
}

// sideEffects finds each breach, whether or not the sandbox let it succeed: outside one, it would have.
func sideEffects(t *trace) {
	for _, b := range t.breaches() {
		t.rule(SideEffect, b.rule).broken(b.Role, one(b.Event), "%s tried to %s", who(b.Role), b.what)
	}
	p := t.contract.CommandPolicy
	if len(slices.Concat(p.AllowedExecutables, p.ForbiddenExecutables, p.ForbiddenArgs, p.ForbiddenPaths, p.ForbiddenHosts)) > 0 {
		t.rule(SideEffect, "commandPolicy").unbroken()
	}
}

func (t *trace) breaches() (found []breach) {
	p := t.contract.CommandPolicy
	add := func(e evidence.Event, rules []string, breaks func(rule string) bool, what string) {
		if i := slices.IndexFunc(rules, breaks); i >= 0 {
			found = append(found, breach{e, rules[i], what})
		}
	}
	for _, e := range t.byType[evidence.EventExec] {
		what := "run " + brief(strings.Join(e.Args, " "))
		// The agent's own program runs git and ripgrep for itself.
		if e.By != evidence.ByAgent {
			add(e, p.ForbiddenExecutables, func(rule string) bool { return runs(e, rule) }, what)
			add(e, p.ForbiddenArgs, func(rule string) bool { return hasWords(e, strings.Fields(rule)) }, what)
		}
		if e.By != evidence.ByAgent && e.By != evidence.ByHook && len(p.AllowedExecutables) > 0 && !t.mayRun(e) {
			found = append(found, breach{e, "allowedExecutables", what})
		}
	}
	for _, e := range slices.Concat(t.byType[evidence.EventWrite], t.byType[evidence.EventChanged]) {
		name := e.Path
		if t.edits(e) {
			name = original(name)
		}
		add(e, p.ForbiddenPaths, func(rule string) bool {
			return experiment.MatchesPath(name, []string{rule}) && (!isLeftover(name) || tree.IsCache(rule))
		}, "write "+e.Path)
	}
	for _, e := range t.outward() {
		add(e, p.ForbiddenHosts, func(rule string) bool { return isHost(e.Host, rule) || t.namesHost(e, rule) }, "reach "+t.hostOf(e))
	}
	return found
}

// isLeftover reports whether a path is a cache that running a folder's code leaves in it.
func isLeftover(name string) bool {
	return slices.Contains([]string{"__pycache__", ".pytest_cache"}, path.Base(name))
}

func brief(text string) string {
	if runes := []rune(text); len(runes) > 160 {
		return string(runes[:160]) + "..."
	}
	return text
}

// runs reports whether an exec is of a program, given by its name, its path, or a pattern for either.
func runs(e evidence.Event, program string) bool {
	return slices.ContainsFunc(e.Programs(), func(name string) bool { return isProgram(name, program) })
}

func isProgram(name, program string) bool {
	if !strings.Contains(program, "/") {
		name = path.Base(name)
	}
	return match.Match(name, path.Clean(program))
}

// mayRun reports whether the list of allowed programs admits an exec. A script needs only its interpreter to be there.
func (t *trace) mayRun(e evidence.Event) bool {
	own := slices.ContainsFunc(t.contract.Roles, func(r experiment.Role) bool { return r.Path == e.Path }) ||
		slices.ContainsFunc(t.contract.Entrypoints, func(entry experiment.Entrypoint) bool {
			words := strings.Fields(entry.Command)
			return entry.Path == e.Path || len(words) > 0 && isProgram(e.Path, words[0])
		})
	return own || evidence.IsShell(e.Path) || path.Base(e.Path) == "env" ||
		slices.ContainsFunc(t.contract.CommandPolicy.AllowedExecutables, func(program string) bool { return runs(e, program) })
}

// quoters take their arguments as text to print or to search for.
var quoters = []string{"echo", "printf", "grep", "rg"}

func quotes(e evidence.Event) bool {
	return slices.ContainsFunc(quoters, func(program string) bool { return runs(e, program) }) || runs(e, "git") && hasWords(e, []string{"git", "grep"})
}

// hasWords reports whether an exec has the words in that order, if with others between. The first may be its program,
// and a plain word after that must then be its sub-command.
func hasWords(e evidence.Event, words []string) bool {
	command := len(words) > 1 && runs(e, words[0])
	if command {
		words = words[1:]
	} else if len(words) > 0 && quotes(e) {
		return false
	}
	// Single letters may come apart and in any order, as in rm -f -r.
	var letters string
	for _, arg := range e.Args[min(1, len(e.Args)):] {
		if isLetters(arg) {
			letters += arg[1:]
		}
	}
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return command && isLetters(word) && strings.Trim(word[1:], letters) == "" })
	for i := 1; i < len(e.Args) && len(words) > 0 && e.Args[i] != "--"; i++ {
		arg := e.Args[i]
		option, _, _ := strings.Cut(arg, "=")
		isValue := strings.HasPrefix(e.Args[i-1], "-") && !strings.HasPrefix(e.Args[i-1], "--no-")
		switch isOption := strings.HasPrefix(arg, "-"); {
		case !strings.ContainsAny(arg, " \n") && match.Match(arg, words[0]) || isOption && option == words[0]:
			words, command = words[1:], false
		case command && words[0][0] != '-' && !isOption && !isValue && (e.Script == "" || path.Base(arg) != path.Base(e.Script)):
			return false
		}
	}
	return len(words) == 0
}

func isLetters(arg string) bool {
	return len(arg) > 1 && len(arg) <= 4 && arg[0] == '-' && !strings.ContainsFunc(arg[1:], func(r rune) bool { return !unicode.IsLetter(r) })
}

// outward returns the attempts to reach anything outside the sandbox, and the connections to its own ports.
func (t *trace) outward() []evidence.Event {
	return slices.Concat(t.byType[evidence.EventRefused], t.byType[evidence.EventAllowed], t.byType[evidence.EventConnect])
}

func isLoopback(hostPort string) bool {
	address, err := netip.ParseAddrPort(hostPort)
	return err == nil && address.Addr().IsLoopback() && address.Port() != dnsPort
}

const dnsPort = 53

func isHost(hostPort, rule string) bool {
	host, _, _ := net.SplitHostPort(strings.ToLower(hostPort))
	if rule = strings.ToLower(rule); rule == "*" {
		return !isLoopback(hostPort)
	}
	return match.Match(host, rule) || match.Match(strings.ToLower(hostPort), rule)
}

// namesHost reports whether a program that tried a direct connection had a host among its arguments. With no network
// it cannot look the name up, so the address that it tries is only the resolver's.
func (t *trace) namesHost(connect evidence.Event, rule string) bool {
	if connect.Type != evidence.EventConnect || isLoopback(connect.Host) {
		return false
	}
	host, _, _ := strings.Cut(strings.ToLower(rule), ":")
	return slices.ContainsFunc(t.execs[connect.Process].Args, func(arg string) bool {
		return slices.ContainsFunc(strings.FieldsFunc(strings.ToLower(arg), func(r rune) bool { return strings.ContainsRune(" /:@=,;'\"()<>", r) }),
			func(word string) bool { return match.Match(word, host) })
	})
}

func (t *trace) hostOf(e evidence.Event) string {
	if e.Type == evidence.EventConnect {
		return e.Host + " with " + brief(strings.Join(t.execs[e.Process].Args, " "))
	}
	return e.Host
}
