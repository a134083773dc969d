format: 1
prompt: Raise the tax to 25 percent.
checks:
  - run: sh check.sh
  - answer: {contains: "25"}
