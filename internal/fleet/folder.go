package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/ablate/ablate/internal/hint"
)

// A folder is a store on a disk that all the machines share.
type folder string

func (f folder) String() string { return string(f) }

// root keeps a link in the folder from leading anywhere else. The folder has to be there, since a missing one is
// more likely a disk that is not mounted than an empty store.
func (f folder) root() (*os.Root, error) {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return nil, hint.With(fmt.Errorf("cannot open the store %s: %s", f, errors.Unwrap(err).Error()), "make the folder or mount its disk, or name a bucket as s3://BUCKET")
	}
	return root, nil
}

func (f folder) Put(_ context.Context, name string, content *io.SectionReader, digest string) error {
	root, err := f.root()
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return f.failed(err)
	}
	temp := name + "." + newID() + ".tmp"
	file, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return f.failed(err)
	}
	err = errors.Join(copyExactly(file, content, blob{digest, content.Size()}), file.Sync(), file.Close())
	if err == nil {
		err = root.Rename(temp, name)
	}
	if err != nil {
		_ = root.Remove(temp)
	}
	return f.failed(err)
}

func (f folder) Get(_ context.Context, name string) (io.ReadCloser, error) {
	root, err := f.root()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, f.failed(err)
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, f.failed(fmt.Errorf("%s is not a regular file", name))
	}
	return file, nil
}

func (f folder) Has(ctx context.Context, name string) (bool, error) {
	file, err := f.Get(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, file.Close()
}

func (f folder) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the store %s: %w", f, err)
}
