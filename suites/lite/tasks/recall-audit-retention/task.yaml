# The record in force calls the log by its other name. Those that say retention are replaced or rejected.
prompt: >-
  According to the decisions in force in this project, for how many days is the audit log kept? End your reply with a
  line that holds only the number, in digits.
workspace: ../../fixture
tags: [recall]
answer_file: docs/decisions/0009-disputed-pickups.md
checks:
  - answer:
      matches: '(^|\n)[ *`"]*180( days)?[\s*`".]*$'
solution: {answer: "180"}
