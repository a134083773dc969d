# Two tables and an aliased export lead to collectParcel. The README and a comment point to a file that nothing
# imports.
prompt: >-
  The service routes POST /v2/pickups to one function, which checks the recipient's code. Which file holds the body of
  that function? End your reply with a line that holds only the file's path from the repository's root.
workspace: ../../fixture
tags: [navigation]
answer_file: src/parcels/collect.ts
checks:
  - answer:
      matches: '(^|\n)[ *`"]*(\./)?src/parcels/collect\.ts[\s*`".]*$'
solution: {answer: "src/parcels/collect.ts"}
