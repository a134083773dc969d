package experiment

import "testing"

func TestAnAddressIsNotTakenForACommand(t *testing.T) {
	for text, valid := range map[Template]bool{
		"localhost:8080/mcp": false, "ws://localhost/mcp": false, "127.0.0.1:8080": false,
		"http://localhost:8080/mcp": true, "serve --at localhost:8080": true, "bin/serve": true,
	} {
		var s Server
		s.Short = text
		if err := s.Complete(); (err == nil) != valid {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
