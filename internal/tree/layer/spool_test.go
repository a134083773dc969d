package layer

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
)

func TestContentThatCanBeReadOnceIsStoredWholeBesideSecrets(t *testing.T) {
	for _, text := range []string{"plain", "a made-up-value b", strings.Repeat("x", mostInMemory) + " made-up-value " + strings.Repeat("y", 1<<17)} {
		secrets, once, e := secret.NewSet(secret.Secret{Name: "V", Value: "made-up-value"}), strings.NewReader(text), tree.Text("f", text)
		e.WriteTo = func(w io.Writer) error {
			_, err := io.Copy(w, struct{ io.Reader }{once})
			return err
		}
		file, err := os.Create(filepath.Join(t.TempDir(), "layer.tar"))
		testkit.Must(t, err)
		testkit.Must(t, Write(file, file.Name(), tree.Of(e), secrets))
		file.Close()
		var back strings.Builder
		for e, err := range Read(file.Name(), secrets) {
			testkit.Must(t, err)
			testkit.Must(t, e.WriteTo(&back))
		}
		if back.String() != text || (len(secrets.Found()) > 0) != (text != "plain") {
			t.Errorf("%.20q came back as %d bytes, and %v was found", text, back.Len(), secrets.Found())
		}
	}
}
