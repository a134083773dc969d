package catalog

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ablate/ablate/apiruntime/internal/db"
	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/fault"
)

const (
	pollInterval = 500 * time.Millisecond
	// A fault may be the database's, which no file's change would show to be mended.
	retryInterval = 2 * time.Second
)

// Live has the definitions of a folder as they were last read.
type Live struct {
	Dir  string
	Pool *db.Pool
	// Loaded, if set, is told of the first definitions, and of each that follow a change to a file or to the faults.
	Loaded func(*definition.API)

	api      atomic.Pointer[definition.API]
	mu       sync.Mutex
	stamp    string
	loadedAt time.Time
}

// API returns them.
func (l *Live) API() *definition.API { return l.api.Load() }

// Watch refreshes them until ctx ends.
func (l *Live) Watch(ctx context.Context) {
	for tick := time.Tick(pollInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			l.Refresh(ctx, false)
		}
	}
}

// Refresh reads them if a file has changed, or in any case.
func (l *Live) Refresh(ctx context.Context, always bool) *definition.API {
	l.mu.Lock()
	defer l.mu.Unlock()
	old, stamp := l.API(), l.look()
	if old != nil && !always && stamp == l.stamp && (old.All() == nil || time.Since(l.loadedAt) < retryInterval) {
		return old
	}
	limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	api := Load(limited, l.Dir, l.Pool)
	for _, r := range api.Resources {
		// One that cannot be read at all answers where it used to.
		if was := definition.Find(resourcesOf(old), r.Name); was != nil && r.Operations == nil && r.Properties == nil {
			r.Path = was.Path
		}
	}
	l.api.Store(api)
	same := func(a, b *fault.Fault) bool { return a.Error() == b.Error() }
	if l.Loaded != nil && (old == nil || stamp != l.stamp || !slices.EqualFunc(old.All(), api.All(), same)) {
		l.Loaded(api)
	}
	l.stamp, l.loadedAt = stamp, time.Now()
	return api
}

func resourcesOf(api *definition.API) []*definition.Resource {
	if api == nil {
		return nil
	}
	return api.Resources
}

// look returns a text that changes with any file.
func (l *Live) look() string {
	var stamp strings.Builder
	// With the slash, the folder itself may be a link. What cannot be read changes the text once it can.
	_ = filepath.WalkDir(l.Dir+"/", func(name string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() && e.Name() == "node_modules" {
			return fs.SkipDir
		}
		if info, err := os.Stat(name); err == nil && !info.IsDir() {
			fmt.Fprintln(&stamp, name, info.Size(), info.ModTime().UnixNano())
		}
		return nil
	})
	return stamp.String()
}
