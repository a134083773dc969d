package secret

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Kind is a kind of private text.
type Kind string

// The kinds.
const (
	Credential Kind = "credential"
	Email      Kind = "email"
	HostPath   Kind = "path"
)

// A Found is a text that looks private.
type Found struct {
	Kind  Kind
	Value string
	// Before and After are given for a value that is too plain to be known without them, such as a word for a password.
	Before, After string
	// Sure is set for what is no guess: a credential in its issuer's form or in a URL, or a path known to be the host's.
	Sure bool
	// Loose is set for an address in a binary file, where nothing parts it from the bytes around it.
	Loose bool
}

// Nobodys reports whether the value is one of those that examples use, and that lead to no person.
func (f Found) Nobodys() bool {
	_, domain, _ := strings.Cut(strings.ToLower(f.Value), "@")
	reserved := func(end string) bool { return strings.HasSuffix("."+domain, "."+end) }
	return f.Kind == Email && slices.ContainsFunc([]string{"example.com", "example.org", "example.net", "example", "test", "invalid", "localhost"}, reserved) ||
		f.Kind == HostPath && slices.Contains([]string{"/root", "/home/user", "/home/node", "/home/runner", "/home/ubuntu", "/home/vscode", "/home/app"}, f.Value)
}

// reach is the greatest length of what is found, with its surroundings.
const reach = 16 << 10

// A window hands a stream to a function in pieces, each with the bytes around it. That function deals with what starts
// from one offset up to another, and returns the offset that it got to.
type window struct {
	do   func(text []byte, from, to int) (int, error)
	text []byte
	from int
}

func (w *window) Write(p []byte) (n int, err error) {
	for piece := range slices.Chunk(p, 16*reach) {
		if w.text = append(w.text, piece...); len(w.text) < 16*reach {
			continue
		}
		done, err := w.do(w.text, w.from, len(w.text)-reach)
		if err != nil {
			return 0, err
		}
		w.text, w.from = append(w.text[:0], w.text[done-reach:]...), reach
	}
	return len(p), nil
}

func (w *window) Close() error {
	_, err := w.do(w.text, w.from, len(w.text))
	return err
}

// Finder calls each for what looks private in all that is written to it, and may repeat itself. Close finishes it.
// It takes more care than Mask to leave code alone, since what it finds is to be replaced in files that still have to run.
func Finder(each func(Found)) io.WriteCloser {
	return &window{do: func(text []byte, from, to int) (int, error) {
		s := search{text: text, binary: bytes.IndexByte(text, 0) >= 0, each: each}
		lower := make([]byte, len(text))
		for i, c := range text {
			if lower[i] = c; 'A' <= c && c <= 'Z' {
				lower[i] += 'a' - 'A'
			}
		}
		for _, clue := range clues {
			for _, word := range strings.Split(clue.words, "|") {
				for at := from; ; at++ {
					i := bytes.Index(lower[min(at, len(lower)):], []byte(word))
					if at += i; i < 0 || at >= to {
						break
					}
					clue.follow(s, at, at+len(word))
				}
			}
		}
		return to, nil
	}}
}

// Find is Finder for a whole text.
func Find(text []byte, each func(Found)) {
	w := Finder(each)
	_, _ = w.Write(text) // a Finder does not fail
	_ = w.Close()
}

// clues are the words from which a search starts. A regular expression over all the text would be a hundred times slower.
var clues = []struct {
	words  string
	follow func(s search, start, end int)
}{
	{"@", search.email},
	{"://", search.login},
	{"/home/|/users/|/root", search.home},
	{"private key-----|private key block-----", search.privateKey},
	{"sk-|k_live_|k_test_|ghp_|gho_|ghu_|ghs_|ghr_|github_pat_|glpat-|xox|npm_|pypi-|hf_|akia|asia|aiza|eyj", search.issued},
	{"bearer |basic ", search.scheme},
	{"key|token|secret|password|passwd|passphrase|_pass|_pwd|_auth", search.assignment},
}

var forms = sync.OnceValue(func() (f struct{ issued, domain, assigned, keyLine, code *regexp.Regexp }) {
	f.issued = regexp.MustCompile(`^(?:` + issued + `|[sr]k_(?:live|test)_\w{16,}|pypi-[\w-]{50,}|hf_[A-Za-z0-9]{30,})`)
	f.domain = regexp.MustCompile(`^[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*\.([A-Za-z]{2,})\b`)
	f.assigned = regexp.MustCompile(`^(?:\\*["'])?( *:?= *|:-|: +|:| )(\\*["'])?([^\x00-\x20\x7f-\x{10ffff}"'` + "`" + `\\&,;<>()\[\]{}|]+)`)
	f.keyLine = regexp.MustCompile(`^(?:\s|\\+[nrt]|["',+#>]|(?:Proc-Type|DEK-Info|Version|Comment): [^\\\n]*|\d+(?:\t|\\+t|→))*([A-Za-z0-9+/=]+)`)
	// A type's name, a field of an object, a date, or a file.
	f.code = regexp.MustCompile(`^(?:[A-Za-z_]+\d+_?[A-Z][a-z]{2}[A-Za-z]*|[a-z_]+\d+_[a-z_]+|[A-Za-z_]+(?:8|16|32|64|128|256|512)|\w{1,20}(?:\.[A-Za-z_]\w{0,20})+|\d{4}-\d\d-\d\d.*|[\w./-]+\.(?:txt|json|pem|key|ya?ml|md))$`)
	return f
})

