package sandbox

import "testing"

func TestEachPlaceOfEachTextIsBlanked(t *testing.T) {
	data := []byte("answer: 42, answer, an, the answer: 42")
	blank(data, [][]byte{[]byte("answer"), []byte("answer: 42"), []byte("the ans"), nil, []byte("42 and more")})
	if want := "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00, \x00\x00\x00\x00\x00\x00, an, " + string(make([]byte, 14)); string(data) != want {
		t.Errorf("got %q, want %q", data, want)
	}
}
