package engine

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/ablate/ablate/internal/tree"
)

// Missing reports whether an error says that the engine has no such image or file.
func Missing(err error) bool { return hasStatus(err, http.StatusNotFound) }

// Build makes an image of some files with a Dockerfile among them, and writes what its steps print to log.
func (c *Client) Build(ctx context.Context, name string, files tree.Source, network bool, log io.Writer) error {
	query := url.Values{"t": {name}, "forcerm": {"1"}}
	if !network {
		query.Set("networkmode", "none")
	}
	archive, w := io.Pipe()
	defer archive.Close()
	go func() { w.CloseWithError(WriteTar(w, files)) }()
	return c.follow(ctx, "/build?"+query.Encode(), archive, log)
}

// Files yields what an image has below a folder, or nothing if it has no such folder.
func (c *Client) Files(ctx context.Context, image, dir string, labels map[string]string) tree.Source {
	return func(yield func(tree.Entry, error) bool) {
		err := c.archive(ctx, image, dir, labels, func(archive io.Reader, address string) error {
			// A hard link's content came with its first name, and so is fetched again.
			ReadTar(archive, func(first string) (*tar.Reader, io.Closer, error) {
				again, err := c.open(ctx, http.MethodGet, address+url.QueryEscape(path.Join(dir, first)), nil)
				return tar.NewReader(again), again, err
			})(yield)
			return nil
		})
		if err != nil {
			yield(tree.Entry{}, err)
		}
	}
}

// An Owner says whose a path of an image is, which a [tree.Entry] does not.
type Owner struct {
	Path        string
	User, Group int
	Mode        fs.FileMode
}

// Owners returns those of a folder of an image, as ".", and of all below it.
func (c *Client) Owners(ctx context.Context, image, dir string, labels map[string]string) (owners []Owner, _ error) {
	err := c.archive(ctx, image, dir, labels, func(r io.Reader, _ string) error {
		for archive := tar.NewReader(r); ; {
			h, err := archive.Next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			owners = append(owners, Owner{path.Clean(strings.TrimPrefix(h.Name, "/")), h.Uid, h.Gid, h.FileInfo().Mode()})
		}
	})
	return owners, err
}

// archive calls read on a tar file of an image's folder, if there is one. With another path after it, address gives more.
func (c *Client) archive(ctx context.Context, image, dir string, labels map[string]string, read func(archive io.Reader, address string) error) error {
	id, err := c.create(ctx, Config{Image: image, Entrypoint: []string{"none"}, Labels: labels, HostConfig: HostConfig{NetworkMode: "none"}})
	if err != nil {
		return err
	}
	defer c.Remove(id) //nolint:errcheck // its label has the next start remove it
	address := "/containers/" + id + "/archive?path="
	archive, err := c.open(ctx, http.MethodGet, address+url.QueryEscape(dir+"/."), nil)
	if Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer archive.Close()
	return read(archive, address)
}

// WriteTar writes a tree as a tar file. A removal has a type of its own, which only ReadTar knows.
func WriteTar(w io.Writer, files tree.Source) error {
	archive := tar.NewWriter(w)
	for e, err := range files {
		h := &tar.Header{Name: e.Path, Typeflag: tarTypes[e.Kind], Mode: int64(e.Mode), Linkname: e.Target, ModTime: e.ModTime}
		if e.Kind == tree.File {
			h.Size = e.Size
		}
		if err == nil {
			err = archive.WriteHeader(h)
		}
		if err == nil && e.Kind == tree.File {
			err = e.WriteTo(archive)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

var tarTypes = map[tree.Kind]byte{tree.File: tar.TypeReg, tree.Dir: tar.TypeDir, tree.Link: tar.TypeSymlink, tree.Gone: 'W'}

// ReadTar yields the entries of a tar file, without pipes and devices. linked opens an archive of a hard link's target.
func ReadTar(r io.Reader, linked func(first string) (*tar.Reader, io.Closer, error)) tree.Source {
	return func(yield func(tree.Entry, error) bool) {
		for archive, more := tar.NewReader(r), true; more; {
			h, err := archive.Next()
			if err != nil {
				_ = errors.Is(err, io.EOF) || yield(tree.Entry{}, err)
				return
			}
			name, content, closer := path.Clean(strings.TrimPrefix(h.Name, "/")), archive, io.Closer(io.NopCloser(nil))
			if h.Typeflag == tar.TypeLink && linked != nil {
				if content, closer, err = linked(h.Linkname); err != nil {
					yield(tree.Entry{}, err)
					return
				}
				h, err = content.Next()
			}
			for kind, flag := range tarTypes {
				if err == nil && flag == h.Typeflag && name != "." {
					e := tree.Entry{Path: name, Kind: kind, Mode: h.FileInfo().Mode().Perm(), Target: h.Linkname}
					if kind == tree.File {
						e.Size, e.WriteTo = h.Size, func(w io.Writer) error { _, err := io.Copy(w, content); return err }
						if h.ModTime.Unix() > 0 {
							e.ModTime = h.ModTime
						}
					}
					more = yield(e, nil)
				}
			}
			if closer.Close(); err != nil {
				yield(tree.Entry{}, err)
				return
			}
		}
	}
}
