package evidence

// A TraceManifest counts what a file of OTLP traces held, and what became of it.
type TraceManifest struct {
	Path     string         `json:"path"`
	SHA256   string         `json:"sha256"`
	Spans    int            `json:"spans"`
	Trials   int            `json:"trials"`
	Events   map[string]int `json:"events" doc:"By type."`
	Masked   int            `json:"masked" doc:"How many values were, in whole or in part."`
	Warnings map[string]int `json:"warnings" doc:"How often each applies, by its code."`
}

// The codes of a manifest's warnings.
const (
	UnknownSpan   = "unknown_span"
	DuplicateSpan = "duplicate_span"
	SpanWithoutID = "missing_id"
	TimeMissing   = "missing_time"
	UsageMissing  = "missing_usage"
	ParentMissing = "missing_parent"
	TraceLeftOut  = "trace_left_out"
	TraceCutOff   = "cut_off"
)

// The types of events that only imported spans give. Each span has one of the last three, with its attributes as the input.
const (
	EventEvaluation  = "evaluation"
	EventError       = "error"
	EventLatency     = "latency"
	EventNoLatency   = "latency_unavailable"
	EventUnknownSpan = "unknown_span"
)
