package secret

import (
	"strings"
	"testing"
)

func TestCredentialsAreFoundByWhatPrecedesThem(t *testing.T) {
	for text, want := range map[string]string{
		"Authorization=Bearer made-up-0123":                                          "made-up-0123",
		"X-Api-Key=made-up-0123":                                                     "made-up-0123",
		"serve --token made-up-0123 --root some/folder":                              "made-up-0123",
		"https://example.com/mcp?api_key=made-up-0123&x":                             "made-up-0123",
		"DATABASE_URL=postgres://me:made-up-0123@db/x":                               "made-up-0123",
		"DB_PASS=made-up-0123":                                                       "made-up-0123",
		"PGPASSWORD=made-up-0123":                                                    "made-up-0123",
		"serve -p made-up-0123 -v":                                                   "made-up-0123",
		"https://example.com/s/sk-made-up-0123456789/mcp":                            "sk-made-up-0123456789",
		"KEY=sk-made-up-0123456789":                                                  "sk-made-up-0123456789",
		"BYPASS=made-up-0123":                                                        "",
		"serve -p 8080:8080 -p some-project -p python3.12 -p @a/server2 -p 12345678": "",
		"npx sk-learn-model-server":                                                  "",
		"POSTGRES_PASSWORD=postgres":                                                 "",
		"MONKEY=made-up-0123":                                                        "",
		"SSH_KEY=/home/me/key.pem":                                                   "",
		"TOKEN=${MY_OWN_TOKEN}":                                                      "",
		"serve --no-auth --read-only":                                                "",
	} {
		if got := strings.Join(Credentials(text), " "); got != want {
			t.Errorf("%s: got %q", text, got)
		}
	}
}
