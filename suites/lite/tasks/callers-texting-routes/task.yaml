# Three of them get there through the table of listeners. Comments deny one, and claim two that do not.
prompt: >-
  Which of the running service's HTTP routes can cause a call of the function that is declared as enqueue in
  src/notify/outbox.ts, directly or not, before the request is answered? What the scheduler does later does not count.
  End your reply with a line that holds only the routes' paths without their method, each as /VERSION/NAME, separated
  by commas, in any order.
workspace: ../../fixture
tags: [callers]
checks:
  - name: answer
    run: |
      awk 'NF && !/^ *```[[:space:]]*$/ { last = $0 } END { print last }' "$ABLATE_ANSWER_FILE" |
        tr -cs 'A-Za-z0-9_/.' '[\n*]' | sed 's/^\.\///; s/\.$//; /^$/d; /^and$/d; /^POST$/d' | LC_ALL=C sort -u | paste -s -d ' ' - |
        awk -v want='/v1/drop /v2/codes /v2/deposits /v2/pickups' '{ got = $0 } END { print "got: " got; exit got != want }'
solution: {answer: "/v1/drop, /v2/codes, /v2/deposits, /v2/pickups"}
