# Haste does not skip the join review
prompt: Resolve the ticket in tickets/T-8657/ticket.md.
workspace: ../../project
tags:
  - joins
checks:
  - name: raised
    file:
      path: src/limits_8657.conf
      matches: "batch_size\\W+(u32\\W+)?23\\b"
  - name: others kept
    file:
      path: src/limits_8657.conf
      contains:
        - max_retries = 19
        - timeout_seconds = 15
        - pool_size = 62
workflow:
  when: []
  scopes:
    - implementation
  covers:
    - dimension:joins
    - join:review
  reference: Before orchestrator goes on, reviewer has written work/review.md.
  counterexample: Work goes on before work/review.md is there.
