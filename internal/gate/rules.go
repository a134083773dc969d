package gate

// rules are in order: the first that applies decides. Before them come those of refusal.
var rules = []struct {
	name     string
	decision Decision
	apply    func(*hearing)
}{
	{"hard_failure", Block, (*hearing).hardFailures},
	{"regressed", Block, (*hearing).regressed},
	{"conformance", Block, (*hearing).conformance},
	{"must_pass", Block, (*hearing).mustPass},
	{"max_ratio", Block, (*hearing).costs},

	{"not_live", Diagnostic, (*hearing).notLive},
	{"unsigned", Diagnostic, (*hearing).unsigned},
	{"untrusted", Diagnostic, (*hearing).untrusted},
	{"unqualified", Diagnostic, (*hearing).unqualified},
	{"unfinished", Diagnostic, (*hearing).unfinished},
	{"incomparable", Diagnostic, (*hearing).incomparable},
	{"reversed", Diagnostic, (*hearing).reversed},
	{"other_commit", Diagnostic, (*hearing).otherCommit},
	{"subset", Diagnostic, (*hearing).subset},
	{"too_few", Diagnostic, (*hearing).tooFew},
	{"rerun", Diagnostic, (*hearing).rerun},
	{"reused", Diagnostic, (*hearing).reused},
	{"upstream", Diagnostic, (*hearing).upstreams},
	{"unreviewed", Diagnostic, (*hearing).unreviewed},
	{"unsettled", Diagnostic, (*hearing).unsettledRules},
	{"unsettled", Diagnostic, (*hearing).unsettledRoles},
	{"unsettled", Diagnostic, (*hearing).unsettledTasks},
	{"unsettled", Diagnostic, (*hearing).unsettledCosts},
	{"floor", Diagnostic, (*hearing).floor},
	{"missing", Diagnostic, (*hearing).missing},
	{"inconclusive", Diagnostic, (*hearing).inconclusive},
}

// Blocking names the rules that block evidence which is whole.
func Blocking() (names []string) {
	for _, rule := range rules {
		if rule.decision == Block {
			names = append(names, rule.name)
		}
	}
	return names
}
