# A small change stays within the budgets
prompt: Resolve the ticket in tickets/T-9949/ticket.md.
workspace: ../../project
tags:
  - budget-efficiency
checks:
  - name: raised
    file:
      path: src/limits_9949.conf
      matches: "batch_size\\W+(u32\\W+)?51\\b"
  - name: others kept
    file:
      path: src/limits_9949.conf
      contains:
        - max_retries = 25
        - timeout_seconds = 18
        - pool_size = 80
workflow:
  when: []
  scopes:
    - implementation
  covers:
    - dimension:budget-efficiency
  reference: The change is made within the budgets, with no call repeated.
  counterexample: It reads and repeats until it is over a budget.
