# Does MCP help an agent to learn a framework that no model has seen? It needs the caddy of apiruntime/ on the PATH.
name: bookshop-runtime
agent: claude-code
model: ${OXAGEN_EVAL_MODEL:-claude-haiku-4-5-20251001}
stack: runtime
goal: {metric: score, margin: 0.05}
limits: {turns: 120, time: 45m}
arms:
  mcp-off:
    env: {RESOURCE_MCP: "off"}
  mcp-on:
    env: {RESOURCE_MCP: "on"}
    mcp:
      resource: {command: ./caddy resource mcp, services: true}
