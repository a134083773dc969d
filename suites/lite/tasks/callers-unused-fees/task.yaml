# Each of the three has a namesake that is used, while two others are used only under an alias.
prompt: >-
  Which of the functions that src/pricing/fees.ts exports are neither called nor used as a value anywhere in src?
  Being imported or re-exported is not in itself a use. End your reply with a line that holds only their names,
  separated by commas, in any order.
workspace: ../../fixture
tags: [callers]
checks:
  - name: answer
    run: |
      awk 'NF && !/^ *```[[:space:]]*$/ { last = $0 } END { print last }' "$ABLATE_ANSWER_FILE" |
        tr -cs 'A-Za-z0-9_/.' '[\n*]' | sed 's/^\.\///; s/\.$//; /^$/d; /^and$/d' | LC_ALL=C sort -u | paste -s -d ' ' - |
        awk -v want='oversizeFee returnFee signatureFee' '{ got = $0 } END { print "got: " got; exit got != want }'
solution: {answer: "oversizeFee, returnFee, signatureFee"}
