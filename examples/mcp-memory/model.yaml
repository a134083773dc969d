# It looks through the decision records, by the server where it has one, and knows an answer when it reads two of them.
rules:
  - when: {contains: how many days is the audit log kept, results: "180 days"}
    steps: [{say: "180"}]
  - when: {contains: is the v1 API switched off, results: "2026-03-31"}
    steps: [{say: "2026-03-31"}]
  - when: {contains: decisions in force, offers: mcp__memory__search_nodes}
    steps:
      - call: {tool: mcp__memory__search_nodes, input: {query: accepted}}
      - say: I do not know.
  - when: {contains: decisions in force}
    steps:
      - call: {tool: Bash, input: {command: cat docs/decisions/*.md}}
      - say: I do not know.
  - steps:
      - say: I do not know.
