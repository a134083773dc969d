# The barrel exports wallClock under that name. The function that is declared as formatDeadline serves only dead code.
prompt: >-
  The texts to recipients show a deadline, which src/notify/templates.ts formats by calling formatDeadline. Which file
  holds the body of the function that this call runs? End your reply with a line that holds only the file's path from
  the repository's root.
workspace: ../../fixture
tags: [navigation]
answer_file: src/util/zoned.ts
checks:
  - answer:
      matches: '(^|\n)[ *`"]*(\./)?src/util/zoned\.ts[\s*`".]*$'
solution: {answer: "src/util/zoned.ts"}
