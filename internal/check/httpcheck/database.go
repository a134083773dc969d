package httpcheck

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/jsonmatch"
)

// arrange runs what is given, and returns the rows that are to stay unchanged.
func (a *attempt) arrange(ctx context.Context) (before [][]any, m *mismatch) {
	for _, q := range slices.Concat(a.given, a.unchanged) {
		rows, m := a.query(ctx, q)
		if m != nil {
			return nil, m
		}
		before = append(before, rows)
	}
	return before[len(a.given):], nil
}

func (a *attempt) inspect(ctx context.Context, before [][]any) *mismatch {
	for i, q := range a.unchanged {
		after, m := a.query(ctx, q)
		if m != nil {
			return m
		}
		if gone, added := without(before[i], after), without(after, before[i]); len(gone)+len(added) > 0 {
			return &mismatch{Path: q.String(), Expected: "the same rows as before", Actual: fmt.Sprintf("%s became %s", jsonmatch.Show(gone), jsonmatch.Show(added))}
		}
	}
	for _, q := range a.rows {
		rows, m := a.query(ctx, q)
		if m == nil {
			m = a.match(expectation{subject: q.String(), expected: q.expected, compile: jsonmatch.Compile}, rows)
		}
		if m != nil {
			return m
		}
	}
	return nil
}

// without returns the rows that the others lack. Their order does not count, as an update may change it.
func without(rows, others []any) []any {
	counts := map[string]int{}
	for _, row := range others {
		counts[jsonmatch.Text(row)]++
	}
	return slices.DeleteFunc(append([]any{}, rows...), func(row any) bool {
		text := jsonmatch.Text(row)
		counts[text]--
		return counts[text] >= 0
	})
}

func (q query) String() string {
	return "(" + jsonmatch.Clip(strings.Join(strings.Fields(q.sql), " ")) + ")"
}

func (a *attempt) query(ctx context.Context, q query) ([]any, *mismatch) {
	f := a.filler()
	sql := f.text(q.sql, sqlLiteral)
	if f.missing != "" {
		return nil, a.lacks(f)
	}
	var found []map[string]any
	var err error
	late := a.within(ctx, func(ctx context.Context) { found, err = a.Databases[q.database](ctx, sql) })
	switch {
	case err == nil:
		rows := make([]any, len(found))
		for i, row := range found {
			rows[i] = row
		}
		return rows, nil
	case late != "":
		return nil, &mismatch{Path: q.String(), Expected: "a result", Actual: late + ", as when the server holds a lock"}
	case !causedBySolution(err):
		a.broken = fmt.Errorf("%s: %w", q, err)
	}
	return nil, &mismatch{Path: q.String(), Expected: "a result", Actual: jsonmatch.Clip(err.Error())}
}

// causedBySolution reports whether valid SQL can fail so because of the rows, locks or connections of another client.
func causedBySolution(err error) bool {
	var coded interface{ SQLState() string }
	return errors.As(err, &coded) && slices.ContainsFunc([]string{
		"21", "22", "23", // too many rows, a bad value, a constraint
		"40", "55P03", "57014", // a deadlock, a lock, a statement that was timed out
		"53", "54", // resources and limits
	}, func(class string) bool { return strings.HasPrefix(coded.SQLState(), class) })
}
