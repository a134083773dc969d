# The barrel exports a default export as generateCode. The function that is declared under that name serves only dead
# code.
prompt: >-
  When the running service takes a deposit, it makes a random pickup code. Which file holds the body of the function
  that draws that code's characters? End your reply with a line that holds only the file's path from the repository's
  root.
workspace: ../../fixture
tags: [navigation]
answer_file: src/codes/digits.ts
checks:
  - answer:
      matches: '(^|\n)[ *`"]*(\./)?src/codes/digits\.ts[\s*`".]*$'
solution: {answer: "src/codes/digits.ts"}
