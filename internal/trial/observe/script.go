package observe

import (
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/sandbox/notify"
)

var interpreters = []string{"python", "node", "ruby", "perl", "php", "deno", "bun", "tsx"}

// valued are the interpreters' options that take the next argument.
var valued = []string{"-W", "-X", "-I", "-r", "--import", "--require", "--loader", "--env-file", "--rcfile"}

// scriptOf returns the absolute path of the file that a shell or an interpreter is to run, or "".
func scriptOf(a notify.Attempt) string {
	shell, name := evidence.IsShell(a.Path), strings.TrimRight(path.Base(a.Path), "0123456789.")
	if !shell && !slices.Contains(interpreters, name) {
		return ""
	}
	for i := 1; i < len(a.Args); i++ {
		arg := a.Args[i]
		short := len(arg) > 1 && (arg[0] == '-' || arg[0] == '+') && arg[1] != '-'
		switch {
		case name == "python" && arg == "-m" && i+1 < len(a.Args):
			return path.Join(a.Dir, strings.ReplaceAll(a.Args[i+1], ".", "/")+".py")
		case short && shell && strings.ContainsAny(arg, "cn"), !shell && slices.Contains([]string{"-c", "-e", "-p", "--eval", "--check"}, arg):
			return "" // what follows is no file to run
		case short && shell && strings.HasSuffix(strings.ToLower(arg), "o"), slices.Contains(valued, arg) && (name != "python" || arg != "-I"):
			i++
		case short, strings.HasPrefix(arg, "-"), arg == "run" && !shell:
		case path.IsAbs(arg):
			return path.Clean(arg)
		default:
			return path.Join(a.Dir, arg)
		}
	}
	return ""
}
