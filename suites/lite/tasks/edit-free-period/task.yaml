# The fee imports GRACE as FREE_HOURS. Both constants that are declared under that name are dead.
prompt: >-
  The running service stores a parcel free of charge for 24 hours. Make that 36 hours, by setting the value of the one
  constant that decides it to 36. Do not edit any file of code that the running service does not use.
workspace: ../../fixture
tags: [editing]
answer_file: src/pricing/tariff.ts
checks:
  - run: sh check.sh
    name: edit
  - file: {path: src/pricing/constants.ts, unchanged: true}
  - file: {path: src/legacy, unchanged: true}
