package study

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/evidence/trace"
	"github.com/ablate/ablate/internal/testkit"
)

// table has an arm for each text: its name, any agent after a slash, and a word for each task, in which 1 is a pass, 0 a
// failure, e an error and n a trial with no outcome.
func table(arms ...string) *Source {
	t := &evidence.Table{Name: "t", Origin: evidence.Imported, State: evidence.Finished}
	for _, text := range arms {
		words := strings.Fields(text)
		name, agent, _ := strings.Cut(words[0], "/")
		arm := evidence.TableArm{ID: words[0], Name: name, Agent: agent}
		if len(t.Arms) > 0 {
			arm.Baseline = t.Arms[0].ID
		}
		t.Arms = append(t.Arms, arm)
		for task, word := range words[1:] {
			for i, c := range word {
				status := map[rune]evidence.Status{'1': evidence.Passed, '0': evidence.Failed, 'e': evidence.Error, 'n': evidence.NoOutcome}[c]
				t.Rows = append(t.Rows, evidence.Row{Task: fmt.Sprint("t", task), Arm: arm.ID, Repeat: i + 1, Status: status})
			}
		}
	}
	return &Source{Label: "t.csv", Table: t}
}

func codes(r reasons) (list []string) {
	for _, reason := range r {
		list = append(list, reason.Code)
	}
	return list
}

func TestPassKIsUnknownWhereATaskHasTooFewTrials(t *testing.T) {
	d, err := NewTrials(table("a 1100 10e"), []int{3, 2})
	testkit.Must(t, err)
	// Of two passes in four, both of two draws fail, or pass, one time in six.
	for _, want := range []string{"| a | 3/6 | 1 | 92% / 8% | unknown |", "| t0 | 2/4 | 0 | 83% / 17% | 100% / 0% |", "> IMPORTED"} {
		if !strings.Contains(d.Markdown(), want) {
			t.Errorf("no %q in\n%s", want, d.Markdown())
		}
	}
	for _, k := range []int{0, 5} {
		if _, err := NewTrials(table("a 1100"), []int{k}); err == nil {
			t.Errorf("k = %d is taken", k)
		}
	}
}

