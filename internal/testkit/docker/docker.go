// Package docker gives tests an engine that was started for them, and an image that needs no registry.
package docker

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/ablate/ablate/internal/sandbox/engine"
	"github.com/ablate/ablate/internal/testkit"
)

// programs are those of this machine that the image has, with their libraries.
const programs = `sh bash git env cat ls cp mv rm ln mkdir rmdir mkfifo chmod chown touch echo printf test true false sleep date seq yes tee head tail
	tr cut sort uniq wc xargs find grep sed awk diff cmp id uname dirname basename readlink realpath stat mktemp timeout setsid nohup tar gzip node rg`

// Need returns the address of the engine and the name of the image, or skips the test. No other engine is ever used.
func Need(t testing.TB) (host, image string) {
	t.Helper()
	if host = os.Getenv("ABLATE_TEST_DOCKER"); host == "" {
		testkit.Skip(t, "needs Docker: run sudo .ci/engine DIR, and set ABLATE_TEST_DOCKER=unix://DIR/docker.sock")
	}
	image, err := base()
	testkit.Must(t, err)
	return host, image
}

var base = sync.OnceValues(func() (string, error) {
	ctx, name := context.Background(), fmt.Sprintf("ablate-test-base-%.4x", sha256.Sum256([]byte(programs)))
	client, err := engine.Connect(ctx, testkit.Getenv("DOCKER_HOST", os.Getenv("ABLATE_TEST_DOCKER")))
	if err != nil {
		return "", err
	}
	defer client.Close()
	if _, err := client.Inspect(ctx, name); err == nil {
		return name, nil
	}
	archive, w := io.Pipe()
	defer archive.Close()
	go func() { w.CloseWithError(write(tar.NewWriter(w))) }()
	return name, client.Import(ctx, name, archive, "ENV PATH=/usr/local/bin:/usr/bin:/bin")
})

func write(archive *tar.Writer) error {
	files := map[string]string{} // the host's, by the image's
	for _, name := range strings.Fields(programs) {
		file, err := exec.LookPath("/usr/bin/" + name)
		if err != nil {
			file, err = exec.LookPath(name)
		}
		if err != nil {
			return err
		}
		files["/usr/bin/"+name] = file
		libraries, _ := exec.Command("ldd", file).Output() // a static one has none
		for _, library := range regexp.MustCompile(`/\S+`).FindAllString(string(libraries), -1) {
			files[library] = library
			if filepath.Base(library) == "libc.so.6" { // agents' own programs need more of it
				for _, part := range []string{"libpthread.so.0", "libdl.so.2", "librt.so.1", "libm.so.6", "libresolv.so.2", "libgcc_s.so.1", "libstdc++.so.6"} {
					files[filepath.Dir(library)+"/"+part] = filepath.Dir(library) + "/" + part
				}
			}
		}
	}
	for _, h := range []tar.Header{
		{Typeflag: tar.TypeSymlink, Name: "bin", Linkname: "usr/bin"}, {Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777}, {Typeflag: tar.TypeDir, Name: "etc/", Mode: 0o755},
	} {
		if err := archive.WriteHeader(&h); err != nil {
			return err
		}
	}
	for name, file := range files {
		data, err := os.ReadFile(file)
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: name[1:], Mode: 0o755, Size: int64(len(data))})
		}
		if err == nil {
			_, err = archive.Write(data)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}
