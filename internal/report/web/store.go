package web

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/report/detail"
	"github.com/ablate/ablate/internal/report/prose"
)

// An index has a few words for each trial, for the page's script.
type index struct {
	Tasks []string `json:"tasks"`
	Arms  []string `json:"arms"`
	// A row is the numbers of its task, its arm and its repeat, then its status, the cause of that, and its costs.
	Rows     [][6]any `json:"rows"`
	Evidence bool     `json:"evidence"` // the trials have more than their rows
}

func newIndex(t *evidence.Table) index {
	x := index{Rows: make([][6]any, len(t.Rows)), Evidence: t.Folder != nil}
	number := func(names *[]string, numbers map[string]int, name string) int {
		if _, known := numbers[name]; !known {
			numbers[name], *names = len(*names), append(*names, name)
		}
		return numbers[name]
	}
	tasks, arms := map[string]int{}, map[string]int{}
	for _, arm := range t.Arms {
		number(&x.Arms, arms, arm.ID)
	}
	for i := range t.Rows {
		row := &t.Rows[i]
		cause := prose.Plain(prose.Brief(strings.Trim(row.Reason+": "+row.Detail, ": ")))
		x.Rows[i] = [6]any{number(&x.Tasks, tasks, row.Task), arms[row.Arm], row.Repeat, row.Status, cause, figures(row)}
	}
	return x
}

// A stored trial is its detail.Trial, as JSON in gzip in base64. The script opens only those that are looked at.
type stored struct {
	Row  int
	Data template.HTML
}

// A page stores trials until it has so many bytes or trials, which keeps it under a forge's 25 MB for an attachment.
const (
	mostBytes  = 16 << 20
	mostStored = 2000
)

// store takes the first of the rows, as far as the run's share of the page goes.
func store(t *evidence.Table, order []int, runs int) (all []stored, _ error) {
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid
	room, reader := mostBytes/runs, detail.Reader{Limits: detail.ForFile, Run: t.Folder}
	for batch := range slices.Chunk(order[:min(len(order), mostStored/runs)], 128) {
		rows := make([]*evidence.Row, len(batch))
		for n, i := range batch {
			rows[n] = &t.Rows[i]
		}
		for n, trial := range reader.Read(rows) {
			if trial == nil {
				continue
			}
			packed.Reset()
			packer.Reset(&packed)
			if err := json.NewEncoder(packer).Encode(trial); err != nil {
				return nil, err
			}
			_ = packer.Close() // a buffer takes all
			if room -= base64.StdEncoding.EncodedLen(packed.Len()); room < 0 {
				return all, nil
			}
			all = append(all, stored{batch[n], template.HTML(base64.StdEncoding.EncodeToString(packed.Bytes()))})
		}
	}
	return all, nil
}
