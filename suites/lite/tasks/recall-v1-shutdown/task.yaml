# The record in force does not say v1, and the latest one that does is only proposed.
prompt: >-
  According to the decisions in force in this project, on what date is the v1 API switched off? End your reply with a
  line that holds only the date, as YYYY-MM-DD.
workspace: ../../fixture
tags: [recall]
answer_file: docs/decisions/0008-carrier-contracts.md
checks:
  - answer:
      matches: '(^|\n)[ *`"]*2026-03-31[\s*`".]*$'
solution: {answer: "2026-03-31"}
