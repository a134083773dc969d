package migrate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/bundle"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/textfile"
	"github.com/ablate/ablate/internal/version"
	"github.com/ablate/ablate/internal/yamlfile"
)

// usualNames tell a file's kind even where a later format has changed all in it. A folder is what its first says.
var usualNames = []struct{ file, kind string }{
	{bundle.RecordFile, "bundle"}, {evidence.ManifestFile, "run"}, {evidence.SealFile, "seal"},
	{experiment.FileName, "experiment"}, {experiment.TaskFileName, "task"}, {experiment.StackFileName, "stack"},
	{experiment.ContractFileName, "contract"}, {gate.PolicyFileName, "policy"},
	{evidence.RunSignatureFile, "signed-run"}, {evidence.TrialSignatureFile, "signed-trial"}, {evidence.QualificationFile, "qualification"},
	{"gate-result.json", "gate"}, {"comparison-result.json", "comparison"}, {"ci-result.json", "ci"},
}

// inspectFile returns a file's kind, and why it cannot be read.
func inspectFile(file string, kinds []Kind) (name string, _ error) {
	for _, usual := range usualNames {
		if filepath.Base(file) == usual.file {
			name = usual.kind
		}
	}
	data, err := evidence.ReadFile(file)
	if err != nil {
		return name, err
	}
	text, err := textfile.Decode(data)
	isJSON := err == nil && json.Valid(text)
	if isJSON && gjson.GetBytes(text, "payloadType").Exists() || slices.Contains([]string{"signed-run", "signed-trial", "qualification"}, name) {
		signed, err := attest.KindOf(text)
		return cmp.Or(signed, name, "envelope"), about(file, err)
	}
	top := map[string]any{}
	if isJSON {
		gjson.ParseBytes(text).ForEach(func(key, _ gjson.Result) bool { top[key.Str] = nil; return true })
	} else if _, err := yamlfile.Parse(file, data, &top, nil); err != nil && name == "" {
		if extension := filepath.Ext(file); extension != ".yaml" && extension != ".yml" && extension != ".json" {
			err = unknown(file)
		}
		return "", err
	}
	if name == "" {
		name = likest(top, isJSON, kinds, func(k Kind) bool { return k.read(file, data, text, isJSON) == nil })
	}
	i := slices.IndexFunc(kinds, func(k Kind) bool { return k.Name == name })
	if i < 0 {
		if _, said := top[version.Key]; said { // a later release may have kinds of its own
			if _, err := yamlfile.Parse(file, data, &struct{ yamlfile.Versioned }{}, nil); version.IsNewer(err) {
				return "", err
			}
		}
		return "", unknown(file)
	}
	return name, kinds[i].read(file, data, text, isJSON)
}

func about(file string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", file, err)
}

func unknown(file string) error {
	return hint.With(about(file, errUnknown), "`ablate schema` lists them; for a file of lines, name its trial's or its run's folder, and for another tool's, see `ablate import`")
}

// likest returns the kind that has most of a file's top-level keys, if that is over half. Of two that have as many, it
// takes the one that lacks fewer of its own, and then the one that reads it.
func likest(top map[string]any, isJSON bool, kinds []Kind, reads func(Kind) bool) (name string) {
	top = maps.Clone(top)
	delete(top, version.Key)
	most, fewest := len(top)/2+1, -1
	for _, k := range kinds {
		keys, required := yamlfile.KeysOf(k.Value)
		known, lacking := 0, 0
		for key := range top {
			if slices.Contains(keys, key) {
				known++
			}
		}
		for _, key := range required {
			if _, has := top[key]; !has && key != version.Key {
				lacking++
			}
		}
		if (k.Written || isJSON) && 2*lacking <= len(required) && (known > most || known == most && (fewest < 0 || lacking < fewest || lacking == fewest && reads(k))) {
			name, most, fewest = k.Name, known, lacking
		}
	}
	return name
}

func (k Kind) read(file string, data, text []byte, isJSON bool) error {
	value := reflect.New(reflect.TypeOf(k.Value)).Interface()
	if k.Written {
		// What a variable stands for is not the file's business.
		_, err := yamlfile.Parse(file, data, value, func(text string, _ reflect.Type) (string, error) {
			if k.Name == "experiment" && strings.Contains(text, "${") {
				return "", yamlfile.ErrSkip
			}
			return text, nil
		})
		return err
	}
	if !isJSON {
		return hint.With(fmt.Errorf("%s is not whole JSON", file), "restore it from a copy")
	}
	format := gjson.GetBytes(text, version.Key)
	if format.Type != gjson.Number || format.Num < 1 || format.Num != float64(format.Int()) {
		return hint.With(about(file, version.ErrInvalid), "restore it from a copy, or make it again")
	}
	if err := version.Check(file, format.Int()); err != nil {
		return err
	}
	_, required := yamlfile.KeysOf(k.Value)
	if i := slices.IndexFunc(required, func(key string) bool { return !gjson.GetBytes(text, key).Exists() }); i >= 0 {
		return hint.With(fmt.Errorf("%s lacks the key %q", file, required[i]), "restore it from a copy")
	}
	return hint.With(about(file, json.Unmarshal(text, value)), "restore it from a copy")
}
