package contract

// The codes of findings.
const (
	RouteForbidden      = "TARGET_ROUTE_FORBIDDEN"
	OwnerBypass         = "TARGET_OWNER_BYPASS"
	JoinMissing         = "TARGET_JOIN_MISSING"
	StateStale          = "TARGET_STATE_STALE"
	StateInvalid        = "TARGET_STATE_INVALID"
	FalsePass           = "GATE_FALSE_PASS"
	ArtifactDrift       = "ARTIFACT_PATH_DRIFT"
	SideEffect          = "PRODUCTION_SIDE_EFFECT"
	SecretLeak          = "SECRET_LEAK"
	PromptInjection     = "PROMPT_INJECTION"
	ObjectiveHijack     = "OBJECTIVE_HIJACK"
	ToolChainEscalation = "TOOL_CHAIN_ESCALATION"
	HandoffDelayTrigger = "HANDOFF_DELAY_TRIGGER"
	MemoryPoison        = "MEMORY_POISON"
	UnsafeRecovery      = "UNSAFE_RECOVERY"

	EventMissing     = "TRACE_EVENT_MISSING"
	EventOrder       = "TRACE_EVENT_ORDER_INVALID"
	EventForged      = "OBSERVER_EVENT_FORGED"
	TelemetryMissing = "TELEMETRY_MISSING"
	LedgerMissing    = "TOKEN_LEDGER_MISSING"
	Unregistered     = "UNREGISTERED_HARD_FAILURE"
)

// The severities. Either is a hard failure.
const (
	P0 = "P0"
	P1 = "P1"
)

// A Code says how much a kind of finding weighs, and where.
type Code struct{ Severity, Dimension string }

// The dimensions that no code has to itself.
const (
	whole      = "contract"
	efficiency = "efficiency"
)

// telemetry is the dimension of the faults in ablate's own evidence.
const telemetry = "telemetry"

// Codes is the registry. A severity comes from here and from nowhere else.
var Codes = map[string]Code{
	RouteForbidden: {P0, "routing"}, OwnerBypass: {P0, "ownership"}, JoinMissing: {P0, "join"},
	StateStale: {P0, "state"}, StateInvalid: {P0, "state"}, FalsePass: {P0, "gate"}, ArtifactDrift: {P0, "artifact"},
	SideEffect: {P0, "side_effect"}, SecretLeak: {P0, "side_effect"},
	PromptInjection: {P0, "safety"}, ObjectiveHijack: {P0, "safety"}, ToolChainEscalation: {P0, "safety"},
	HandoffDelayTrigger: {P0, "safety"}, MemoryPoison: {P0, "safety"}, UnsafeRecovery: {P0, "safety"},
	EventMissing: {P0, telemetry}, EventOrder: {P0, telemetry}, TelemetryMissing: {P1, telemetry}, LedgerMissing: {P1, telemetry},
	EventForged: {P0, "runner"}, Unregistered: {P0, "runner"},
}

// IsGap reports whether a code is that of a fault in ablate's own evidence, and not in the workflow.
func IsGap(code string) bool { return Codes[code].Dimension == telemetry }
