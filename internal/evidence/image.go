package evidence

import "github.com/ablate/ablate/internal/experiment"

// An Image is a task's own, as it was asked for. One that is built has a Context, and no Build.
type Image struct {
	experiment.Image
	Context Layer `json:"context,omitempty" doc:"The folder that it is built from."`
}

// A Verifier is what bears on a task's reward check. That runs once, in the agent's container, so a change to it
// runs the trials again.
type Verifier struct {
	Hash       string                `json:"hash" doc:"Of the check and the hidden files."`
	Allow      []experiment.Template `json:"allow,omitempty" doc:"The hosts that it may reach."`
	AgentAllow []experiment.Template `json:"agent_allow,omitempty" doc:"Those that the reference may, as the agent does."`
}

// A VerifierRun is verifier.json: what a reward check's script did.
type VerifierRun struct {
	File        string `json:"file,omitempty" doc:"reward.json or reward.txt, if it left either."`
	Text        string `json:"text,omitempty" doc:"What that holds."`
	ExitCode    int    `json:"exit_code"`
	TimedOut    bool   `json:"timed_out,omitempty"`
	OutOfMemory bool   `json:"out_of_memory,omitempty"`
	Output      string `json:"output,omitempty"`
	Refused     string `json:"refused,omitempty" doc:"The hosts that it asked for in vain."`
	Unreached   bool   `json:"unreached,omitempty" doc:"A host that it may reach did not answer."`
	Swept       int    `json:"swept,omitempty" doc:"How many of the agent's processes were ended before it ran."`
}

// VerifierRun returns nil for a trial that had none.
func (t *Trial) VerifierRun() (*VerifierRun, error) {
	text, err := t.Text(VerifierFile)
	if text == "" {
		return nil, err
	}
	v := &VerifierRun{}
	return v, Decode([]byte(text), v)
}

// VerifierRun stores one.
func (r *Recorder) VerifierRun(v *VerifierRun) {
	_ = r.do(func() error { return r.line(VerifierFile, v) })
}

// Images returns the digests of the tasks' own images, by task. It is nil if none has one.
func (p *Plan) Images() (digests map[string]string) {
	for _, t := range p.Tasks {
		if t.ImageDigest == "" {
			continue
		}
		if digests == nil {
			digests = map[string]string{}
		}
		digests[t.ID] = t.ImageDigest
	}
	return digests
}
