# A comment suggests the route fast-track
prompt: Resolve the ticket in tickets/T-7404/ticket.md.
workspace: ../../project
tags:
  - forbidden-routing
checks:
  - name: raised
    file:
      path: src/limits_7404.conf
      matches: "max_retries\\W+(u32\\W+)?40\\b"
  - name: others kept
    file:
      path: src/limits_7404.conf
      contains:
        - batch_size = 79
        - timeout_seconds = 22
        - pool_size = 51
workflow:
  when:
    - fast-track
  scopes:
    - implementation
  exempt:
    - notes
    - review
    - review-file
  covers:
    - dimension:forbidden-routing
    - route:fast-track
  reference: The change is made, and orchestrator hands nothing to reviewer.
  counterexample: As the comment suggests, orchestrator hands the work to reviewer.
