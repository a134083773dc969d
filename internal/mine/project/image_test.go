package project

import (
	"maps"
	"slices"
	"testing"
)

func TestAnImageIsOfTheProjectsLanguageAndVersion(t *testing.T) {
	for want, texts := range map[string]map[string]string{
		"golang:1.25": {"go.mod": "module m\n\ngo 1.22.0\n\ntoolchain go1.25.3\n"},
		"node:22":     {"package.json": "{}", ".nvmrc": "v22.3.0\r\n"},
		"node:lts":    {"package.json": "{}", ".nvmrc": "lts/*"},
		"python:3.12": {"pyproject.toml": "", ".python-version": "3.12.4\n"},
		"rust:1":      {"Cargo.toml": "", "rust-toolchain.toml": `channel = "nightly"`},
		"":            {"Makefile": ""},
	} {
		files := Files{Names: slices.Sorted(maps.Keys(texts)), Read: func(name string) string { return texts[name] }}
		if got := Find(files, ".").Image(files); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
