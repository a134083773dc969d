# Build an HTTP API over PostgreSQL from a written contract. Add your context as an arm.
name: bookshop
agent: claude-code
model: ${OXAGEN_EVAL_MODEL:-claude-haiku-4-5-20251001}
stack: go
goal: {metric: score, margin: 0.05}
limits: {turns: 120, time: 45m}
arms:
  baseline: {}
