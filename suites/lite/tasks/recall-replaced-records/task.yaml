# Two are replaced in prose alone, two others only in part, and the record that claims to supersede 0009 was rejected.
prompt: >-
  Which of this project's accepted decision records have since been wholly replaced or withdrawn, so that no part of
  them is in force? End your reply with a line that holds only their numbers, separated by commas, in any order.
workspace: ../../fixture
tags: [recall]
checks:
  - name: answer
    run: |
      awk 'NF && !/^ *```[[:space:]]*$/ { last = $0 } END { print last }' "$ABLATE_ANSWER_FILE" |
        tr -cs 'A-Za-z0-9_/.' '[\n*]' | sed 's/^\.\///; s/\.$//; /^$/d; /^and$/d; s/^0*//' | LC_ALL=C sort -u | paste -s -d ' ' - |
        awk -v want='2 3 6 7' '{ got = $0 } END { print "got: " got; exit got != want }'
solution: {answer: "0002, 0003, 0006, 0007"}
