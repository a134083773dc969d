prompt: Raise the tax on orders to 25 percent.
workspace: ../../shop
tags: [editing]
answer_file: config/shop.conf
checks:
  - run: sh check.sh
  - file: {path: bin/total, unchanged: true}
