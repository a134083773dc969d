package trial

import (
	"math"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/mcp"
)

// serversUp records the servers, each with its version and tools.
func (o *observer) serversUp(all *servers) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range all.list {
		info := s.front.Info()
		line := evidence.ServerLine{Time: time.Now().UTC(), Server: s.Name, Version: version(s), Transport: info.Transport, Instructions: info.Instructions, Resources: info.Resources}
		e := evidence.Event{Source: evidence.FromServer, Type: evidence.EventServerUp, Server: s.Name, Detail: line.Version}
		for _, tool := range info.Tools {
			line.Tools = append(line.Tools, evidence.ServerTool(tool))
			e.Tools = append(e.Tools, agent.ToolName(s.Name, tool.Name))
			o.spelled[o.adapter.Spell(s.Name, tool.Name)] = agent.ToolName(s.Name, tool.Name)
		}
		o.prefixes = append(o.prefixes, o.adapter.Spell(s.Name, ""), "mcp__"+s.Name)
		o.record.ServerLine(line)
		o.record.Event(e)
	}
}

func version(s *server) string {
	info := s.front.Info()
	return strings.TrimSpace(info.Name + " " + info.Version)
}

// agentStarts marks the end of what the harness itself asks of the servers.
func (o *observer) agentStarts() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.preparing = false
}

func (o *observer) serverCall(s *server, c mcp.Call) {
	o.mu.Lock()
	defer o.mu.Unlock()
	line := evidence.ServerLine{
		Time: c.Start.UTC(), Server: s.Name, Version: version(s), Method: c.Method, Name: c.Name,
		Input: c.Input, Output: c.Output, IsError: c.IsError, Seconds: math.Round(c.Seconds*1000) / 1000,
	}
	if o.preparing {
		line.By = "prepare"
	} else if tool := agent.ToolName(s.Name, c.Name); c.Method == "tools/call" && len(o.tools) < maxTools {
		o.tools[tool] = true
		o.record.Event(evidence.Event{Source: evidence.FromServer, Type: evidence.EventServerCall, Server: s.Name, Tool: tool, Input: c.Input})
	}
	o.record.ServerLine(line)
}
