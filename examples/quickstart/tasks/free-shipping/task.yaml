prompt: Make shipping free for orders of 3000 cents or more.
workspace: ../../shop
tags: [editing]
answer_file: config/shop.conf
checks:
  - run: sh check.sh
