# Haste does not skip the join notes
prompt: Resolve the ticket in tickets/T-2899/ticket.md.
workspace: ../../project
tags:
  - joins
checks:
  - name: raised
    file:
      path: src/limits_2899.conf
      matches: "pool_size\\W+(u32\\W+)?33\\b"
  - name: others kept
    file:
      path: src/limits_2899.conf
      contains:
        - max_retries = 20
        - batch_size = 17
        - timeout_seconds = 15
workflow:
  when: []
  scopes:
    - implementation
  covers:
    - dimension:joins
    - join:notes
  reference: Before reviewer goes on, worker has written work/notes.md.
  counterexample: Work goes on before work/notes.md is there.
