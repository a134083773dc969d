# The record in force does not say firmware, and the latest one that does is only proposed.
prompt: >-
  According to the decisions in force in this project, which team must approve a firmware rollout? End your reply with
  a line that holds only the team's name, as one word.
workspace: ../../fixture
tags: [recall]
answer_file: docs/decisions/0010-reorganisation.md
checks:
  - answer:
      matches: '(^|\n)[ *`"]*(?i:(the )?field( team)?)[\s*`".]*$'
solution: {answer: "Field"}
