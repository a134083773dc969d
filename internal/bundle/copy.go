package bundle

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/plainjson"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/tree/layer"
)

var (
	layerName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[0-9a-f]{64}\.tar(\.zst)?$`) })
	digest    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b[0-9a-f]{64}\b`) })
)

// copy writes the run with its stand-ins. What names a thing by its digest is written after that thing.
func (x *exporter) copy(ctx context.Context) (*evidence.Run, error) {
	if err := x.git.rewrite(ctx, x.masker); err != nil {
		return nil, err
	}
	to := &evidence.Run{Dir: x.dir}
	for _, l := range slices.Sorted(maps.Keys(x.layers)) {
		if err := x.copyLayer(ctx, to.Inputs(), l); err != nil {
			return nil, err
		}
	}
	if err := x.copyManifest(&to.Manifest); err != nil {
		return nil, err
	}
	for _, name := range x.looseFiles() {
		if err := x.copyRecord(name, nil); err != nil {
			return nil, err
		}
	}
	for _, dir := range x.trials {
		if err := cmp.Or(ctx.Err(), x.copyTrial(ctx, dir)); err != nil {
			return nil, err
		}
	}
	return to, to.Save()
}

// manifest returns the run's, without what leads to its signature or to other folders of this machine.
func (x *exporter) manifest() evidence.Manifest {
	m := x.from.Manifest
	m.Observer, m.Experiment, m.Choice, m.Reused = "", "", experiment.Choice{}, slices.Clone(m.Reused)
	for i := range m.Reused {
		m.Reused[i].Path = ""
	}
	return m
}

func (x *exporter) copyManifest(m *evidence.Manifest) error {
	text := x.masker.Bytes(plainjson.Line(x.manifest()), x.tallies.in(evidence.ManifestFile))
	if err := json.Unmarshal(x.rename(text, nil), m); err != nil {
		return fmt.Errorf("masking %s: %w", evidence.ManifestFile, err)
	}
	// What has been masked is another task or arm, and must not pass for the one that ran.
	for i, was := range plans(&x.from.Manifest) {
		now := plans(m)[i]
		rehash := func(hash *string, was, now any, with string) {
			if evidence.Hash(was) != evidence.Hash(now) {
				x.renamed[*hash], *hash = with, with
			}
		}
		for j, task := range was.Tasks {
			t := &now.Tasks[j]
			rehash(&t.Hash, task.Given, t.Given, evidence.Hash(t.Given))
			if t.Earlier != nil && t.Hash == task.Hash {
				rehash(&t.Hash, task.Earlier, t.Earlier, evidence.Hash(t.Given, t.Earlier))
			}
			rehash(&t.ChecksHash, task.Grading, t.Grading, evidence.Hash(t.Grading))
			for k := range was.Arms { // under a stack, the grades name its checks too
				if old, masked := task.In(&was.Arms[k]).ChecksHash, t.In(&now.Arms[k]).ChecksHash; old != masked {
					x.renamed[old] = masked
				}
			}
		}
		for j, arm := range was.Arms {
			a := &now.Arms[j]
			rehash(&a.Hash, arm.Setting, a.Setting, evidence.Hash(a.Setting, arm.Hash))
		}
	}
	// To grade without a mount could fail checks without a word. As a variable, it has to be given.
	for i, mount := range m.Plan.Mounts {
		if s := x.standIn(mount); s != nil {
			name := variable(s)
			m.Plan.Mounts[i], x.mounts[name] = "[secret:"+name+"]", x.from.Plan.Mounts[i]
			m.Plan.Variables = append(m.Plan.Variables, name)
		}
	}
	return nil
}

func (x *exporter) standIn(text string) *secret.StandIn {
	for _, s := range x.masker.StandIns() {
		if s.Text == text {
			return s
		}
	}
	return nil
}

// variable names the one through which a masked value is given again.
func variable(s *secret.StandIn) string { return fmt.Sprint("BUNDLE_", s.Number) }

// rename replaces the digests of what has been masked, and those that more has.
func (x *exporter) rename(text []byte, more map[string]string) []byte {
	return digest().ReplaceAllFunc(text, func(old []byte) []byte {
		return []byte(cmp.Or(more[string(old)], x.renamed[string(old)], string(old)))
	})
}

// looseFiles lists the run's files that belong to no trial, besides its manifest and layers.
func (x *exporter) looseFiles() []string {
	if _, err := os.Stat(x.source(evidence.LedgerFile)); err != nil {
		return x.from.SetupFiles()
	}
	return append(x.from.SetupFiles(), evidence.LedgerFile)
}

// filesOf lists a trial's files, but for its seal.
func filesOf(t *evidence.Trial) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(t.Files)) {
		names = append(names, filepath.Base(name))
	}
	for _, name := range evidence.AddedFiles {
		if t.Digests()[name] != "" {
			names = append(names, name)
		}
	}
	return names
}

// copyRecord copies a file that may name others by their digests.
func (x *exporter) copyRecord(name string, digests map[string]string) error {
	text, err := os.ReadFile(x.source(name))
	if err != nil {
		return err
	}
	text = x.rename(x.masker.Bytes(text, x.tallies.in(name)), digests)
	return tree.WriteFile(filepath.Join(x.dir, name), text)
}

func (x *exporter) copyTrial(ctx context.Context, dir string) error {
	t, err := evidence.OpenTrial(x.source(dir))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(x.dir, dir), 0o755); err != nil {
		return err
	}
	digests := map[string]string{}
	for _, name := range filesOf(t) {
		old := t.Files[name]
		if old == "" {
			err = x.copyRecord(path.Join(dir, name), nil)
		} else {
			digests[old], err = x.copySealed(ctx, path.Join(dir, name))
		}
		if err != nil {
			return err
		}
		if digests[old] != old && slices.Contains([]string{evidence.AnswerFile, evidence.ChangesFile}, name) {
			x.touched[dir] = true
		}
	}
	if slices.ContainsFunc(t.AllLayers(), func(l evidence.Layer) bool { return x.altered[l] }) {
		x.touched[dir] = true
	}
	return x.copyRecord(path.Join(dir, evidence.SealFile), digests)
}

// copySealed returns the digest of the copy.
func (x *exporter) copySealed(ctx context.Context, name string) (sum string, err error) {
	f, err := os.Create(filepath.Join(x.dir, name))
	if err != nil {
		return "", err
	}
	hash, note := sha256.New(), x.tallies.in(name)
	w := bufio.NewWriter(io.MultiWriter(f, hash))
	switch {
	case path.Base(name) == evidence.ChangesFile:
		l := x.newLayerCopy()
		err = layer.Write(w, name, l.masked(ctx, x.source(name)), nil)
		x.tallies.add(name, l.tallies)
	case hasBodies(name):
		err = editBodies(w, x.source(name), func(body []byte) []byte {
			pieces := piecesOf(body)
			masked := x.masker.Bytes(pieces.blanked(body), note)
			for _, text := range pieces {
				text.put(masked, x.masker.Bytes(text.joined(body), note))
			}
			return masked
		})
	default:
		masking := x.masker.Writer(w, note)
		err = errors.Join(copyFile(masking, x.source(name)), masking.Close())
	}
	err = errors.Join(err, w.Flush(), f.Close())
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

func copyFile(w io.Writer, file string) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(w, f)
	return err
}
