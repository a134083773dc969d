# It is called through two aliases and a namespace. Two other functions have its name.
prompt: >-
  Which functions directly call the function that is declared as roundCents in src/util/money.ts, under any name? Look
  at all of src, whether the code is in use or not. End your reply with a line that holds only the names with which
  the callers are declared, separated by commas, in any order.
workspace: ../../fixture
tags: [callers]
checks:
  - name: answer
    run: |
      awk 'NF && !/^ *```[[:space:]]*$/ { last = $0 } END { print last }' "$ABLATE_ANSWER_FILE" |
        tr -cs 'A-Za-z0-9_/.' '[\n*]' | sed 's/^\.\///; s/\.$//; /^$/d; /^and$/d' | LC_ALL=C sort -u | paste -s -d ' ' - |
        awk -v want='acceptDrop addTax extensionFee storageFee' '{ got = $0 } END { print "got: " got; exit got != want }'
solution: {answer: "acceptDrop, addTax, extensionFee, storageFee"}
