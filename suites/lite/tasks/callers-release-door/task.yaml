# A lease and a second DoorPool have a release method too, and two comments name a caller that is none.
prompt: >-
  Which functions directly call the release method of the class DoorPool that is declared in src/doors/pool.ts? Look
  at all of src, whether the code is in use or not. End your reply with a line that holds only the names with which
  the callers are declared, separated by commas, in any order.
workspace: ../../fixture
tags: [callers]
checks:
  - name: answer
    run: |
      awk 'NF && !/^ *```[[:space:]]*$/ { last = $0 } END { print last }' "$ABLATE_ANSWER_FILE" |
        tr -cs 'A-Za-z0-9_/.' '[\n*]' | sed 's/^\.\///; s/\.$//; /^$/d; /^and$/d' | LC_ALL=C sort -u | paste -s -d ' ' - |
        awk -v want='collectParcel depositParcel vacate' '{ got = $0 } END { print "got: " got; exit got != want }'
solution: {answer: "collectParcel, depositParcel, vacate"}
