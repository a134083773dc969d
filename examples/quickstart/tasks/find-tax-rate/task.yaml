prompt: Which file sets the tax rate that orders really pay? Reply with the path only.
workspace: ../../shop
tags: [navigation]
answer_file: config/shop.conf
checks:
  - answer: {equals: config/shop.conf}
solution: {answer: config/shop.conf}
