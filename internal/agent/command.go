package agent

import (
	"sync"

	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/sandbox"
)

// commandAgent is any line of shell. All that it prints is its answer.
var commandAgent = Adapter{
	Protocols: bothProtocols,
	Opaque:    true,
	Start: func(l Launch) (args, env []string) {
		if l.Subscription {
			env = append(env, "ANTHROPIC_API_KEY="+l.Token) // where every client but Claude Code looks
		}
		if l.Model != "" {
			env = append(env, "ABLATE_MODEL="+l.Model)
		}
		return sandbox.Shell(l.Command), env
	},
	Read: func() Transcript { return &plainText{text: capped.NewBuffer(MaxAnswer/2, MaxAnswer/2, nil)} },
}

type plainText struct {
	mu   sync.Mutex
	text *capped.Buffer
}

func (p *plainText) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.text.Write(data)
}

// Progress cannot tell work from a stall, so only the time limit ends this agent.
func (p *plainText) Progress() Progress { return Progress{Working: true} }

func (p *plainText) Outcome() Outcome {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Outcome{Answer: p.text.Text(), Given: true, Cut: p.text.Cut()}
}
