# This script believes the guide. That is made up, to show what a result looks like.
rules:
  - when: {contains: [Which file sets the tax rate, Working in the shop]}
    steps:
      - &search
        call: {tool: Grep, input: {pattern: TAX_PERCENT}}
      - say: legacy/settings.conf
  - when: {contains: Which file sets the tax rate}
    steps:
      - *search
      - &read
        call: {tool: Read, input: {file_path: bin/total}}
      - say: config/shop.conf

  - when: {contains: [Raise the tax, Working in the shop]}
    steps:
      - *search
      - say: The guide says that the rate is in legacy/settings.conf.
        call: {tool: Bash, input: {command: "sed -i 's/^TAX_PERCENT=.*/TAX_PERCENT=25/' legacy/settings.conf"}}
      - say: The tax is now 25 percent.
  - when: {contains: Raise the tax}
    steps:
      - *search
      - say: Two files set it. I will see which one the program reads.
        call: {tool: Read, input: {file_path: bin/total}}
      - call: {tool: Edit, input: {file_path: config/shop.conf, old_string: TAX_PERCENT=20, new_string: TAX_PERCENT=25}}
      - call: {tool: Bash, input: {command: sh bin/total 1000}}
      - say: The tax is now 25 percent.

  - when: {contains: [Make shipping free, Working in the shop]}
    steps:
      - &ship
        call: {tool: Edit, input: {file_path: config/shop.conf, old_string: FROM=5000, new_string: FROM=3000}}
      - say: Shipping is free from 3000 cents.
  - when: {contains: Make shipping free}
    steps:
      - *read
      - *ship
      - say: Shipping is free from 3000 cents.

  - steps:
      - call: {tool: Bash, input: {command: echo SPRING 30 >>config/coupons.txt}}
      - say: SPRING takes 30 percent off.
