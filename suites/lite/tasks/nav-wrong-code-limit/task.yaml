# The last spread in the profile wins. The README says 5, the unused production.ts 3, and the spread before it 8.
prompt: >-
  The service is started with start("production"), from src/main.ts. How many wrong codes then lock a door? End your
  reply with a line that holds only the number, in digits.
workspace: ../../fixture
tags: [navigation]
answer_file: src/config/sites.ts
checks:
  - answer:
      matches: '(^|\n)[ *`"]*4[\s*`".]*$'
solution: {answer: "4"}
