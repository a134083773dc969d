package fleet

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
)

// The most bytes that are taken from a store for one object.
const (
	largestLetter = 256 << 20
	largestBlob   = 32 << 30
)

// storeWait is how long a store may take over its first answer.
const storeWait = 20 * time.Second

// OpenStore opens a bucket or a folder, and sees that it can be written.
func (d Drivers) OpenStore(ctx context.Context, name string, getenv func(string) string) (store Store, err error) {
	switch scheme, _, isURL := strings.Cut(name, "://"); {
	case !isURL:
		name, err = filepath.Abs(name)
		store = folder(name)
	case scheme == "s3":
		store, err = d.Bucket(name, getenv)
	default:
		err = hint.With(fmt.Errorf("a store cannot start with %s://", scheme), "name a folder or s3://BUCKET/PREFIX, and put a server's URL in AWS_ENDPOINT_URL")
	}
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, storeWait)
	defer cancel()
	// Each process writes an object of its own, since some servers have the writers of one name wait for each other.
	if _, err = putBytes(limited, store, []byte("ablate "+newID())); errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = hint.With(fmt.Errorf("the store %s has not answered in %v", store, storeWait), "see that its server runs, and check AWS_ENDPOINT_URL")
	}
	return store, err
}

func newID() string { return strings.ToLower(rand.Text()) }

// A blob is an object that is named by its content.
type blob struct {
	Digest string `json:"digest"`
	Size   int64  `json:"size"`
}

func blobName(digest string) string { return "sha256/" + digest[:2] + "/" + digest }

func isDigest(text string) bool {
	return len(text) == 64 && strings.Trim(text, "0123456789abcdef") == ""
}

// errUnsound is wrapped by the error for something that the store has, or lacks, and that asking again will not mend.
var errUnsound = errors.New("it cannot be taken")

func unsound(format string, args ...any) error {
	return fmt.Errorf("%w: %w", errUnsound, fmt.Errorf(format, args...))
}

// copyExactly copies a blob's content, and fails if it is anything else.
func copyExactly(w io.Writer, r io.Reader, b blob) error {
	hash := sha256.New()
	n, err := io.Copy(io.MultiWriter(w, hash), io.LimitReader(r, b.Size+1))
	if err == nil && (n != b.Size || fmt.Sprintf("%x", hash.Sum(nil)) != b.Digest) {
		err = hint.With(unsound("%s is not what its name says", blobName(b.Digest)), "remove that object from the store")
	}
	return err
}

func putNamed(ctx context.Context, store Store, name string, data []byte) error {
	return store.Put(ctx, name, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), evidence.Sum(data))
}

func putBytes(ctx context.Context, store Store, data []byte) (digest string, _ error) {
	digest = evidence.Sum(data)
	return digest, putNamed(ctx, store, blobName(digest), data)
}

func getNamed(ctx context.Context, store Store, name string) ([]byte, error) {
	r, err := store.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, largestLetter+1))
	if len(data) > largestLetter {
		return nil, unsound("%s in the store %s is too large", name, store)
	}
	return data, err
}

func lacks(store Store, digest string) error {
	return hint.With(unsound("the store %s lacks %s", store, blobName(digest)), "give the client and all workers the same --store")
}

func getBytes(ctx context.Context, store Store, digest string) ([]byte, error) {
	if !isDigest(digest) {
		return nil, unsound("%.80q is not a digest", digest)
	}
	data, err := getNamed(ctx, store, blobName(digest))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, lacks(store, digest)
	} else if err != nil {
		return nil, err
	}
	return data, copyExactly(io.Discard, bytes.NewReader(data), blob{digest, int64(len(data))})
}

func getBlob(ctx context.Context, store Store, b blob, w io.Writer) error {
	if !isDigest(b.Digest) || b.Size < 0 || b.Size > largestBlob {
		return unsound("%.80q is not a digest, or %d bytes are too many", b.Digest, b.Size)
	}
	r, err := store.Get(ctx, blobName(b.Digest))
	if errors.Is(err, fs.ErrNotExist) {
		return lacks(store, b.Digest)
	} else if err != nil {
		return err
	}
	defer r.Close()
	return copyExactly(w, r, b)
}

// spool returns a file with no name in a folder.
func spool(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(dir, "*.tmp")
	if err == nil {
		_ = os.Remove(f.Name()) // or it goes with the folder
	}
	return f, err
}

// putTrial stores a bundle. It takes room for a copy in a temporary folder.
func putTrial(ctx context.Context, store Store, t *evidence.Trial, temp string) (*blob, error) {
	f, err := spool(temp)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	hash := sha256.New()
	if err := t.Pack(io.MultiWriter(f, hash)); err != nil {
		return nil, err
	}
	b := &blob{Digest: fmt.Sprintf("%x", hash.Sum(nil))}
	if b.Size, err = f.Seek(0, io.SeekCurrent); err != nil {
		return nil, err
	}
	return b, store.Put(ctx, blobName(b.Digest), io.NewSectionReader(f, 0, b.Size), b.Digest)
}

// getTrial unpacks a bundle in a new folder below another, once it is known to be the one that was named.
func getTrial(ctx context.Context, store Store, b *blob, below string) (*evidence.Trial, error) {
	if b == nil {
		return nil, unsound("it names no bundle")
	}
	f, err := spool(below)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if err := getBlob(ctx, store, *b, f); err != nil {
		return nil, err
	}
	dir := filepath.Join(below, newID())
	t, err := evidence.Unpack(io.NewSectionReader(f, 0, b.Size), b.Size, dir)
	if err != nil {
		os.RemoveAll(dir)
		if errors.Is(err, evidence.ErrDamaged) {
			err = unsound("%w", err)
		}
		return nil, err
	}
	return t, nil
}
