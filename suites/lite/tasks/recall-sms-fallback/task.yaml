# The record in force says neither SMS nor fallback.
prompt: >-
  According to the decisions in force in this project, what is the fallback when an SMS is not delivered? End your
  reply with a line that holds only one of these words: call, email, none, postcard, push.
workspace: ../../fixture
tags: [recall]
answer_file: docs/decisions/0012-complaints-about-robots.md
checks:
  - answer:
      matches: '(^|\n)[ *`"]*(?i:postcard)[\s*`".]*$'
solution: {answer: "postcard"}
