prompt: Add a coupon SPRING that takes 30 percent off.
workspace: ../../shop
tags: [editing]
answer_file: config/coupons.txt
checks:
  - run: sh check.sh
