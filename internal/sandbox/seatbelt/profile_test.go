package seatbelt

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ablate/ablate/internal/sandbox/supervisor"
)

func TestAProfileDeniesAllButWhatItNames(t *testing.T) {
	const awkward = `/Users/zoë/"))(allow default)`
	args := Rules{
		View:     []supervisor.Mount{{From: "/opt", To: "/opt"}, {To: "/opt/tasks"}, {From: awkward, To: awkward}},
		Writable: []string{"/opt/tasks/w"}, Ports: []int{4321},
	}.Arguments()
	if want := []string{"-D", "P0=/opt", "-D", "P1=/opt/tasks", "-D", "P2=" + awkward, "-D", "P3=/opt/tasks/w", "-p"}; !slices.Equal(args[:len(want)], want) {
		t.Errorf("got %q", args)
	}
	profile := args[len(args)-2]
	if diff := cmp.Diff(`(allow file-read-data file-read-xattr (subpath (param "P0")))
(deny file-read-data file-read-xattr (subpath (param "P1")))
(allow file-read-data file-read-xattr (subpath (param "P2")))
(allow file-read-data file-read-xattr file-write* (subpath (param "P3")))
(allow network-bind network-outbound (subpath (param "P3")))
(allow network-outbound (remote ip "localhost:4321"))
`, strings.TrimPrefix(profile, preamble)); diff != "" {
		t.Error(diff)
	}
	if !strings.HasPrefix(profile, "(version 1)\n(deny default)\n") || strings.Count(profile, "(") != strings.Count(profile, ")") ||
		strings.Contains(preamble, "network-outbound") || strings.Contains(preamble, "file-write*") || strings.Contains(preamble, `"/System")`) {
		t.Error(profile) // all of a user's files lie under /System/Volumes/Data too
	}
}
