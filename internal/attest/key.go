// Package attest signs evidence and checks its signatures: in-toto statements in DSSE envelopes, under Ed25519 keys.
// The format is specified in docs/evidence-format.md.
//
// A [Notary] signs a run as it is made, [Qualify] signs an observer's qualification, and [Verify] reads a run back under
// a [Trust].
package attest

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/textfile"
	"github.com/ablate/ablate/internal/tree"
)

// FromVariable starts the name of a key that a variable holds, as in env:SIGNING_KEY.
const FromVariable = "env:"

const makeOne = "make one with `ablate observer keygen --out NAME`, or `openssl genpkey -algorithm ed25519`"

// A Key is a private key.
type Key struct {
	Path    string // real and absolute; empty for one from a variable
	private ed25519.PrivateKey
}

// A PublicKey is the 32 bytes of one.
type PublicKey [ed25519.PublicKeySize]byte

// Public returns the key's other half.
func (k *Key) Public() PublicKey { return PublicKey(k.private.Public().(ed25519.PublicKey)) }

// Text returns the line of its PEM file, by which to look for copies.
func (k *Key) Text() string {
	der, _ := x509.MarshalPKCS8PrivateKey(k.private) // it knows the type
	return base64.StdEncoding.EncodeToString(der)
}

// String returns the line of its PEM file.
func (p PublicKey) String() string { return base64.StdEncoding.EncodeToString(p.der()) }

func (p PublicKey) der() []byte {
	der, _ := x509.MarshalPKIXPublicKey(ed25519.PublicKey(p[:])) // it knows the type
	return der
}

// Fingerprint is the one that OpenSSH would give it, which DSSE libraries take for a key's id.
func (p PublicKey) Fingerprint() string {
	sum := sha256.Sum256(append([]byte("\x00\x00\x00\x0bssh-ed25519\x00\x00\x00\x20"), p[:]...))
	return "SHA256:" + base64.RawStdEncoding.EncodeToString(sum[:])
}

func parsePublic(der []byte) (PublicKey, bool) {
	parsed, _ := x509.ParsePKIXPublicKey(der)
	if key, ok := parsed.(ed25519.PublicKey); ok {
		return PublicKey(key), true
	}
	return PublicKey{}, false
}

// spelled returns the key whose String is text.
func spelled(text string) (PublicKey, bool) {
	der, _ := base64.StdEncoding.DecodeString(text)
	return parsePublic(der)
}

// Generate writes a new pair as prefix.key and prefix.pub. It replaces nothing.
func Generate(prefix string) (*Key, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(prefix), 0o700)
	}
	if err != nil {
		return nil, err
	}
	key := &Key{private: private}
	der, _ := x509.MarshalPKCS8PrivateKey(private) // it knows the type
	if err := create(prefix+".key", 0o600, &pem.Block{Type: "PRIVATE KEY", Bytes: der}); err != nil {
		return nil, err
	}
	if err := create(prefix+".pub", 0o644, &pem.Block{Type: "PUBLIC KEY", Bytes: key.Public().der()}); err != nil {
		return nil, errors.Join(err, os.Remove(prefix+".key"))
	}
	key.Path = tree.Real(prefix + ".key")
	return key, nil
}

func create(file string, mode fs.FileMode, block *pem.Block) error {
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return hint.With(fmt.Errorf("%s is there already, and is left as it is", file), "give --out another name")
	}
	if err != nil {
		return err
	}
	if err := errors.Join(pem.Encode(f, block), f.Sync(), f.Close()); err != nil {
		return errors.Join(err, os.Remove(file))
	}
	return nil
}

// readText reads a small file or a variable. Its errors never quote what may be a key.
func readText(name string, getenv func(string) string) ([]byte, error) {
	if name == "" {
		return nil, hint.With(errors.New("the name of a key or a qualification is empty"), "name a file, or a variable as in %sNAME", FromVariable)
	}
	if strings.Contains(name, "-----BEGIN") || strings.HasPrefix(name, "MC4CAQAw") {
		return nil, hint.With(errors.New("a key was given in place of its name"), "name its file, or its variable as in %sSIGNING_KEY", FromVariable)
	}
	if variable, ok := strings.CutPrefix(name, FromVariable); ok {
		if text := getenv(variable); text != "" {
			return textfile.Decode([]byte(text))
		}
		return nil, hint.With(fmt.Errorf("%s is not set", variable), "set it to the file's content")
	}
	text, err := textfile.Read(name, 1<<20)
	if errors.Is(err, fs.ErrNotExist) {
		err = hint.With(fmt.Errorf("there is no %s", name), "name a file, or a variable as in %sNAME", FromVariable)
	}
	return text, err
}

// readPEM returns the keys in a file or a variable, however its lines are indented.
func readPEM(name string, getenv func(string) string) (blocks []*pem.Block, _ error) {
	text, err := readText(name, getenv)
	if err != nil {
		return nil, err
	}
	var rest []byte
	for line := range bytes.Lines(bytes.ReplaceAll(text, []byte(`\n`), []byte("\n"))) {
		rest = append(append(rest, bytes.TrimSpace(line)...), '\n')
	}
	starts := bytes.Count(rest, []byte("-----BEGIN"))
	for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	if len(blocks) == 0 || len(blocks) != starts {
		return nil, hint.With(fmt.Errorf("%s is not a key in PEM, or only part of one", name), makeOne)
	}
	return blocks, nil
}

// ReadKey reads a private key from a file or a variable.
func ReadKey(name string, getenv func(string) string) (*Key, error) {
	blocks, err := readPEM(name, getenv)
	if err != nil {
		return nil, err
	}
	parsed, _ := x509.ParsePKCS8PrivateKey(blocks[0].Bytes)
	private, ok := parsed.(ed25519.PrivateKey)
	switch kind := blocks[0].Type; {
	case kind == "PUBLIC KEY":
		return nil, hint.With(fmt.Errorf("%s is a public key, and cannot sign", name), "name the .key file of the pair")
	case kind == "ENCRYPTED PRIVATE KEY":
		return nil, hint.With(fmt.Errorf("%s is locked with a passphrase", name), "give it unlocked, as in <(openssl pkey -in %s)", name)
	case !ok:
		return nil, hint.With(fmt.Errorf("%s is not an Ed25519 key in PKCS #8", name), makeOne)
	case strings.HasPrefix(name, FromVariable):
		return &Key{private: private}, nil
	}
	return &Key{Path: tree.Real(name), private: private}, nil
}

// readPublic reads all the public keys in some files or variables.
func readPublic(names []string, getenv func(string) string) (keys []PublicKey, _ error) {
	for _, name := range names {
		blocks, err := readPEM(name, getenv)
		if err != nil {
			return nil, err
		}
		for _, block := range blocks {
			key, ok := parsePublic(block.Bytes)
			switch {
			case strings.Contains(block.Type, "PRIVATE"):
				return nil, hint.With(fmt.Errorf("%s is a private key, which no verifier should hold", name), "name the .pub file of the pair; `openssl pkey -pubout` makes one")
			case !ok:
				return nil, hint.With(fmt.Errorf("%s is not an Ed25519 public key", name), makeOne)
			}
			keys = append(keys, key)
		}
	}
	return keys, nil
}
