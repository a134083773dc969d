package tree_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
)

func TestWhatIsOnlyRenamedIsNotWrittenAndWhatIsBackdatedIs(t *testing.T) {
	const size, tick = 1 << 20, 20 * time.Millisecond // of the kernel's clock for files, and more
	dir := testkit.Files(t, map[string]string{"old": strings.Repeat("x", 4*size)})
	time.Sleep(tick)
	since := time.Now()
	time.Sleep(tick)
	testkit.Must(t, os.Rename(dir+"/old", dir+"/moved"))
	testkit.Write(t, dir, map[string]string{"unpacked": strings.Repeat("x", size)})
	testkit.Must(t, os.Chtimes(dir+"/unpacked", time.Unix(1, 0), time.Unix(1, 0)))
	if room := tree.Written([]string{dir}, since, 1<<30); room < size || room >= 2*size {
		t.Errorf("%d bytes count as written", room)
	}
}
