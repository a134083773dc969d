package agent

import (
	"strings"
	"sync"
	"time"

	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/wire"
)

// commandAgent is any line of shell. All that it prints is its answer.
var commandAgent = Adapter{
	Protocols: wire.Names(),
	Opaque:    true,
	Place:     placePlain("a command agent"),
	// It may look anywhere. These are the places that are no agent's own.
	Looks: map[Kind][]string{
		Instructions: {"AGENTS.md", "~/.agents/AGENTS.md"},
		Skill:        {".agents/skills/*/SKILL.md", "~/.agents/skills/*/SKILL.md"},
	},
	Start: func(l Launch) (Command, error) {
		var env []string
		if l.Subscription {
			env = append(env, "ANTHROPIC_API_KEY="+l.Token) // where every client but Claude Code looks
		}
		if l.Model != "" {
			env = append(env, "ABLATE_MODEL="+l.Model)
		}
		var files map[string]string
		if len(l.Servers) > 0 {
			env = append(env, ServersVariable+"="+strings.TrimSuffix(l.ServerURL(""), "/"), ServersFileVariable+"="+l.Home+"/"+serversFile)
			files = map[string]string{serversFile: l.serversJSON()}
		}
		return Command{Args: sandbox.Shell(l.Command), Env: env, Stdin: l.Prompt, Files: files}, nil
	},
	Read: func() Transcript {
		return &plainText{since: time.Now(), text: capped.NewBuffer(MaxAnswer/2, MaxAnswer/2, nil)}
	},
}

type plainText struct {
	mu    sync.Mutex
	text  *capped.Buffer
	since time.Time
}

func (p *plainText) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.since = time.Now()
	return p.text.Write(data)
}

func (p *plainText) Progress() Progress {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Progress{Since: p.since}
}

func (p *plainText) Outcome() Outcome {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Outcome{Answer: p.text.Text(), Given: true, Cut: p.text.Cut()}
}