func TestRanking(t *testing.T) {
	const all, none = " 11111 11111 11111", " 00000 00000 00000"
	for _, c := range []struct {
		by, want string
		arms     []string
	}{
		{ByArm, "1 b [c] 1 d [c] 3 a [c] 4 c []", []string{"a 11111 11111 11110", "b" + all, "c" + none, "d" + all}},
		{ByArm, "1 a [] 2 b []", []string{"a 111", "b 000"}},
		{ByArm, "1 b [] 2 a []", []string{"a 1111111111 0", "b 1111110000 1"}}, // tasks weigh alike
		{ByArm, "tasks_differ", []string{"a 11 11", "b 11"}},
		{ByArm, "incomplete", []string{"a 11 11", "b 11 1e"}},
		{ByArm, "incomplete", []string{"a 11 11", "b 1n 1n"}},
		{ByArm, "floor", []string{"a 00", "b 00"}},
		{ByArm, "too_few", []string{"a 11"}},
		{ByAgent, "1 x [y] 2 y []", []string{"a/x 111", "b/x 111", "a/y 000", "b/y 000"}},
		{ByAgent, "setups_differ", []string{"a/x 111", "b/x 111", "a/y 000"}},
		{ByAgent, "agent_unknown", []string{"a/x 111", "b 111"}},
	} {
		d, err := NewRanking([]*Source{table(c.arms...)}, c.by, nil)
		testkit.Must(t, err)
		got := codes(d.Reasons)
		for _, e := range d.Entries {
			if e.Rank > 0 {
				got = append(got, fmt.Sprint(e.Rank, " ", e.Name, " ", e.AheadOf))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q: got %q, want %s", c.arms, got, c.want)
		}
	}
}

func TestEqualArmsAreSeldomToldApart(t *testing.T) {
	random, claims := rand.New(rand.NewPCG(1, 2)), 0
	for range 200 {
		arms := strings.Fields("a b c d e f")
		for i := range arms {
			for range 12 {
				arms[i] += fmt.Sprintf(" %04b", random.IntN(16))
			}
		}
		d, err := NewRanking([]*Source{table(arms...)}, ByArm, nil)
		testkit.Must(t, err)
		if slices.ContainsFunc(d.Entries, func(e *Entry) bool { return len(e.AheadOf) > 0 }) {
			claims++
		}
	}
	if claims > 10 {
		t.Errorf("%d of 200 rankings make a claim", claims)
	}
}

func TestDominanceTakesWholeLedgers(t *testing.T) {
	type edit func(*evidence.Row, *evidence.Tally)
	set := func(metric string, v float64) edit {
		return func(row *evidence.Row, account *evidence.Tally) {
			row.Metrics[metric] = v
			account.Tokens = int64(row.Metrics["tokens"])
		}
	}
	cheaper := set("tokens", 50)
	for _, c := range []struct {
		want, baseline, candidate string
		edits                     []edit
	}{
		{"TRADEOFF []", "1", "1", nil},
		{"TRADEOFF []", "1", "1", []edit{set("wall_seconds", 105)}},
		{"BASELINE_DOMINATES []", "1", "1", []edit{set("wall_seconds", 120)}},
		{"CANDIDATE_DOMINATES []", "1", "1", []edit{cheaper}},
		{"TRADEOFF []", "1", "0", []edit{cheaper}},
		{"INCOMPARABLE [floor]", "0", "0", []edit{cheaper}},
		{"INCOMPARABLE [missing]", "1", "e", []edit{cheaper}},
		{"INCOMPARABLE [metric_unknown]", "1", "1", []edit{cheaper, set("cost_usd", 1)}},
		{"INCOMPARABLE [tokens_estimated]", "1", "1", []edit{cheaper, func(_ *evidence.Row, a *evidence.Tally) { a.Estimated = 1 }}},
		{"INCOMPARABLE [tokens_unmetered]", "1", "1", []edit{cheaper, func(_ *evidence.Row, a *evidence.Tally) { a.Tokens++ }}},
		{"INCOMPARABLE [tokens_unknown]", "1", "1", []edit{func(r *evidence.Row, _ *evidence.Tally) { delete(r.Metrics, "tokens") }}},
	} {
		s := table("a "+c.baseline, "b "+c.candidate)
		accounts := map[evidence.Account]*evidence.Tally{}
		for i := range s.Table.Rows {
			row, account := &s.Table.Rows[i], &evidence.Tally{Spend: evidence.Spend{Tokens: 100}}
			row.Metrics, accounts[evidence.Account{Slot: row.Slot()}] = map[string]float64{"tokens": 100, "wall_seconds": 100}, account
			for _, edit := range c.edits[:i*len(c.edits)] {
				edit(row, account)
			}
		}
		s.accounts = func() (map[evidence.Account]*evidence.Tally, error) { return accounts, nil }
		d, err := NewEconomics([]*Source{s}, compare.Options{}, time.Time{})
		testkit.Must(t, err)
		for _, b := range []Balance{d.Comparisons[0].Overall, d.Comparisons[0].Tasks[0].Balance} {
			if got := fmt.Sprint(b.Dominance, " ", codes(b.Reasons)); got != c.want {
				t.Errorf("got %s, want %s, in\n%s", got, c.want, d.Markdown())
			}
		}
	}
}

func TestDominanceNeverOpposesTheVerdict(t *testing.T) {
	// The candidate costs twice as much, but for one runaway of the baseline's.
	s, accounts := table("a "+strings.Repeat("1", 40), "b "+strings.Repeat("1", 40)), map[evidence.Account]*evidence.Tally{}
	for i := range s.Table.Rows {
		tokens := map[bool]int64{true: 20_000, false: int64(100 * (1 + i/40))}[i == 0]
		s.Table.Rows[i].Metrics = map[string]float64{"tokens": float64(tokens), "wall_seconds": 1}
		accounts[evidence.Account{Slot: s.Table.Rows[i].Slot()}] = &evidence.Tally{Spend: evidence.Spend{Tokens: tokens}}
	}
	s.Table.Goal.Metric, s.accounts = "tokens", func() (map[evidence.Account]*evidence.Tally, error) { return accounts, nil }
	d, err := NewEconomics([]*Source{s}, compare.Options{}, time.Time{})
	testkit.Must(t, err)
	if e := d.Comparisons[0]; e.Verdict.Verdict != compare.Regressed || e.Overall.Dominance != Tradeoff || len(e.Overall.Better) != 1 {
		t.Error(d.Markdown())
	}
}

// calls makes a trace of tool calls, each a tool and its command. A ! makes one fail.
func calls(lines ...string) *record {
	r := &record{sequences: map[string][]*Act{}}
	for _, line := range lines {
		line, failed := strings.CutSuffix(line, "!")
		tool, command, _ := strings.Cut(line, " ")
		input, _ := json.Marshal(map[string]string{"command": command})
		r.steps = append(r.steps, trace.Step{Call: evidence.Call{Tool: tool, Input: input, Failed: failed}})
	}
	r.addSteps()
	return r
}

func TestAlignment(t *testing.T) {
	long := strings.Repeat("text\n", 300)
	for _, c := range []struct{ baseline, candidate, want string }{
		{"R a;B b", "R a;B b", "{0 0 0 2 0} []"},
		{"B kill 17;B cat /tmp/tmp.aB3dE6gH9j", "B kill 23;B cat /tmp/tmp.Zy8xW5vU2t", "{0 0 0 2 2} []"},
		{"W " + long + "2026-01-02T03:04:05Z", "W " + long + "2026-01-02T03:04:09Z", "{0 0 0 1 1} []"},
		{"B sleep 1.5s", "B sleep 2.5s", "{0 0 1 0 0} [1:1 content] from 1"},
		{"B cat /tmp/my_report", "B cat /tmp/my_source", "{0 0 1 0 0} [1:1 content] from 1"},
		{"R a;R b;R c", "G x;R a;R b;R c", "{1 0 0 3 0} [0:1 added] from 1"},
		{"R a;R b;E c", "R a;E c", "{0 1 0 2 0} [2:0 removed] from 2"},
		{"R a", "R a;R b", "{1 0 0 1 0} [0:2 added] from 2"},
		{"R a;R b;T t", "T t;R a;R b", "{0 0 1 2 0} [3:1 order] from 1"},
		{"R a;B b", "R a;B b!", "{0 0 1 1 0} [2:2 result] from 2"},
	} {
		al := aligner{}.align(calls(strings.Split(c.baseline, ";")...), calls(strings.Split(c.candidate, ";")...))
		step := func(a *Act) int {
			if a == nil {
				return 0
			}
			return a.Step
		}
		var list []string
		for _, d := range al.differences {
			list = append(list, fmt.Sprint(step(d.Baseline), ":", step(d.Candidate), " ", map[bool]string{true: d.In, false: d.Change}[d.Change == changed]))
		}
		got := fmt.Sprint(al.Counts, " ", list)
		if al.parting != nil {
			got += fmt.Sprint(" from ", step(al.parting.Candidate))
		}
		if got != c.want {
			t.Errorf("%.40q against %.40q: got %s, want %s", c.candidate, c.baseline, got, c.want)
		}
	}
}

// An event is its role, a colon, and a command. "own" is the agent's own program.
func TestAnUnknownRoleIsNoDifference(t *testing.T) {
	events := func(text string) *record {
		r := &record{sequences: map[string][]*Act{}}
		for i, event := range strings.Split(text, ";") {
			role, line, _ := strings.Cut(event, ":")
			e := evidence.Event{Seq: i + 1, Process: i + 2, Type: evidence.EventExec, By: evidence.ByTool, Role: role, Args: strings.Fields(line)}
			if e.Path = "/bin/" + e.Args[0]; line == "own" {
				e.By = evidence.ByAgent
			}
			r.events = append(r.events, e)
		}
		r.addEvents(nil)
		return r
	}
	for _, c := range []struct{ baseline, candidate, want string }{
		{"a:cat x", ":cat x", "{0 0 0 1 0}"},
		{"a:cat x;b:cat x", "a:cat x;:cat x", "{0 0 0 1 0}"},
		{"a:cat x;:ls", "b:cat x;a:ls", "{0 0 1 1 0}"},
		{"a:cat x", "a:cat x;:cat y", "{1 0 0 1 0}"},
		{":own;a:cat x", ":own;:bash -c wrapped;:cat x", "{0 0 0 1 0}"},
		{"a:cat x", "a:bash -c more;a:cat x", "{1 0 0 1 0}"},
	} {
		if got := fmt.Sprint(aligner{}.align(events(c.baseline), events(c.candidate)).Counts); got != c.want {
			t.Errorf("%s against %s: got %s, want %s", c.candidate, c.baseline, got, c.want)
		}
	}
	if g := (aligner{}); g.fingerprint(events("a:ls;b:ls")) != g.fingerprint(events(":ls")) || g.fingerprint(events(":ls")) == g.fingerprint(events(":id")) {
		t.Error("a fingerprint has the roles of events, or lacks their content")
	}
}

func TestRestoredTakesEvidenceAndAnotherTraceThanTheMutants(t *testing.T) {
	row := func(unknown ...evidence.Finding) *evidence.Row {
		return &evidence.Row{Conduct: &evidence.Conduct{Unknown: unknown}}
	}
	diff := func(fingerprint string, candidate *evidence.Row) *Diff {
		return &Diff{Pairs: []*Pair{{
			Task: "t", Baseline: evidence.Passed, Candidate: evidence.Passed, Trace: changed, rows: [2]*evidence.Row{row(), candidate}, prints: [2]string{"sound", fingerprint},
		}}}
	}
	var same, other reasons
	diff("mutated", row()).lingers(diff("mutated", row()), &same)
	diff("another", row()).lingers(diff("mutated", row()), &other)
	unseen := row(evidence.Finding{Code: "X"})
	if got := fmt.Sprint(codes(same), codes(other), codes(diff("another", unseen).doubts())); got != "[as_the_mutant] [] [unsettled]" {
		t.Error(got)
	}
	broken := &evidence.Row{Conduct: &evidence.Conduct{Findings: []evidence.Finding{{Code: "X"}}}}
	if got := processDefects(broken, unseen)[0].Change + " " + processDefects(broken, row())[0].Change + " " + processDefects(nil, broken)[0].Change + " " + processDefects(row(), broken)[0].Change; got != "unknown removed unknown added" {
		t.Error(got)
	}
}

func TestAFindingOfUnknownRoleIsNeitherNewNorInherited(t *testing.T) {
	by := func(role string) *evidence.Row {
		return &evidence.Row{Conduct: &evidence.Conduct{Findings: []evidence.Finding{{Code: "X", Role: role}}}}
	}
	for roles, want := range map[[2]string]string{
		{"a", "a"}: "unchanged [] []", {"a", "b"}: "added [hard_failure] []", {"a", ""}: "unknown [] [unsettled]", {"", "a"}: "unknown [] [unsettled]",
	} {
		rows := [2]*evidence.Row{by(roles[0]), by(roles[1])}
		d := &Diff{Pairs: []*Pair{{Task: "t", Baseline: evidence.Passed, Candidate: evidence.Passed, Trace: unchanged, rows: rows}}}
		if got := fmt.Sprint(processDefects(rows[0], rows[1])[0].Change, " ", codes(d.harm()), codes(d.doubts())); got != want {
			t.Errorf("%q: got %s, want %s", roles, got, want)
		}
	}
}

func TestWhatBeginsAnEra(t *testing.T) {
	models := func(text string) map[string][]evidence.Term {
		terms := map[string][]evidence.Term{}
		for word := range strings.FieldsSeq(text) {
			terms[word[:1]] = []evidence.Term{{Name: "model", Value: word[1:]}}
		}
		return terms
	}
	for now, want := range map[string]string{"a1 b2": "[]", "a1 c3": "[]", "c2": "[]", "c3": "[the model (1 -> 3)]", "a2 b1": "[the model (1 -> 2) the model (2 -> 1)]"} {
		if got := fmt.Sprint(shifts(models("a1 b2"), models(now))); got != want {
			t.Errorf("%s: got %s, want %s", now, got, want)
		}
	}
}

func TestAReusedTrialCountsOnce(t *testing.T) {
	first, second := table("a 11", "b 10"), table("a 11", "c 00")
	for name, s := range map[string]*Source{"first": first, "second": second} {
		s.Label, s.stamps = name, map[evidence.Slot]stamp{}
		for _, row := range s.Table.Rows {
			s.stamps[row.Slot()] = stamp{run: map[bool]string{true: "first", false: name}[row.Arm == "a"]}
		}
	}
	d, err := NewRanking([]*Source{first, second}, ByArm, nil)
	testkit.Must(t, err)
	if len(d.Entries) != 3 || !strings.Contains(d.Markdown(), "The arm a of second is left out") {
		t.Error(d.Markdown())
	}
}

func TestTextStaysText(t *testing.T) {
	const hostile = "<script>|[a](b)\x1b[2J"
	s := table(hostile+" 11", "b 10")
	s.Table.Name, s.Table.Warnings = hostile+"\n# x", []string{"> " + hostile}
	trials, err := NewTrials(s, nil)
	testkit.Must(t, err)
	ranking, err := NewRanking([]*Source{s}, ByArm, nil)
	testkit.Must(t, err)
	economics, err := NewEconomics([]*Source{s}, compare.Options{}, time.Time{})
	testkit.Must(t, err)
	for _, d := range []Document{trials, ranking, economics} {
		for _, markup := range []string{"<script", ">|", "[a](", "\x1b", "\n# x", "- >"} {
			if strings.Contains(d.Markdown(), markup) {
				t.Errorf("%q is in\n%s", markup, d.Markdown())
			}
		}
	}
}

func TestABoundIsNotRoundedOntoTheMargin(t *testing.T) {
	v := Verdict{Metric: "passed", Verdict: compare.Inconclusive, Margin: 0.1, Pairs: 9, Delta: new(-0.003), Lower: new(-0.1003), Upper: new(0.09)}
	if got := v.String(); got != "inconclusive on passed, in 9 pairs: -0.3 points [-10.03, +9]" {
		t.Error(got)
	}
}
