# The barrel exports pick as sizeFor. The function that is declared under that name has the same bug, and is dead.
prompt: >-
  In the running service, a parcel that weighs exactly as much as a door size's limit is given the next size up, or
  refused. It should fit. Fix that by changing one comparison operator. Do not edit any file of code that the running
  service does not use.
workspace: ../../fixture
tags: [editing]
answer_file: src/doors/pool.ts
checks:
  - run: sh check.sh
    name: edit
  - file: {path: src/parcels/sizing.ts, unchanged: true}