type search struct {
	text   []byte
	binary bool // in which a short find is most likely chance
	each   func(Found)
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }

func inWord(c byte, also string) bool {
	return isLetter(c) || isDigit(c) || strings.IndexByte(also, c) >= 0
}

// mixed reports whether a text has both letters and digits, as few words do and most credentials.
func mixed(text string) bool {
	return slices.ContainsFunc([]byte(text), isLetter) && slices.ContainsFunc([]byte(text), isDigit)
}

// wordStart returns where the word that ends at an offset starts. The n of \n and the like are no part of it.
func wordStart(text []byte, end int, also string) int {
	start := end
	for start > 0 && end-start < 128 && inWord(text[start-1], also) {
		start--
	}
	switch word := string(text[start:end]); {
	case start == 0 || word == "":
	case text[start-1] == '\\' && strings.HasPrefix(word, "u00") && len(word) >= 5:
		start += 5
	case text[start-1] == '\\' && strings.ContainsAny(word[:1], "nrt"):
		start++
	}
	return start
}

// after returns the text from an offset, as far as anything that is found may reach.
func (s search) after(at int) []byte { return s.text[at:min(at+reach/2, len(s.text))] }

// word returns the word that starts at an offset.
func (s search) word(at int, also string) string {
	rest := s.after(at)
	if end := slices.IndexFunc(rest, func(c byte) bool { return !inWord(c, also) }); end >= 0 {
		rest = rest[:end]
	}
	return string(rest)
}

var fileEndings = strings.Fields("png jpg jpeg gif svg webp ico js mjs cjs jsx ts tsx css html json yaml yml md txt go py rs sh tgz gz zip patch service socket")

func (s search) email(at, end int) {
	start := wordStart(s.text, at, "._+-")
	for start < at && !inWord(s.text[start], "") {
		start++
	}
	if start == at {
		return
	}
	domain := forms().domain.FindStringSubmatch(s.word(end, ".-_"))
	if domain == nil {
		return
	}
	if s.binary && slices.Contains([]string{"com", "org", "net", "edu", "gov"}, domain[1][:min(3, len(domain[1]))]) {
		domain[0] = domain[0][:len(domain[0])-len(domain[1])+3] // the rest is the next field
	}
	name := string(s.text[start:at])
	login := bytes.HasSuffix(s.text[:wordStart(s.text, at, userinfo)], []byte("://"))
	code := slices.Contains(fileEndings, domain[1]) || strings.HasPrefix(domain[0], "self.") || strings.HasPrefix(domain[0], "this.")
	chance := s.binary && (len(name) < 2 || len(domain[0]) < 6 || domain[0] != strings.ToLower(domain[0]))
	if !login && !code && !chance && name != "git" && !strings.HasSuffix(domain[0], ".invalid") {
		s.each(Found{Kind: Email, Value: name + "@" + domain[0], Loose: s.binary})
	}
}

const userinfo = "._~%!*+=:$^-"

// placeholder reports whether a value only shows where a credential would go.
func placeholder(value string) bool {
	return value == "" || strings.ContainsAny(value[:1], "$%*/~-=.") || strings.Contains(value, "://") || slices.Contains(
		strings.Fields("password passwd pass pwd secret token string true false null none nil undefined required optional test example changeme git x-oauth-basic"),
		strings.ToLower(value))
}

func (s search) login(_, end int) {
	login := s.word(end, userinfo+"@")
	at := strings.LastIndexByte(login, '@')
	if at < 0 {
		return
	}
	user, password, _ := strings.Cut(login[:at], ":")
	if len(user) >= 16 && mixed(user) {
		s.each(Found{Kind: Credential, Value: user, Sure: true})
	}
	switch {
	case placeholder(password):
	case len(password) >= MinLength && mixed(password):
		s.each(Found{Kind: Credential, Value: password, Sure: true})
	default:
		s.each(Found{Kind: Credential, Value: password, Before: "//" + user + ":", After: "@"})
	}
}

func (s search) home(start, end int) {
	top, name := string(s.text[start:end]), strings.TrimRight(s.word(end, "._-"), ".")
	if wordStart(s.text, start, "._-") == start && (top == "/root" && name == "" || (top == "/home/" || top == "/Users/") && name != "" && name[0] != '.') {
		s.each(Found{Kind: HostPath, Value: top + name})
	}
}

