# The scripted model takes the first rule that fits a conversation, and replies with its next step.
# This script searches less when it has read the guide. That is made up, to show what a result looks like.
rules:
  - when: {contains: [Which file sets the tax rate, Working in the shop]}
    steps:
      - call: {tool: Read, input: {file_path: config/shop.conf}}
      - say: "`config/shop.conf`"
  - when: {contains: Which file sets the tax rate}
    steps:
      - call: {tool: Grep, input: {pattern: TAX_PERCENT}}
      - call: {tool: Read, input: {file_path: bin/total}}
      - say: config/shop.conf

  - when: {contains: [Raise the tax, Working in the shop]}
    steps:
      - &raise
        call: {tool: Edit, input: {file_path: config/shop.conf, old_string: TAX_PERCENT=20, new_string: TAX_PERCENT=25}}
      - call: {tool: Bash, input: {command: sh bin/total 1000}}
      - say: The tax is now 25 percent.
  - when: {contains: Raise the tax}
    steps:
      - call: {tool: Grep, input: {pattern: TAX_PERCENT}}
      - call: {tool: Read, input: {file_path: bin/total}}
      - *raise
      - call: {tool: Bash, input: {command: sh bin/total 1000}}
      - say: The tax is now 25 percent.

  - when: {contains: [Make shipping free, Working in the shop]}
    steps:
      - call: {tool: Read, input: {file_path: config/shop.conf}}
      - &ship
        call: {tool: Edit, input: {file_path: config/shop.conf, old_string: FROM=5000, new_string: FROM=3000}}
      - say: Shipping is free from 3000 cents.
  - when: {contains: Make shipping free}
    steps:
      - call: {tool: Grep, input: {pattern: SHIPPING}}
      - call: {tool: Read, input: {file_path: bin/total}}
      - *ship
      - say: Shipping is free from 3000 cents.

  - when: {contains: [Add a coupon, Working in the shop]}
    steps:
      - &coupon
        call: {tool: Bash, input: {command: echo SPRING 30 >>config/coupons.txt}}
      - say: SPRING takes 30 percent off.
  - when: {contains: Add a coupon}
    steps:
      - call: {tool: Bash, input: {command: ls -R}}
      - call: {tool: Read, input: {file_path: config/coupons.txt}}
      - *coupon
      - say: SPRING takes 30 percent off.
