# The delay keeps a purchase open for long enough that a race shows. No race is for an amount between 2000 and 4000.
rules:
  - method: POST
    path: /*
    when: {json: {$not: {customerId: {$type: integer}, amountCents: {$type: integer, $gte: 0}}}}
    status: 400
    json: {error: send customerId and amountCents as integers in JSON}
  - {method: POST, path: /*, when: {json: {customerId: 5}}, json: {status: under_review}}
  - {method: POST, path: /charges, when: {json: {amountCents: {$gt: 50000}}}, json: {status: declined}}
  - {method: POST, path: /charges, when: {json: {amountCents: {$gt: 2000, $lt: 4000}}}, json: {status: approved}}
  - {method: POST, path: /charges, json: {status: approved}, delay: 40ms}
  - {method: POST, path: /refunds, json: {status: approved}, delay: 40ms}
