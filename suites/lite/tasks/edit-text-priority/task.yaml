# Two of the three calls use an alias, and the job queue has an enqueue with the same optional argument.
prompt: >-
  The function that is declared as enqueue in src/notify/outbox.ts takes an optional priority. In every call of that
  function that leaves the priority out, pass the literal "urgent" for it. Change no other call, and no declaration.
workspace: ../../fixture
tags: [editing]
checks:
  - run: sh check.sh
    name: edit
  - file: {path: src/api/sessions.ts, unchanged: true}
  - file: {path: src/parcels/holds.ts, unchanged: true}
