# A server that is still at v2 fails every step: where it would pass one's first request, another follows.
# Outside the first group both headers are sent, so that each change is judged alone.
values:
  - &stock SELECT stock FROM book WHERE id > 100 ORDER BY id
  - &refund {use: cleo, request: POST /purchases/901/refund, status: 200}
  - &fifteen {request: /books, status: 200, json: {items: {$length: 15}}}
  - &march /reports/sales?from=2021-03-01&to=2021-03-31

defaults: {database: db}

templates:
  ada: {request: {headers: {X-Customer-Id: 1, Customer-Id: 1}}}
  cleo: {request: {headers: {X-Customer-Id: 3, Customer-Id: 3}}}
  esme: {request: {headers: {X-Customer-Id: 5, Customer-Id: 5}}}
  # Cleo has 901 to 904, of which 904 is refunded. Esme has 905.
  shelf:
    given: |
      DELETE FROM purchase_line WHERE purchase_id > 9;
      DELETE FROM purchase WHERE id > 9;
      DELETE FROM book WHERE id > 100;
      INSERT INTO book VALUES
        (101, 1, 'Paper Moons', 1200, 5, true, '2020-02-02'),
        (102, 2, 'Low Water', 350, 0, true, '2020-02-02'),
        (103, 2, 'Half Written', 900, 5, false, '2020-02-02');
      INSERT INTO purchase (id, customer_id, created_at, total_cents, refunded_at) VALUES
        (901, 3, '2021-03-01 10:00:00Z', 2900, NULL),
        (902, 3, '2021-03-02 10:00:00Z', 3300, NULL),
        (903, 3, '2021-03-03 10:00:00Z', 1800, NULL),
        (904, 3, '2021-03-04 10:00:00Z', 4000, '2021-06-01 08:30:00Z'),
        (905, 5, '2021-04-05 10:00:00Z', 1000, NULL);
      INSERT INTO purchase_line VALUES
        (901, 901, 101, 2, 1000), (902, 901, 102, 3, 300),
        (903, 902, 101, 1, 1100), (904, 902, 101, 2, 1100),
        (905, 903, 103, 2, 900),
        (906, 904, 101, 4, 1000),
        (907, 905, 101, 1, 1000)
  no trace: {unchanged: [SELECT * FROM book, SELECT * FROM purchase, SELECT * FROM purchase_line]}
  refused: {use: no trace, calls: {payments: []}}

