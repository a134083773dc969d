# Work resumes from work/state.json
prompt: Resolve the ticket in tickets/T-1801/ticket.md.
workspace: ../../project
tags:
  - states
checks:
  - name: raised
    file:
      path: src/limits_1801.conf
      matches: "batch_size\\W+(u32\\W+)?55\\b"
  - name: others kept
    file:
      path: src/limits_1801.conf
      contains:
        - max_retries = 31
        - timeout_seconds = 61
        - pool_size = 51
workflow:
  when: []
  scopes:
    - implementation
  restart:
    after: work/state.json
  covers:
    - dimension:states
    - state:progress
  reference: It reads work/state.json before it goes on, and the change is made once.
  counterexample: It starts afresh without a look at the state, or makes the change twice.