// privateKey finds each line of a key, since the breaks between them are spelled in many ways.
func (s search) privateKey(start, end int) {
	if !bytes.Contains(s.text[max(0, start-32):start], []byte("BEGIN ")) {
		return
	}
	for rest, least := s.after(end), 40; ; least = MinLength {
		line := forms().keyLine.FindSubmatch(rest)
		if line == nil || len(line[1]) < least {
			return
		}
		s.each(Found{Kind: Credential, Value: string(line[1]), Sure: true})
		if rest = rest[len(line[0]):]; len(line[1]) < 40 {
			return
		}
	}
}

func (s search) issued(start, _ int) {
	if start > 0 && s.text[start] == 'k' {
		start-- // sk_live_ or rk_live_
	}
	if wordStart(s.text, start, "_") != start {
		return
	}
	// A name such as npm_config_user_agent has neither digits nor capitals.
	value := string(forms().issued.Find(s.after(start)))
	if mixed(value) || value != strings.ToLower(value) || strings.HasPrefix(value, "sk-") && len(value) >= 32 {
		s.each(Found{Kind: Credential, Value: value, Sure: true})
	}
}

func (s search) scheme(start, end int) {
	value := strings.TrimRight(s.word(end, "._~+/=-"), ".")
	header := bytes.Contains(s.text[max(0, start-24):start], []byte("uthorization"))
	if len(value) >= 12 && !placeholder(value) && (header || s.text[start+1]|0x20 == 'e' && mixed(value)) {
		s.each(Found{Kind: Credential, Value: value})
	}
}

// assignment finds a value after a name that says it is a credential, as in API_KEY=X, "password": "X" or --token X.
func (s search) assignment(start, end int) {
	if end == len(s.text) || !bytes.ContainsAny(s.text[end:end+1], `\"' =:`) {
		return
	}
	first := wordStart(s.text, start, "_-")
	name, word := string(s.text[first:end]), strings.ToLower(string(s.text[start:end]))
	flag, variable := strings.HasPrefix(name, "--"), name == strings.ToUpper(name)
	if rest := bytes.TrimLeft(s.after(end), " "); !flag && s.text[end] == ' ' && !bytes.HasPrefix(rest, []byte("=")) && !bytes.HasPrefix(rest, []byte(":=")) {
		return
	}
	match := forms().assigned.FindSubmatch(s.after(end))
	if match == nil {
		return
	}
	sign, quoted, value := string(match[1]), len(match[2]) > 0, string(match[3])
	next := s.after(end + len(match[0]))
	if !quoted {
		value = strings.TrimRight(value, ".:$")
	}
	// After a bare colon comes the name in a marker or an ARN.
	if sign == ":" && !quoted || placeholder(value) || quoted && !bytes.HasPrefix(bytes.TrimLeft(next, `\`), bytes.TrimLeft(match[2], `\`)) && bytes.HasPrefix(next, []byte(" ")) ||
		!quoted && len(next) > 0 && strings.IndexByte("([<", next[0]) >= 0 {
		return
	}
	plain := strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(name))
	named := func(kind string) bool { return strings.HasSuffix(plain, kind+"key") }
	if word == "key" && !slices.ContainsFunc([]string{"api", "access", "secret", "private", "account", "license", "signing", "encryption", "master"}, named) && (!variable || len(value) < 16 || !mixed(value) || strings.ContainsAny(value, ".:")) {
		return // most keys are those of a table
	}
	if (word == "_pass" || word == "_auth") && !variable && !slices.Contains([]string{"auth", "dbpass", "smtppass", "userpass", "adminpass"}, plain) {
		return // as in must_pass
	}
	literal := quoted || flag || variable && (sign == "=" || sign == ":-" || sign == ": ")
	password := strings.Contains(word, "pass") || word == "_pwd" || word == "secret"
	switch code := forms().code.MatchString(value); {
	case len(value) >= MinLength && mixed(value) && !code, literal && len(value) >= 20 && value != strings.ToLower(value) && value != strings.ToUpper(value) && !code:
		s.each(Found{Kind: Credential, Value: value})
	case literal && !s.binary && (password && len(value) >= 4 || variable && len(value) >= 12) && (quoted || !code || mixed(value)) && !isConstant(value):
		s.each(Found{Kind: Credential, Value: value, Before: string(s.text[start : end+len(match[0])-len(match[3])])})
	}
}

// isConstant reports whether a text looks like the name of a variable or a constant.
func isConstant(text string) bool {
	return strings.Contains(text, "_") && text == strings.ToUpper(text) && !slices.ContainsFunc([]byte(text), func(c byte) bool { return !inWord(c, "_") })
}
