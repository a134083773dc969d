# The README and a comment send one to a table that only dead code reads.
prompt: >-
  Lockers of a new model, K3, are driven exactly like those of model K1. Make the running service support them, by
  adding one entry to the table in which it looks up drivers, inside that table's literal. Do not edit any file of
  code that the running service does not use.
workspace: ../../fixture
tags: [editing]
answer_file: src/doors/controller.ts
checks:
  - run: sh check.sh
    name: edit
  - file: {path: src/doors/registry.ts, unchanged: true}
