package trial

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/tree"
)

// image describes the tree that layers of one area make. The first layer of a sandbox is the workspace's own files.
func (h *Host) image(ctx context.Context, layers []evidence.Placed, first bool) (*tree.Image, error) {
	return h.images.get(evidence.Hash(layers, first), func() (*tree.Image, error) {
		listings := make([]*tree.Listing, len(layers))
		for i, placed := range layers {
			old := first && i == 0
			l, err := h.listings.get(evidence.Hash(placed, old), func() (*tree.Listing, error) {
				src := h.Inputs.Place(placed, h.Secrets)
				if old {
					src = tree.Edit(src, backdate)
				}
				return tree.List(ctx, src)
			})
			if listings[i] = l; err != nil {
				return nil, err
			}
		}
		return tree.NewImage(listings...), nil
	})
}

// backdate makes the workspace's own files older than what setup built from them, so that nothing is built again.
func backdate(e *tree.Entry) bool {
	if e.ModTime.IsZero() {
		e.ModTime = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return true
}

// mostPaths bounds what a recent keeps. A path takes about 300 bytes.
const mostPaths = 500_000

// A recent keeps the descriptions of trees that were last asked for. It keeps no error.
type recent[V interface{ Len() int }] struct {
	mu    sync.Mutex
	slots []*slot[V] // the last used comes last
}

type slot[V any] struct {
	key   string
	paths int // guarded by the recent's lock

	mu    sync.Mutex
	value V
	made  bool
}

func (r *recent[V]) get(key string, compute func() (V, error)) (_ V, err error) {
	r.mu.Lock()
	s := &slot[V]{key: key}
	if i := slices.IndexFunc(r.slots, func(s *slot[V]) bool { return s.key == key }); i >= 0 {
		s = r.slots[i]
		r.slots = slices.Delete(r.slots, i, i+1)
	}
	r.slots = append(r.slots, s)
	r.mu.Unlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.made {
		if s.value, err = compute(); err == nil {
			s.made = true
			r.weigh(s)
		}
	}
	return s.value, err
}

// weigh counts a new value, and forgets the oldest ones that no longer fit. It spares a few, however large.
func (r *recent[V]) weigh(added *slot[V]) {
	const few = 4
	r.mu.Lock()
	defer r.mu.Unlock()
	added.paths = added.value.Len()
	total := 0
	for i, s := range slices.Backward(r.slots) {
		if total += s.paths; total > mostPaths && len(r.slots)-i > few {
			r.slots = slices.Delete(r.slots, 0, i+1)
			return
		}
	}
}