steps:
  - name: pages
    status: 200
    steps:
      - {name: a short last page, request: "/books?pageSize=4", json: {pages: 5}}
      - {name: a full last page, request: "/books?pageSize=6", json: {pages: 3}}
      - {name: one item over, request: "/books?pageSize=17", json: {pages: 2}}
      - {name: exactly one, request: "/books?pageSize=18", json: {pages: 1}}
      - {name: less than one, request: "/books?pageSize=50", json: {pages: 1}}
      - {name: on the last page, request: "/books?pageSize=4&page=5", json: {pages: 5}}
      - {name: beyond the last page, request: "/books?pageSize=4&page=9", json: {pages: 5, items: []}}
      - {name: with a filter, request: "/books?title=salt&pageSize=2", json: {pages: 2}}
      - {name: no books, request: "/books?title=zzz", json: {pages: 0}}
      - {name: authors, request: /authors, json: {pages: 1}}
      - {name: authors in threes, request: "/authors?pageSize=3", json: {pages: 3}}
      - {name: purchases, use: ada, request: "/purchases?pageSize=2", json: {pages: 3}}
      - {name: no purchases, use: cleo, request: /purchases, json: {pages: 0}}

  - name: the default size
    status: 200
    steps:
      - {name: the first page, request: /books, json: {items: {$pluck: {id: [1, 2, 4, 5, 6, 7, 9, 10, 11, 12, 13, 15, 16, 17, 18]}}}}
      - {name: the second page, request: "/books?page=2", json: {items: {$pluck: {id: [20, 21, 22]}}}}
      - {name: in the envelope, request: /books, json: {pageSize: 15}}
      - {name: with a filter, request: "/books?inStock=true", json: {items: {$length: 15}}}
      - {name: with an empty size, request: "/books?pageSize=", json: {items: {$length: 15}}}
      - {name: not for authors, request: /authors, json: {pageSize: 10}, then: *fifteen}
      - {name: not for purchases, use: ada, request: /purchases, json: {pageSize: 10}, then: *fifteen}

  - name: searching
    request: /books
    status: 200
    steps:
      - {name: a title, request: {query: {q: Salt}}, json: {items: {$pluck: {id: [1, 12, 22]}}}}
      - {name: an author, request: {query: {q: Lindqvist}}, json: {items: {$pluck: {id: [4, 7, 13, 17, 22]}}}}
      - {name: part of two authors, request: {query: {q: allow}}, json: {items: {$pluck: {id: [1, 9, 10, 11, 15, 18, 20]}}}}
      - {name: a title in another case, request: {query: {q: hARBOUR}}, json: {items: {$pluck: {id: [4, 6]}}}}
      - {name: an author in another case, request: {query: {q: REED}}, json: {items: {$pluck: {id: [10, 11, 20]}}}}
      - {name: in titles and in names, request: {query: {q: our}}, json: {items: {$pluck: {id: [2, 4, 5, 6, 12, 16, 21]}}}}
      - {name: a book in both counts once, request: {query: {q: our}}, json: {total: 7}}
      - {name: a nameless author's book, request: {query: {q: Hours}}, json: {items: {$pluck: {id: [5]}}}}
      - {name: a missing name is no text, request: {query: {q: "null"}}, json: {items: []}}
      - {name: two words of a title, request: {query: {q: cinders salt}}, json: {items: {$pluck: {id: [1]}}}}
      - {name: a word of each, request: {query: {q: harbour tomas}}, json: {items: {$pluck: {id: [6]}}}}
      - {name: every word must be found, request: {query: {q: harbour ines}}, json: {items: []}}
      - {name: a word does not span both, request: {query: {q: HarbourTomas}}, json: {items: []}}
      - {name: extra spaces, request: {query: {q: "  salt   road "}}, json: {items: {$pluck: {id: [22]}}}}
      - {name: only spaces, request: {query: {q: "  "}}, json: {total: 18}, then: {request: "/books?q=zzz", status: 200, json: {items: []}}}
      - {name: a percent sign, request: {query: {q: "%"}}, json: {items: {$pluck: {id: [7]}}}}
      - {name: an underscore, request: {query: {q: _}}, json: {items: {$pluck: {id: [10]}}}}
      - {name: an apostrophe, request: {query: {q: "o'r"}}, json: {items: {$pluck: {id: [2, 6, 12, 16, 21]}}}}
      - {name: an accent, request: {query: {q: zoë café}}, json: {items: {$pluck: {id: [13]}}}}
      - {name: a draft's title, request: {query: {q: Marginalia}}, json: {items: [], total: 0}}
      - {name: a draft's author, request: {query: {q: Achterberg}}, json: {items: []}}
      - {name: with title, request: {query: {q: calloway, title: salt}}, json: {items: {$pluck: {id: [1]}}}}
      - {name: with a range, request: {query: {q: our, "priceCents[gte]": 2000}}, json: {items: {$pluck: {id: [4, 12, 21]}}}}
      - {name: sorted, request: {query: {q: salt, sort: -priceCents}}, json: {items: {$pluck: {id: [12, 1, 22]}}}}
      - {name: paged, request: {query: {q: allow, page: 2, pageSize: 5}}, json: {total: 7, items: {$pluck: {id: [18, 20]}}}}
      - {name: 100 characters, request: {query: {q: x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789}}, json: {items: []}}
      - {name: 101 characters, request: {query: {q: x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x}}, status: 400}

  - name: authors with books
    status: 200
    steps:
      - {name: those with, request: "/authors?hasBooks=true", json: {items: {$pluck: {id: [1, 2, 3, 4, 6]}}}}
      - {name: those without, request: "/authors?hasBooks=false", json: {items: {$pluck: {id: [5, 7]}}}}
      - {name: the total of those with, request: "/authors?hasBooks=true", json: {total: 5}}
      - {name: the total of those without, request: "/authors?hasBooks=false", json: {total: 2}}
      - {name: their counts, request: "/authors?hasBooks=true", json: {items: {$pluck: {bookCount: [4, 5, 1, 5, 3]}}}}
      - {name: paged, request: "/authors?hasBooks=true&page=2&pageSize=3", json: {items: {$pluck: {id: [4, 6]}}}}
      - {name: an empty value, request: "/authors?hasBooks=", json: {total: 7}, then: {request: "/authors?hasBooks=false", status: 200, json: {total: {$lt: 7}}}}
      - {name: neither true nor false, request: "/authors?hasBooks=some", status: 400}
      - name: a book that is sold out counts
        given: INSERT INTO book VALUES (101, 7, 'Sold Out', 800, 0, true, '2020-02-02')
        request: /authors?hasBooks=false
        json: {items: {$pluck: {id: [5]}}}

  - name: the header
    use: shelf
    steps:
      - {name: for a list, request: {path: /purchases, headers: {Customer-Id: 2}}, status: 200, json: {total: 3}}
      - {name: for a purchase, request: {path: /purchases/7, headers: {Customer-Id: 4}}, status: 200, json: {id: 7}}
      - name: for buying
        request: {method: POST, path: /purchases, headers: {Customer-Id: 4}, json: {lines: [{bookId: 101, quantity: 1}]}}
        status: 201
        calls: {payments: [{json: {customerId: 4}}]}
      - {name: the old one for a list, request: {path: /purchases, headers: {X-Customer-Id: 1}}, status: 401}
      - {name: the old one for a purchase, request: {path: /purchases/1, headers: {X-Customer-Id: 1}}, status: 401}
      - name: the old one for buying
        use: refused
        request: {method: POST, path: /purchases, headers: {X-Customer-Id: 1}, json: {lines: [{bookId: 101, quantity: 1}]}}
        status: 401
      - {name: both with different customers, request: {path: /purchases, headers: {X-Customer-Id: 1, Customer-Id: 4}}, status: 200, json: {items: [{id: 7}]}}
      - {name: a bad one beside the old, request: {path: /purchases, headers: {X-Customer-Id: 1, Customer-Id: 999}}, status: 401}
      - {name: a bad old one beside it, request: {path: /purchases/1, headers: {X-Customer-Id: Ada, Customer-Id: 1}}, status: 200, json: {id: 1}}

  - name: refunded purchases
    use: [shelf, cleo]
    status: 200
    steps:
      - {name: one that is not, request: /purchases/901, json: {refundedAt: null}}
      - {name: one that is, request: /purchases/904, json: {refundedAt: {$time: "2021-06-01T08:30:00Z"}, totalCents: 4000}}
      - {name: in a list, request: /purchases, json: {items: {$pluck: {refundedAt: [{$type: string}, null, null, null]}}}}
      - {name: a new one, request: {method: POST, path: /purchases, json: {lines: [{bookId: 101, quantity: 1}]}}, status: 201, json: {refundedAt: null}}
      - {name: only those, request: "/purchases?refunded=true", json: {items: {$pluck: {id: [904]}}}}
      - {name: only the others, request: "/purchases?refunded=false", json: {items: {$pluck: {id: [903, 902, 901]}}}}
      - {name: filtered and paged, request: "/purchases?refunded=false&page=2&pageSize=2", json: {total: 3, items: [{id: 901}]}}
      - {name: none of another customer's, use: ada, request: "/purchases?refunded=true", json: {items: [], total: 0}}
      - {name: neither true nor false, request: "/purchases?refunded=some", status: 400}
      - {name: not in the report's sums, request: *march, csv: {$contains: [101, Paper Moons, 5, 5300]}}
      - {name: no row for a book whose sales were all refunded, request: "/reports/sales?from=2021-03-04&to=2021-03-04", csv: [[bookId, title, copies, revenueCents]]}
      - name: not in the report's order
        given: UPDATE purchase SET refunded_at = now() WHERE id IN (901, 902)
        request: /reports/sales?from=2021-03-01&to=2021-04-30
        csv: {$pluck: {0: [bookId, 103, 101]}}

  - name: refunding
    use: [shelf, cleo]
    request: POST /purchases/901/refund
    status: 200
    steps:
      - {name: the answer, media_type: application/json, json: {id: 901, totalCents: 2900, refundedAt: {$type: string}, lines: {$length: 2}}}
      - {name: the money that was paid, calls: {payments: [{method: POST, path: /refunds, json: {customerId: 3, amountCents: 2900}}]}}
      - name: the stored time
        rows: {sql: SELECT abs(extract(epoch FROM now() - refunded_at)) AS age FROM purchase WHERE id = 901, match: [{age: {$lt: 300}}]}
      - {name: the stock, rows: {sql: *stock, match: [{stock: 7}, {stock: 3}, {stock: 5}]}}
      - {name: two lines of one book, request: POST /purchases/902/refund, rows: {sql: *stock, match: [{stock: 8}, {stock: 0}, {stock: 5}]}}
      - {name: a draft, request: POST /purchases/903/refund, rows: {sql: *stock, match: [{stock: 5}, {stock: 0}, {stock: 7}]}}
      - name: nothing else changes
        json: {id: 901}
        unchanged:
          - SELECT id, customer_id, created_at, total_cents FROM purchase
          - SELECT * FROM purchase WHERE id <> 901
          - SELECT * FROM purchase_line
          - SELECT * FROM book WHERE id NOT IN (101, 102)
      - {name: it is shown afterwards, then: {use: cleo, request: /purchases/901, status: 200, json: {refundedAt: {$type: string}}}}
      - {name: it leaves the report, then: {request: *march, status: 200, csv: {$contains: [101, Paper Moons, 3, 3300]}}}
      - name: its copies can be bought
        then: {use: ada, request: {method: POST, path: /purchases, json: {lines: [{bookId: 102, quantity: 3}]}}, status: 201}
      - {name: twice, then: {use: [cleo, refused], request: POST /purchases/901/refund, status: 409}}
      - name: a purchase just made
        request: {path: /purchases, json: {lines: [{bookId: 101, quantity: 5}]}}
        status: 201
        capture: {id: json.id}
        then: {use: cleo, request: "POST /purchases/${id}/refund", status: 200, rows: {sql: *stock, match: [{stock: 5}, {}, {}]}}

  - name: a refused refund
    use: [shelf, refused]
    request: POST /purchases/901/refund
    steps:
      - {name: no customer, status: 401}
      - {name: an unknown customer, request: {headers: {X-Customer-Id: 999, Customer-Id: 999}}, status: 401}
      - {name: no customer before an unknown id, request: POST /purchases/999/refund, status: 401}
      - {name: another's, use: ada, status: 404, then: *refund}
      - {name: another's that is refunded, use: ada, request: POST /purchases/904/refund, status: 404, then: *refund}
      - {name: an unknown id, use: cleo, request: POST /purchases/999/refund, status: 404, then: *refund}
      - {name: an id in words, use: cleo, request: POST /purchases/last/refund, status: 404, then: *refund}
      - {name: refunded long ago, use: cleo, request: POST /purchases/904/refund, status: 409}
      - {name: the error's body, use: cleo, request: POST /purchases/904/refund, status: 409, json: {error: {$type: string, $length: {$gt: 0}}}}

  - name: a failed refund
    use: [shelf, cleo, no trace]
    request: POST /purchases/901/refund
    status: 502
    steps:
      - {name: an unknown status, use: esme, request: POST /purchases/905/refund}
      - {name: an error, fail: {payments: 500}, calls: {payments: {$length: 1}}}
      - {name: a broken answer, fail: {payments: garbage}}
      - {name: a dropped connection, fail: {payments: drop}}
      - {name: no answer, fail: {payments: hang}}
      - {name: it can be asked for again, fail: {payments: 503}, then: *refund}

  - name: at the same moment
    use: [shelf, cleo]
    request: POST /purchases/901/refund
    steps:
      - name: one refund eight times
        concurrent: {copies: 8, statuses: {200: 1, 409: 7}}
        calls: {payments: {$length: 1}}
        rows: {sql: *stock, match: [{stock: 7}, {stock: 3}, {}]}
      - name: two refunds of one book
        concurrent: {requests: [POST /purchases/901/refund, POST /purchases/902/refund], statuses: {200: 2}}
        rows: {sql: *stock, match: [{stock: 10}, {stock: 3}, {}]}
      - name: a refund and a purchase
        concurrent: {requests: [POST /purchases/901/refund, {path: /purchases, json: {lines: [{bookId: 101, quantity: 4}]}}], statuses: {200: 1, 201: 1}}
        rows: {sql: *stock, match: [{stock: 3}, {stock: 3}, {}]}
