package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/ablate/ablate/internal/evidence"
)

// A letter is a request or an answer as the store has it.
type letter struct {
	Body json.RawMessage `json:"body"`
	// Layers has the size of each that the body names, and that its sender has put in the store.
	Layers    map[evidence.Layer]int64 `json:"layers,omitempty"`
	Signature []byte                   `json:"signature,omitempty"`
}

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err) // all that is sent is plain data
	}
	return data
}

func readLetter(data []byte, body any) (l letter, _ error) {
	if err := errors.Join(json.Unmarshal(data, &l), json.Unmarshal(l.Body, body)); err != nil {
		return l, unsound("it is no message of this version of ablate")
	}
	return l, nil
}

var layerName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"([0-9a-f]{64}\.tar(?:\.zst)?)"`) })

// named lists the layers in the body, wherever its types hold them.
func (l *letter) named() (layers []evidence.Layer) {
	for _, match := range layerName().FindAllSubmatch(l.Body, -1) {
		layers = append(layers, evidence.Layer(match[1]))
	}
	return layers
}

// A ferry carries layers between a store and one machine, each of them once.
type ferry struct {
	store   Store
	flights singleflight.Group
	stored  sync.Map // the size of each layer that the store is known to have
	here    sync.Map // by folder and name, those that are known to be whole
}

// send puts in the store each layer that a letter names, and lists them in it.
func (f *ferry) send(ctx context.Context, l *letter, from evidence.Store) error {
	l.Layers = map[evidence.Layer]int64{}
	for _, layer := range l.named() {
		size, err := f.share(ctx, "send "+string(layer), func() (any, error) { return f.upload(ctx, layer, from) })
		if errors.Is(err, errNotHere) {
			continue // some text that looks like one
		} else if err != nil {
			return err
		}
		l.Layers[layer] = size.(int64)
	}
	return nil
}

// share does some work, or waits for another who is at it and takes over if that one is cancelled.
func (f *ferry) share(ctx context.Context, key string, work func() (any, error)) (any, error) {
	for {
		v, err, shared := f.flights.Do(key, work)
		if !shared || ctx.Err() != nil || !errors.Is(err, context.Canceled) {
			return v, err
		}
	}
}

var errNotHere = errors.New("there is no such layer")

func (f *ferry) upload(ctx context.Context, layer evidence.Layer, from evidence.Store) (int64, error) {
	if size, ok := f.stored.Load(layer); ok {
		return size.(int64), nil
	}
	file, err := from.Open(layer)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, errNotHere
	} else if err != nil {
		return 0, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, err
	}
	has, err := f.store.Has(ctx, blobName(layer.Digest()))
	if err == nil && !has {
		err = f.store.Put(ctx, blobName(layer.Digest()), io.NewSectionReader(file, 0, size), layer.Digest())
	}
	if err == nil {
		f.stored.Store(layer, size)
	}
	return size, err
}

// receive fetches those of a letter's layers that a folder lacks.
func (f *ferry) receive(ctx context.Context, l *letter, into evidence.Store) error {
	for _, layer := range l.named() {
		if size, ok := l.Layers[layer]; ok {
			if err := f.fetch(ctx, layer, size, into); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *ferry) fetch(ctx context.Context, layer evidence.Layer, size int64, into evidence.Store) error {
	key := string(into) + "/" + string(layer)
	_, err := f.share(ctx, key, func() (_ any, err error) {
		if _, ok := f.here.Load(key); !ok && into.Verify(layer) != nil {
			err = into.Take(layer, func(w io.Writer) error { return getBlob(ctx, f.store, blob{layer.Digest(), size}, w) })
		}
		if err == nil {
			f.here.Store(key, true)
		}
		return nil, err
	})
	return err
}
