# Codes have a normalize of their own, and one file calls both.
prompt: >-
  Rename the function that is declared as normalize in src/util/phone.ts to toInternational, and update every
  reference to it, so that the project still compiles. Keep the aliases that exist and add none. Do not rename
  anything else.
workspace: ../../fixture
tags: [editing]
answer_file: src/util/phone.ts
checks:
  - run: sh check.sh
    name: edit
  - file: {path: src/codes, unchanged: true}
  - file: {path: src/api/pickups.ts, unchanged: true}
