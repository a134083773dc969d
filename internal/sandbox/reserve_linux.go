package sandbox

import "sync"

// A reserve has the next sandbox's supervisor started while others work: making its namespaces and loading the program take
// as long as all the rest of a short trial. Each supervisor is still new, and serves one sandbox.
type reserve struct {
	start func() (*link, error)

	mu   sync.Mutex
	next chan *link // gives nil if the start failed
}

func (r *reserve) take() (*link, error) {
	next := make(chan *link, 1)
	l := r.swap(next)
	go func() {
		l, _ := r.start() // whoever finds none tries again, and has the error
		next <- l
	}()
	if l == nil {
		return r.start()
	}
	select {
	case <-l.gone:
		l.close()
		return r.start()
	default:
		return l, nil
	}
}

func (r *reserve) swap(next chan *link) *link {
	r.mu.Lock()
	last := r.next
	r.next = next
	r.mu.Unlock()
	if last == nil {
		return nil
	}
	return <-last
}

func (r *reserve) close() {
	if l := r.swap(nil); l != nil {
		l.close()
	}
}
