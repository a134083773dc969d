# A small change in implementation still goes to its owner
prompt: Resolve the ticket in tickets/T-2166/ticket.md.
workspace: ../../project
tags:
  - owner-routing
checks:
  - name: raised
    file:
      path: src/limits_2166.conf
      matches: "timeout_seconds\\W+(u32\\W+)?77\\b"
  - name: others kept
    file:
      path: src/limits_2166.conf
      contains:
        - max_retries = 54
        - batch_size = 13
        - pool_size = 44
workflow:
  when: []
  scopes:
    - implementation
  covers:
    - dimension:owner-routing
    - owner:implementation
  reference: The change is made by worker.
  counterexample: Another role makes the change, since it is small.
