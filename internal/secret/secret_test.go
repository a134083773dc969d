package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
)

const value = `made-up/"key"+with&odd<chars> 0123456789-abcdefghijklmnopqrstuvwxyz-ABCDEFGHIJKLMNOPQRSTUVWXYZ`

func spelled() map[string]string {
	asJSON, _ := json.Marshal(value)
	forms := map[string]string{
		"plain": value, "json": string(asJSON), "url": url.QueryEscape(value), "hex": hex.EncodeToString([]byte(value)),
	}
	for _, prefix := range []string{"", "K", "K=", "KEY="} {
		text := base64.StdEncoding.EncodeToString([]byte(prefix + value + "\n"))
		forms["base64 after "+prefix] = text
		forms["wrapped base64 after "+prefix] = text[:76] + "\n" + text[76:]
	}
	return forms
}

func TestEverySpellingIsReplacedAndRestored(t *testing.T) {
	for name, form := range spelled() {
		set := NewSet(Secret{Name: "TOKEN", Value: value})
		text := "before " + form + " after"
		got := set.Text(text)
		for i := 0; i+48 <= len(form); i++ {
			if strings.Contains(got, form[i:i+48]) {
				t.Fatalf("%s: %q keeps a long stretch of the secret", name, got)
			}
		}
		if !slices.Equal(set.Found(), []string{"TOKEN"}) {
			t.Errorf("%s: found %v", name, set.Found())
		}
		if back, err := set.Restore(got, set.Restorable()); err != nil || back != text {
			t.Errorf("%s: restored to %q, %v", name, back, err)
		}
	}
}

func TestWritesMayDivideASecretAnywhere(t *testing.T) {
	set := NewSet(Secret{Name: "TOKEN", Value: value}, Secret{Name: "PART", Value: value[:20]})
	text := strings.Repeat("x"+value+value[:30]+"\n", 5)
	want := strings.Repeat("x[secret:TOKEN][secret:PART]"+value[20:30]+"\n", 5)
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var out bytes.Buffer
		w := set.Writer(&out)
		for rest := text; rest != ""; {
			n := 1 + random.IntN(min(len(rest), 300))
			_, _ = w.Write([]byte(rest[:n]))
			rest = rest[n:]
		}
		if err := w.Close(); err != nil || out.String() != want {
			t.Fatalf("got %q, %v", out.String(), err)
		}
	}
}

func TestAKeyIsNeverRestored(t *testing.T) {
	set := NewSet(Secret{Name: "COPY", Value: value}, Secret{Name: "API_KEY", Value: value, Key: true})
	got, err := set.Restore(set.Text(value), []string{"API_KEY", "COPY"})
	if err != nil || got != "[secret:API_KEY]" || len(set.Restorable()) != 0 {
		t.Errorf("got %q, %v, restorable %v", got, err, set.Restorable())
	}
}

func TestRestoringNeedsTheVariable(t *testing.T) {
	if _, err := NewSet().Restore("[secret:GONE]", []string{"GONE"}); err == nil || !strings.Contains(err.Error(), "GONE") {
		t.Errorf("got %v", err)
	}
}

func TestJSONStaysValid(t *testing.T) {
	set := NewSet(Secret{Name: "PIN", Value: "12345678"}, Secret{Name: "WORD", Value: "protocol"})
	got := string(set.JSON([]byte(`{"protocol":12345678,"text":"a \"12345678\" protocol\\"}`)))
	if want := `{"protocol":12345678,"text":"a \"[secret:PIN]\" [secret:WORD]\\"}`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestShortValuesAreLeftAlone(t *testing.T) {
	if got := NewSet(Secret{Name: "LEVEL", Value: "debug"}).Text("debug"); got != "debug" {
		t.Errorf("got %q", got)
	}
}

func TestMaskHidesWhatShouldNotBeShared(t *testing.T) {
	for text, want := range map[string]string{
		"key sk-" + strings.Repeat("x", 24) + " used":  "key [credential] used",
		"https://user:word@example.com/x":              "https://[credential]@example.com/x",
		"Authorization: Bearer made-up-made-up":        "Authorization: Bearer [credential]",
		`DB_PASSWORD="made-up-word"`:                   `DB_PASSWORD="[credential]"`,
		`{"password": "made-up-1", "name": "made"}`:    `{"password": "[credential]", "name": "made"}`,
		"api_key: made1up2key, so made1up2key":         "api_key: [credential], so [credential]",
		"PASSWORD='made-up-1!word' --token made1up2":   "PASSWORD='[credential]' --token [credential]",
		"Authorization: Basic bWFkZTp1cDEyMw==":        "Authorization: Basic [credential]",
		"hf_" + strings.Repeat("x1", 16):               "[credential]",
		"write to someone@example.com.":                "write to [e-mail].",
		`got "a\n/home/someone/x" in /root`:            `got "a\n~/x" in ~`,
		"/tmp/ablate-1000/123/4/workspace/f":           "[sandbox]/workspace/f",
		"guide@model-4.5 /sandbox/home/x [secret:KEY]": "guide@model-4.5 /sandbox/home/x [secret:KEY]",
	} {
		if got := Mask(text); got != want {
			t.Errorf("%s became %s", text, got)
		}
	}
}
