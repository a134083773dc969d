package workflow

import (
	"crypto/sha256"
	"fmt"
	"os"

	"github.com/ablate/ablate/internal/contract/review"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// A Profile is a target in its normal form.
type Profile struct {
	File         string               `json:"file"`
	Root         string               `json:"root"`
	ContractHash string               `json:"contract_hash" doc:"Of the model. It covers no file's content."`
	Model        *experiment.Contract `json:"model"`
	Files        map[string]string    `json:"files" doc:"The hash of each role's and entrypoint's file."`
	Missing      []string             `json:"missing" doc:"Those that are not there."`
	Review       evidence.Review      `json:"review"`
	Targets      []string             `json:"coverage_targets"`
}

// Profile describes the target.
func (t *Target) Profile() Profile {
	p := Profile{
		File: t.File, Root: t.Dir, ContractHash: t.Hash(), Model: review.Model(t.Contract), Files: map[string]string{}, Missing: []string{},
		Review: t.Reviewed(), Targets: targets(t.Contract),
	}
	for _, name := range t.Files() {
		if data, err := os.ReadFile(t.path(name)); err == nil {
			p.Files[name] = digest(data)
		} else {
			p.Missing = append(p.Missing, name)
		}
	}
	return p
}

func digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// Hash identifies the contract's rules.
func (t *Target) Hash() string { return review.Hash(t.Contract) }
