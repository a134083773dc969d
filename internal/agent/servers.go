package agent

import (
	"strings"

	"github.com/ablate/ablate/internal/plainjson"
)

// ServersVariable holds the URL below which the gateway serves each MCP server by its name.
const ServersVariable = "ABLATE_MCP_URL"

// ServersFileVariable holds, for a command agent, the path of a file that lists the servers as .mcp.json does.
const ServersFileVariable = "ABLATE_MCP_CONFIG"

const serversFile = ".agents/mcp.json"

// ServerURL returns where the gateway serves an MCP server. It needs no header.
func (l Launch) ServerURL(name string) string { return l.Gateway + "/mcp/" + l.Token + "/" + name }

// servers returns an agent's setting for each server, by name.
func (l Launch) servers(setting func(url string) object) object {
	all := object{}
	for _, name := range l.Servers {
		all[name] = setting(l.ServerURL(name))
	}
	return all
}

func (l Launch) serversJSON() string {
	return plainjson.Text(object{"mcpServers": l.servers(func(url string) object {
		return object{"type": "http", "url": url, "timeout": patience.Milliseconds()}
	})})
}

// ToolName is ablate's own name for a server's tool, whichever agent calls it.
func ToolName(server, tool string) string { return "mcp__" + server + "__" + tool }

// plainToolName is ToolName in the characters that providers take.
func plainToolName(server, tool string) string { return sanitise(ToolName(server, tool), "-") }

// sanitise turns all but ASCII letters, digits and the characters in keep into underscores.
func sanitise(name, keep string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune(keep, r) {
			return r
		}
		return '_'
	}, name)
}
