package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func maskerFor(text []byte) *Masker {
	m := NewMasker()
	Find(text, func(f Found) { m.Add(f, "") })
	return m
}

func TestWhatIsPrivateGetsAStandIn(t *testing.T) {
	line := strings.Repeat("MadeUp01", 8)
	for text, want := range map[string]string{
		"Jo <jo.bloggs+x@mail.corp.org>.":                                 "Jo <masked1xxxxx@mail.invalid>.",
		`"a\njo@corp.org \u003cjo@corp.org\u003e"`:                        `"a\nm1xxxx@x.xx \u003cm1xxxx@x.xx\u003e"`,
		"jo@corp.org al@corp.org jo%40corp.org":                           "m1xxxx@x.xx m2xxxx@x.xx m1xxxx%40x.xx",
		"cd /home/alice/x /Users/al /root /rootfs":                        "cd /masked1xxx/x /masked2x /m3xx /rootfs",
		"/home/alice src/home/alice":                                      "/masked1xxx src/home/alice",
		"ghp_madeup0123456789madeup":                                      "MASKED_1xxxxxxxxxxxxxxxxxx",
		"DB_PASSWORD=made-up-42 and made-up-42":                           "DB_PASSWORD=MASKED_1xx and MASKED_1xx",
		"DB_PASSWORD=sunshine in the sunshine":                            "DB_PASSWORD=MASKED_1 in the sunshine",
		`{\"apiKey\":\"0a1b2c3d4e\"}`:                                     `{\"apiKey\":\"MASKED_1xx\"}`,
		`password: "p@ss!"`:                                               `password: "M1xxx"`,
		"password: hunter2222":                                            "password: MASKED_1xx",
		"run --token 0a1b2c3d4e ${A_KEY:-" + line[:16]:                    "run --token MASKED_2xx ${A_KEY:-MASKED_1xxxxxxxx",
		"postgres://app:word@db.corp.org/x":                               "postgres://app:M1xx@db.corp.org/x",
		"Authorization: Bearer made-up-made-up":                           "Authorization: Bearer MASKED_1xxxxxxx",
		`-----BEGIN PRIVATE KEY-----\n` + line + `\nMadeUp02==\n-----END`: `-----BEGIN PRIVATE KEY-----\n` + fit("MASKED_1", 64) + `\nMASKED_2xx\n-----END`,
	} {
		if got := maskerFor([]byte(text)).Bytes([]byte(text), nil); string(got) != want {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestCodeIsLeftAlone(t *testing.T) {
	for line := range strings.Lines(`secret: Uint8Array, token: OAuth2Token
const token = base64Decode(x); password = user_password; f(password=password, token=self.token1)
PRIMARY_KEY=customer_id key: "cache-v2-2024" {"password": "Enter your password"} TOKEN=$OTHER TOKEN=${OTHER} SECRET=MY_OTHER_SECRET
git@github.com:a/b icon@2x.png x@self.weight +@pytest.fixture pkg@1.2.3 agent@sandbox.invalid
[secret:ABLATE_LITERAL_1A2B3C4D_SECRET] npm_config_user_agent_string_x task-list-of-the-1234-things https://user:password@host
"-----BEGIN PRIVATE KEY-----" followedByAName /sandbox/home/x /home/.cache the basic infrastructure "max_tokens": 12345678
"must_pass": "hidden/1d284623-tests" "private_key": "keys/server-2024.pem"
`) {
		Find([]byte(line), func(f Found) { t.Errorf("found %q in %s", f.Value, line) })
	}
}

func TestACredentialIsMaskedInBase64Too(t *testing.T) {
	const text = "x API_TOKEN=0a1b2c3d4e5f6a7b"
	masked := maskerFor([]byte(text)).Bytes([]byte(base64.StdEncoding.EncodeToString([]byte(text))), nil)
	if plain, err := base64.StdEncoding.DecodeString(string(masked)); err != nil || !bytes.Contains(plain, []byte("MASKED_1")) {
		t.Errorf("got %q, %v", plain, err)
	}
}

func TestAValueIsFoundWhereverALongStreamIsDivided(t *testing.T) {
	const value = " someone@corp.org "
	for _, edge := range []int{15 * reach, 16 * reach} {
		for at := edge - len(value); at <= edge; at += 3 {
			text := bytes.Repeat([]byte("."), 18*reach)
			copy(text[at:], value)
			m, met := maskerFor(text), 0
			var out bytes.Buffer
			w := m.Writer(&out, func(*StandIn) { met++ })
			for piece := range slices.Chunk(text, 4096) {
				_, _ = w.Write(piece)
			}
			_ = w.Close()
			if copy(text[at+1:], m.StandIns()[0].Text); len(m.StandIns()) != 1 || met != 1 || !bytes.Equal(out.Bytes(), text) {
				t.Fatalf("at %d: %d values, met %d times", at, len(m.StandIns()), met)
			}
		}
	}
}

func TestMaskedJSONIsStillJSON(t *testing.T) {
	words := rapid.SampledFrom([]string{
		"\n", "\t", "\b", `\`, `"`, "<", "&", "é", " ", "=", ":", "/", "@", "n", "u", "TOKEN=", "password", "://", "/home/", "corp.org", "bob", "name1234x", "ame1234x",
	})
	rapid.Check(t, func(t *rapid.T) {
		inner, _ := json.Marshal(strings.Join(rapid.SliceOfN(words, 0, 30).Draw(t, "words"), ""))
		outer, _ := json.Marshal(string(inner))
		m := maskerFor(slices.Concat(inner, outer))
		for _, doc := range [][]byte{inner, outer} {
			if got := m.Bytes(doc, nil); !json.Valid(got) || len(got) != len(doc) {
				t.Fatalf("%s became %s", doc, got)
			}
		}
	})
}
