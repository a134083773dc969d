package sandbox

import (
	"errors"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/testkit"
)

// There is no sandbox-exec on Linux, so these stand in for it. They show what the back end does about its answers, and
// nothing of whether macOS takes the profile.
func TestSeatbeltIsRefusedUnlessItsCanariesHold(t *testing.T) {
	testkit.Need(t, "bash")
	const skipRules = "#!/bin/bash\nuntil [ \"$1\" = -- ]; do shift; done; shift\n"
	for script, want := range map[string]string{
		skipRules + `exec "$@"`:                    "a command could signal ablate, and reached a listener of the host's, and read a file outside, and wrote a file outside",
		"#!/bin/sh\necho unbound variable; exit 1": "a shell does not work: unbound variable",
		// It turns each forbidden thing into one that is not there.
		skipRules + `exec "${@:1:4}" /nowhere "$6" 127.0.0.1:no "$8" no`: "",
	} {
		launcher := testkit.Files(t, map[string]string{"sandbox-exec": script}) + "/sandbox-exec"
		b, err := seatbeltBy(t.Context(), Host{Getenv: testkit.Getenv("PATH", "/usr/bin:/bin")}, launcher)
		if err == nil {
			if env := open(t, b, Limits{}); env.Observe(t.Context(), Observer{}).Blind() == nil {
				t.Error("it claims to observe")
			} else {
				testkit.Must(t, errors.Join(env.Close(), b.Close()))
			}
		}
		if want == "" && err != nil || want != "" && (!errors.Is(err, ErrNoIsolation) || !strings.Contains(err.Error(), want)) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAutoChoosesByTheSystemAndTheImage(t *testing.T) {
	for _, c := range []struct {
		system, image string
		engine        bool
		want          string
	}{{"linux", "", true, Namespace}, {"linux", "i", false, Docker}, {"darwin", "", true, Docker}, {"darwin", "i", false, Docker}, {"darwin", "", false, Seatbelt}} {
		if got := best(c.system, c.image, func() bool { return c.engine }); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
