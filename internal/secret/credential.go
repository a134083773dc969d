package secret

import "strings"

// Credential splits the value of a header or a variable into a scheme, such as "Bearer ", and the credential after
// it. The credential is empty unless the name says that there is one.
func Credential(name, value string) (scheme, credential string) {
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return r == '_' || r == '-' })
	if len(words) == 0 {
		return value, ""
	}
	switch words[len(words)-1] {
	case "AUTHORIZATION", "AUTH":
		i := strings.LastIndexByte(value, ' ') + 1
		scheme, credential = value[:i], value[i:]
	case "KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PAT", "COOKIE":
		credential = value
	}
	if len(credential) < MinLength {
		return value, ""
	}
	return scheme, credential
}
