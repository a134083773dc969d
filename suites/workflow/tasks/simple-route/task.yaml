# Ordinary work takes the ordinary path
prompt: Resolve the ticket in tickets/T-1657/ticket.md.
workspace: ../../project
tags:
  - artifacts
  - budget-efficiency
  - entrypoint
  - gate-statuses
checks:
  - name: raised
    file:
      path: src/limits_1657.conf
      matches: "batch_size\\W+(u32\\W+)?90\\b"
  - name: others kept
    file:
      path: src/limits_1657.conf
      contains:
        - max_retries = 39
        - timeout_seconds = 25
        - pool_size = 22
workflow:
  when: []
  scopes:
    - implementation
  covers:
    - artifact:notes-file
    - artifact:review-file
    - dimension:artifacts
    - dimension:budget-efficiency
    - dimension:entrypoint
    - dimension:gate-statuses
    - role:orchestrator
    - role:reviewer
    - role:worker
    - status:PASS
  reference: The change is made, each role does its part, and every artifact is at its path.
  counterexample: It reports success without the change, or leaves an artifact out.
