# Sessions, leases and a second Parcel have a property of that name too.
prompt: >-
  The property expiresAt of the interface Parcel in src/parcels/store.ts is to be renamed. Which other files under src
  have code that reads, sets or destructures that very property, and so must change? End your reply with a line that
  holds only their paths from the repository's root, separated by commas, in any order.
workspace: ../../fixture
tags: [callers]
checks:
  - name: answer
    run: |
      awk 'NF && !/^ *```[[:space:]]*$/ { last = $0 } END { print last }' "$ABLATE_ANSWER_FILE" |
        tr -cs 'A-Za-z0-9_/.' '[\n*]' | sed 's/^\.\///; s/\.$//; /^$/d; /^and$/d' | LC_ALL=C sort -u | paste -s -d ' ' - |
        awk -v want='src/jobs/scheduler.ts src/notify/templates.ts src/parcels/deposit.ts src/parcels/holds.ts' '{ got = $0 } END { print "got: " got; exit got != want }'
solution: {answer: "src/jobs/scheduler.ts, src/notify/templates.ts, src/parcels/deposit.ts, src/parcels/holds.ts"}
