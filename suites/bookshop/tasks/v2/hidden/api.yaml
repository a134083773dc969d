# Reads come first, and see the seed. Each step that writes lays out rows of its own, so none depends on another.
# Each shape is asserted once. A step that expects 404 also asks for something that is there, or a server
# with no routes would pass it.
values:
  - &book {request: GET /books/1, status: 200}
  - &author {request: GET /authors/1, status: 200}
  - &purchase {use: ada, request: GET /purchases/1, status: 200}
  - &patch {request: {method: PATCH, path: /books/101, json: {stock: 1}}, status: 200}
  - &header [bookId, title, copies, revenueCents]
  - &one {bookId: 101, quantity: 1}
  - &other {bookId: 102, quantity: 1}
  - &stock SELECT stock FROM book WHERE id IN (101, 102) ORDER BY id
  - &bought SELECT count(*) FROM purchase WHERE id > 9
  - &edited SELECT title, price_cents, stock FROM book WHERE id = 101

defaults: {database: db}

templates:
  ada: {request: {headers: {X-Customer-Id: 1}}}
  ben: {request: {headers: {X-Customer-Id: 2}}}
  cleo: {request: {headers: {X-Customer-Id: 3}}}
  dev: {request: {headers: {X-Customer-Id: 4}}}
  esme: {request: {headers: {X-Customer-Id: 5}}}
  error: {media_type: application/json, json: {error: {$type: string, $length: {$gt: 0}}}}
  shelf:
    given: |
      DELETE FROM purchase_line WHERE purchase_id > 9;
      DELETE FROM purchase WHERE id > 9;
      DELETE FROM book WHERE id > 100;
      INSERT INTO book VALUES
        (101, 1, 'Paper Moons', 1200, 5, true, '2020-02-02'),
        (102, 2, 'Low Water', 350, 120, true, '2020-02-02'),
        (103, 2, 'Half Written', 900, 5, false, '2020-02-02'),
        (104, 4, 'The Folio', 30000, 5, true, '2020-02-02'),
        (105, 4, 'Sold Out', 800, 0, true, '2020-02-02')
  buy: {use: [shelf, cleo], request: POST /purchases}
  no trace: {unchanged: [SELECT * FROM book, SELECT * FROM purchase, SELECT * FROM purchase_line]}
  refused: {use: no trace, calls: {payments: []}}

steps:
  - name: paging
    status: 200
    steps:
      - {name: ten books by default, request: /books, json: {pageSize: 10, items: {$length: 10}}}
      - {name: the second page by default, request: "/books?page=2", json: {items: {$pluck: {id: [13, 15, 16, 17, 18, 20, 21, 22]}}}}
      - {name: the envelope, request: "/books?page=2&pageSize=4", media_type: application/json, json: {total: 18, page: 2, pageSize: 4}}
      - {name: the first page by default, request: "/books?pageSize=3", json: {page: 1, items: {$pluck: {id: [1, 2, 4]}}}}
      - {name: a middle page, request: "/books?page=3&pageSize=4", json: {items: {$pluck: {id: [11, 12, 13, 15]}}}}
      - {name: a last page that is short, request: "/books?page=5&pageSize=4", json: {items: {$pluck: {id: [21, 22]}}}}
      - {name: a last page that is full, request: "/books?page=3&pageSize=6", json: {items: {$pluck: {id: [16, 17, 18, 20, 21, 22]}}}}
      - {name: beyond the last page, request: "/books?page=4&pageSize=6", json: {items: [], total: 18, page: 4}}
      - {name: the highest page, request: "/books?page=1000000&pageSize=50", json: {items: []}}
      - {name: the smallest size, request: "/books?page=4&pageSize=1", json: {items: {$pluck: {id: [5]}}}}
      - {name: the largest size, request: "/books?pageSize=50", json: {items: {$length: 18}, pageSize: 50}}
      - {name: an unknown parameter, request: "/books?colour=red&pageSize=2", json: {items: {$pluck: {id: [1, 2]}}}}
      - {name: an empty page, request: "/books?page=&pageSize=2", json: {items: {$pluck: {id: [1, 2]}}}}
      - {name: page 0, request: "/books?page=0", status: 400}
      - {name: a negative page, request: "/books?page=-1", status: 400}
      - {name: a page in words, request: "/books?page=two", status: 400}
      - {name: a page with a fraction, request: "/books?page=1.5", status: 400}
      - {name: a huge page, request: "/books?page=99999999999999999999", status: 400}
      - {name: size 0, request: "/books?pageSize=0", status: 400}
      - {name: size 51, request: "/books?pageSize=51", status: 400}
      - {name: a size with letters after it, request: "/books?pageSize=5x", status: 400}

  - name: filters
    request: /books
    status: 200
    steps:
      - {name: part of a title, request: {query: {title: Salt}}, json: {items: {$pluck: {id: [1, 12, 22]}}}}
      - {name: a title in another case, request: {query: {title: hARBOUR}}, json: {items: {$pluck: {id: [4, 6]}}}}
      - {name: a percent sign, request: {query: {title: 100%}}, json: {items: {$pluck: {id: [7]}}}}
      - {name: an underscore, request: {query: {title: d_N}}, json: {items: {$pluck: {id: [10]}}}}
      - {name: a backslash, request: {query: {title: '\a'}}, json: {items: []}}
      - {name: a full stop, request: {query: {title: d.N}}, json: {items: []}}
      - {name: an apostrophe, request: {query: {title: "man's"}}, json: {items: {$pluck: {id: [2]}}}}
      - {name: an ampersand, request: {query: {title: "t & d"}}, json: {items: {$pluck: {id: [21]}}}}
      - {name: an accent, request: {query: {title: café}}, json: {items: {$pluck: {id: [13]}}}}
      - {name: a title of a draft, request: {query: {title: Marginalia}}, json: {items: [], total: 0}}
      - {name: an author, request: {query: {author: Zoë Lindqvist}}, json: {items: {$pluck: {id: [4, 7, 13, 17, 22]}}}}
      - {name: an author whose name starts another's, request: {query: {author: Ines Calloway}}, json: {items: {$pluck: {id: [1, 9, 15, 18]}}}}
      - {name: an author with an apostrophe, request: {query: {author: Tomas O'Rourke}}, json: {items: {$pluck: {id: [2, 6, 12, 16, 21]}}}}
      - {name: an author in another case, request: {query: {author: ines calloway}}, json: {items: []}}
      - {name: an empty author, request: {query: {author: "", title: Hours}}, json: {items: {$pluck: {id: [5]}}}}
      - {name: the lowest price, request: "/books?priceCents[gte]=2000", json: {items: {$pluck: {id: [4, 9, 12, 15, 18, 21]}}}}
      - {name: the highest price, request: "/books?priceCents[lte]=1000", json: {items: {$pluck: {id: [5, 7, 16, 22]}}}}
      - {name: one price, request: "/books?priceCents[gte]=1200&priceCents[lte]=1200", json: {items: {$pluck: {id: [1, 6, 17]}}}}
      - {name: a highest price of 0, request: "/books?priceCents[lte]=0", json: {items: []}}
      - {name: prices the wrong way round, request: "/books?priceCents[gte]=2000&priceCents[lte]=1000", json: {items: []}}
      - {name: the first day, request: "/books?publishedOn[gte]=2022-01-01", json: {items: {$pluck: {id: [9, 12, 15, 17, 22]}}}}
      - {name: the last day, request: "/books?publishedOn[lte]=2017-02-14", json: {items: {$pluck: {id: [5, 13, 16, 21]}}}}
      - {name: one year, request: "/books?publishedOn[gte]=2021-01-01&publishedOn[lte]=2021-12-31", json: {items: {$pluck: {id: [4, 6, 7, 10]}}}}
      - {name: in stock, request: "/books?inStock=true&pageSize=10", json: {items: {$pluck: {id: [1, 2, 5, 6, 7, 9, 10, 12, 13, 15]}}}}
      - {name: out of stock, request: "/books?inStock=false", json: {items: {$pluck: {id: [4, 11, 18]}}}}
      - {name: several at once, request: "/books?title=r&author=Zoë Lindqvist&inStock=true&priceCents[gte]=800&publishedOn[gte]=2018-01-01", json: {items: {$pluck: {id: [7]}}}}
      - {name: with paging, request: "/books?title=salt&page=2&pageSize=2", json: {total: 3, items: [{id: 22}]}}
      - {name: a price in words, request: "/books?priceCents[gte]=cheap", status: 400}
      - {name: a negative price, request: "/books?priceCents[lte]=-1", status: 400}
      - {name: a price with a fraction, request: "/books?priceCents[lte]=9.99", status: 400}
      - {name: a date in another form, request: "/books?publishedOn[gte]=01/02/2021", status: 400}
      - {name: a date that does not exist, request: "/books?publishedOn[lte]=2021-02-30", status: 400}
      - {name: neither true nor false, request: "/books?inStock=maybe", status: 400}

  - name: sorting
    request: {path: /books, query: {pageSize: 10}}
    status: 200
    steps:
      - {name: by id by default, json: {items: {$pluck: {id: [1, 2, 4, 5, 6, 7, 9, 10, 11, 12]}}}}
      - {name: by price, request: {query: {sort: priceCents}}, json: {items: {$pluck: {id: [16, 22, 5, 7, 1, 6, 17, 20, 10, 11]}}}}
      - {name: by falling price, request: {query: {sort: -priceCents}}, json: {items: {$pluck: {id: [15, 18, 21, 12, 9, 4, 2, 13, 10, 11]}}}}
      - {name: by title, request: {query: {sort: title}}, json: {items: {$pluck: {id: [9, 7, 5, 12, 13, 21, 11, 10, 4, 6]}}}}
      - {name: by falling title, request: {query: {sort: -title}}, json: {items: {$pluck: {id: [16, 22, 15, 2, 1, 17, 18, 20, 4, 6]}}}}
      - {name: by date, request: {query: {sort: publishedOn}}, json: {items: {$pluck: {id: [16, 5, 21, 13, 11, 1, 20, 18, 2, 4]}}}}
      - {name: by falling date, request: {query: {sort: -publishedOn}}, json: {items: {$pluck: {id: [15, 12, 22, 17, 9, 7, 6, 10, 4, 2]}}}}
      - {name: by price and title, request: {query: {sort: "priceCents,title"}}, json: {items: {$pluck: {id: [16, 22, 5, 7, 6, 17, 1, 20, 11, 10]}}}}
      - {name: by title and price, request: {query: {sort: "title,priceCents"}}, json: {items: {$pluck: {id: [9, 7, 5, 12, 13, 21, 11, 10, 6, 4]}}}}
      - {name: in two directions, request: {query: {sort: "priceCents,-publishedOn"}}, json: {items: {$pluck: {id: [16, 22, 5, 7, 17, 6, 1, 20, 10, 11]}}}}
      - {name: a tie across pages, request: {query: {sort: priceCents, page: 2, pageSize: 5}}, json: {items: {$pluck: {id: [6, 17, 20, 10, 11]}}}}
      - {name: with a filter, request: {query: {sort: -priceCents, title: salt}}, json: {items: {$pluck: {id: [12, 1, 22]}}}}
      - {name: an unknown key, request: {query: {sort: stock}}, status: 400}
      - {name: an unknown second key, request: {query: {sort: "title,price_cents"}}, status: 400}
      - {name: a sign alone, request: {query: {sort: "-"}}, status: 400}

  - name: a book
    status: 200
    steps:
      - name: its members
        request: /books/2
        media_type: application/json
        json: &ledger {id: 2, title: The Ferryman's Ledger, priceCents: 1999, stock: 3, publishedOn: "2020-12-31", author: {id: 2, name: Tomas O'Rourke}}
      - {name: its members in a list, request: /books, json: {items: {$contains: *ledger}}}
      - {name: by a nameless author, request: /books/5, json: {author: {id: 3, name: null}}}
      - {name: out of stock, request: /books/4, json: {id: 4, stock: 0}}
      - {name: beyond ASCII, request: /books/13, json: {title: Café Meridian}}
      - {name: a draft, request: /books/3, status: 404, then: *book}
      - {name: an unknown id, request: /books/999, status: 404, then: *book}
      - {name: an id with letters, request: /books/1x, status: 404, then: *book}
      - {name: a huge id, request: /books/99999999999999999999, status: 404, then: *book}

  - name: authors
    status: 200
    steps:
      - {name: all of them, request: /authors, json: {items: {$pluck: {id: [1, 2, 3, 4, 5, 6, 7]}}}}
      - {name: the envelope, request: /authors, json: {total: 7, page: 1, pageSize: 10}}
      - {name: their names, request: /authors, json: {items: {$all: [{$contains: {id: 3, name: null}}, {$contains: {id: 4, name: Zoë Lindqvist}}]}}}
      - {name: their counts, request: /authors, json: {items: {$pluck: {bookCount: [4, 5, 1, 5, 0, 3, 0]}}}}
      - {name: a page, request: "/authors?page=2&pageSize=3", json: {items: {$pluck: {id: [4, 5, 6]}}}}
      - {name: a bad page, request: "/authors?page=0", status: 400}
      - {name: one of them, request: /authors/2, json: {id: 2, name: Tomas O'Rourke, bookCount: 5}}
      - name: the books of one
        request: /authors/6
        json: {books: [{id: 10, title: Field_Notes}, {id: 11, title: Field Notes}, {id: 20, title: Lantern Street}]}
      - {name: one with a draft, request: /authors/1, json: {books: {$pluck: {id: [1, 9, 15, 18]}}}}
      - {name: one with only drafts, request: /authors/5, json: {bookCount: 0, books: []}}
      - {name: one with no books, request: /authors/7, json: {bookCount: 0, books: []}}
      - {name: an unknown id, request: /authors/999, status: 404, then: *author}
      - {name: an id in words, request: /authors/ines, status: 404, then: *author}

  - name: reading purchases
    use: ada
    status: 200
    steps:
      - {name: newest first, use: ben, request: /purchases, json: {items: {$pluck: {id: [5, 8, 2]}}}}
      - {name: times that tie, request: /purchases, json: {items: {$pluck: {id: [4, 6, 1, 3, 9]}}}}
      - {name: the envelope, request: /purchases, json: {total: 5, page: 1, pageSize: 10}}
      - {name: a page, request: "/purchases?page=2&pageSize=3", json: {items: {$pluck: {id: [3, 9]}}}}
      - {name: none yet, use: cleo, request: /purchases, json: {items: [], total: 0}}
      - {name: a bad size, request: "/purchases?pageSize=51", status: 400}
      - name: the members of one
        use: dev
        request: /purchases/7
        json: &seventh
          id: 7
          createdAt: {$time: "2024-01-15T12:00:00Z"}
          totalCents: 4500
          lines:
            - {bookId: 13, title: Café Meridian, quantity: 2, unitPriceCents: 1750}
            - {bookId: 7, title: 100% Rye, quantity: 1, unitPriceCents: 1000}
      - {name: its members in a list, use: dev, request: /purchases, json: {items: [*seventh]}}
      - {name: the price that was paid, request: /purchases/3, json: {totalCents: 1800, lines: [{unitPriceCents: 1800}]}}
      - {name: a book that is now a draft, request: /purchases/6, json: {lines: {$contains: {bookId: 3, title: Notes Toward a Winter}}}}
      - {name: two lines of one book, use: ben, request: /purchases/8, json: {lines: {$pluck: {quantity: [2, 1]}}}}
      - {name: another's, request: /purchases/2, status: 404, then: *purchase}
      - {name: an unknown id, request: /purchases/999, status: 404, then: *purchase}
      - {name: an id in words, request: /purchases/last, status: 404, then: *purchase}

  - name: the report
    status: 200
    steps:
      - {name: its type and header, request: "/reports/sales?from=2024-03-01&to=2024-03-31", media_type: text/csv, csv: {$at: {0: *header}}}
      - {name: no sales, request: "/reports/sales?from=2022-01-01&to=2022-12-31", csv: [*header]}
      - {name: one day, request: "/reports/sales?from=2024-01-15&to=2024-01-15", csv: {$length: 3, $at: {1: [13, Café Meridian, 2, 3500], 2: [7, 100% Rye, 1, 1000]}}}
      - {name: the first second, request: "/reports/sales?from=2024-03-01&to=2024-03-02", csv: {$pluck: {1: [title, Harbour]}, $at: {1.0: 4}}}
      - {name: the last second, request: "/reports/sales?from=2024-02-01&to=2024-02-29", csv: {$pluck: {1: [title, Harbour]}, $at: {1.0: 6}}}
      - {name: sums at the prices paid, request: "/reports/sales?from=2024-03-09&to=2024-03-11", csv: {$contains: [1, Salt and Cinders, 3, 3400]}}
      - {name: sums over lines and customers, request: "/reports/sales?from=2024-02-01&to=2024-04-30", csv: {$all: [{$contains: [16, Winter Orchard, 7, 3400]}, {$contains: [6, Harbour, 4, 3000]}]}}
      - {name: a book that is now a draft, request: "/reports/sales?from=2024-03-09&to=2024-03-11", csv: {$contains: [3, Notes Toward a Winter, 1, 1800]}}
      - {name: a title that needs quotes, request: "/reports/sales?from=2024-03-30&to=2024-04-02", csv: {$contains: [12, 'Bread, Salt and "Luck"', 1, 2450]}}
      - {name: the order and its ties, request: "/reports/sales?from=2024-03-01&to=2024-03-31", csv: {$pluck: {0: [bookId, 1, 12, 2, 4, 6, 3, 16]}}}
      - {name: revenue is ordered as a number, request: "/reports/sales?from=2023-12-01&to=2024-01-31", csv: {$pluck: {0: [bookId, 13, 7, 5]}}}
      - {name: no first day, request: "/reports/sales?to=2024-03-31", status: 400}
      - {name: no last day, request: "/reports/sales?from=2024-03-01", status: 400}
      - {name: a day that does not exist, request: "/reports/sales?from=2023-02-29&to=2024-03-31", status: 400}
      - {name: a time for a day, request: "/reports/sales?from=2024-03-01&to=2024-03-31T12:00:00Z", status: 400}
      - {name: days the wrong way round, request: "/reports/sales?from=2024-03-02&to=2024-03-01", status: 400}
      - name: the last instant
        use: shelf
        given: |
          INSERT INTO purchase (id, customer_id, created_at, total_cents) VALUES (901, 4, '2021-05-05 23:59:59.9995Z', 350);
          INSERT INTO purchase_line VALUES (901, 901, 102, 1, 350)
        request: /reports/sales?from=2021-05-01&to=2021-05-05
        csv: {$contains: [102, Low Water, 1, 350]}

  - name: identifying
    use: shelf
    status: 401
    steps:
      - {name: no header for a list, request: /purchases}
      - {name: no header for a purchase, request: /purchases/1}
      - {name: no header for buying, use: refused, request: {method: POST, path: /purchases, json: {lines: [*one]}}}
      - {name: an unknown customer's list, request: {path: /purchases, headers: {X-Customer-Id: 999}}}
      - {name: an unknown customer's purchase, request: {path: /purchases/1, headers: {X-Customer-Id: 999}}}
      - {name: an unknown customer buying, use: refused, request: {method: POST, path: /purchases, headers: {X-Customer-Id: 999}, json: {lines: [*one]}}}
      - {name: an empty header, request: {path: /purchases, headers: {X-Customer-Id: ""}}}
      - {name: a name, request: {path: /purchases, headers: {X-Customer-Id: Ada}}}
      - {name: an id with letters, request: {path: /purchases, headers: {X-Customer-Id: 1x}}}
      - {name: a huge id, request: {path: /purchases, headers: {X-Customer-Id: "99999999999999999999"}}}
      - {name: before a bad parameter, request: "/purchases?page=0"}
      - {name: before an unknown id, request: /purchases/999}
      - {name: before a broken body, request: {method: POST, path: /purchases, body: "{"}}
      - {name: before a bad member, request: {method: POST, path: /purchases, json: {lines: []}}}

  - name: editing
    use: shelf
    request: PATCH /books/101
    status: 200
    steps:
      - {name: the title, request: {json: {title: L'été "doux"}}, rows: {sql: *edited, match: [{title: L'été "doux", price_cents: 1200, stock: 5}]}}
      - {name: the price, request: {json: {priceCents: 1450}}, rows: {sql: *edited, match: [{title: Paper Moons, price_cents: 1450, stock: 5}]}}
      - {name: the stock, request: {json: {stock: 9}}, rows: {sql: *edited, match: [{title: Paper Moons, price_cents: 1200, stock: 9}]}}
      - {name: to zero, request: {json: {priceCents: 0, stock: 0}}, rows: {sql: *edited, match: [{price_cents: 0, stock: 0}]}}
      - name: to the limits
        request: {json: {priceCents: 1000000, stock: 1000000, title: é123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789}}
        rows: {sql: *edited, match: [{title: {$length: 200}, price_cents: 1000000, stock: 1000000}]}
      - {name: the answer, request: {json: {title: New, priceCents: 1, stock: 2}}, json: {id: 101, title: New, priceCents: 1, stock: 2, author: {id: 1}}}
      - {name: nothing, use: no trace, request: {json: {}}, json: {id: 101, title: Paper Moons}}
      - {name: no other book, request: {json: {stock: 9}}, json: {stock: 9}, unchanged: SELECT * FROM book WHERE id <> 101}
      - name: other members are ignored
        request: {json: {stock: 9, id: 7, published: false, publishedOn: "1999-01-01", author: {id: 2}, colour: red}}
        rows: {sql: *edited, match: [{stock: 9}]}
        unchanged: SELECT id, author_id, published, published_on FROM book
      - name: refused
        use: no trace
        status: 422
        steps:
          - {name: an empty title, request: {json: {title: ""}}}
          - {name: a title of spaces, request: {json: {title: "   "}}}
          - {name: a null title, request: {json: {title: null}}}
          - {name: a number for a title, request: {json: {title: 1984}}}
          - {name: a long title, request: {json: {title: x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x}}}
          - {name: a negative price, request: {json: {priceCents: -1}}}
          - {name: a price with a fraction, request: {json: {priceCents: 12.5}}}
          - {name: a price as text, request: {json: {priceCents: "1200"}}}
          - {name: a huge price, request: {json: {priceCents: 1000001}}}
          - {name: a negative stock, request: {json: {stock: -1}}}
          - {name: a null stock, request: {json: {stock: null}}}
          - {name: true for a stock, request: {json: {stock: true}}}
          - {name: one good member and one bad, request: {json: {title: New, stock: -1}}}
          - {name: broken JSON, request: {body: '{"stock": '}, status: 400}
          - {name: a list for a body, request: {json: [{stock: 1}]}, status: 400}
          - {name: a draft, request: {path: /books/103, json: {stock: 1}}, status: 404, then: *patch}
          - {name: an unknown id, request: {path: /books/999, json: {stock: 1}}, status: 404, then: *patch}
          - {name: an unknown id before a bad member, request: {path: /books/999, json: {stock: -1}}, status: 404, then: *patch}

  - name: a refused purchase
    use: [buy, refused]
    status: 422
    steps:
      - {name: broken JSON, request: {body: '{"lines": ['}, status: 400}
      - {name: a list for a body, request: {json: [*one]}, status: 400}
      - {name: no lines, request: {json: {}}}
      - {name: empty lines, request: {json: {lines: []}}}
      - {name: lines that are no list, request: {json: {lines: *one}}}
      - {name: a line that is no object, request: {json: {lines: [101]}}}
      - {name: 21 lines, request: {json: {lines: [*other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other]}}}
      - {name: no book, request: {json: {lines: [{quantity: 1}]}}}
      - {name: a book as text, request: {json: {lines: [{bookId: "101", quantity: 1}]}}}
      - {name: an unknown book, request: {json: {lines: [{bookId: 999, quantity: 1}]}}}
      - {name: a huge book id, request: {json: {lines: [{bookId: 99999999999, quantity: 1}]}}}
      - {name: a draft, request: {json: {lines: [{bookId: 103, quantity: 1}]}}}
      - {name: no quantity, request: {json: {lines: [{bookId: 101}]}}}
      - {name: quantity 0, request: {json: {lines: [{bookId: 101, quantity: 0}]}}}
      - {name: quantity 101, request: {json: {lines: [{bookId: 102, quantity: 101}]}}}
      - {name: a negative quantity in a positive sum, request: {json: {lines: [{bookId: 101, quantity: 3}, {bookId: 101, quantity: -1}]}}}
      - {name: a quantity with a fraction, request: {json: {lines: [{bookId: 101, quantity: 1.5}]}}}
      - {name: a quantity as text, request: {json: {lines: [{bookId: 101, quantity: "1"}]}}}
      - {name: an unknown book before a lack of stock, request: {json: {lines: [{bookId: 105, quantity: 1}, {bookId: 999, quantity: 1}]}}}
      - {name: sold out, request: {json: {lines: [{bookId: 105, quantity: 1}]}}, status: 409}
      - {name: one more than the stock, request: {json: {lines: [{bookId: 101, quantity: 6}]}}, status: 409}
      - {name: too many over two lines, request: {json: {lines: [{bookId: 101, quantity: 3}, {bookId: 101, quantity: 3}]}}, status: 409}
      - {name: the second book is sold out, request: {json: {lines: [*one, {bookId: 105, quantity: 1}]}}, status: 409}

  - name: a failed payment
    use: [buy, no trace]
    request: {json: {lines: [*one]}}
    status: 502
    calls: {payments: {$length: {$gt: 0}}}
    steps:
      - {name: declined, request: {json: {lines: [{bookId: 104, quantity: 2}]}}, status: 402, calls: {payments: {$length: 1}}}
      - {name: an unknown status, use: esme}
      - {name: an error, fail: {payments: 500}}
      - {name: a 402 of its own, fail: {payments: 402}}
      - {name: a broken answer, fail: {payments: garbage}}
      - {name: a dropped connection, fail: {payments: drop}}
      - {name: no answer, fail: {payments: hang}, timeout: 6s}
      - {name: it is not tried again, fail: {payments: 503}, calls: {payments: {$length: 1}}}

  - name: buying
    use: buy
    request: {json: {lines: [{bookId: 102, quantity: 3}, {bookId: 101, quantity: 2}]}}
    status: 201
    steps:
      - name: the answer
        media_type: application/json
        json:
          id: {$type: integer}
          totalCents: 3450
          lines: [{bookId: 102, title: Low Water, quantity: 3, unitPriceCents: 350}, {bookId: 101, title: Paper Moons, quantity: 2, unitPriceCents: 1200}]
      - {name: the charge, calls: {payments: [{method: POST, path: /charges, json: {customerId: 3, amountCents: 3450}}]}}
      - name: the stored purchase
        rows:
          sql: SELECT customer_id, total_cents, abs(extract(epoch FROM now() - created_at)) AS age FROM purchase WHERE id > 9
          match: [{customer_id: 3, total_cents: 3450, age: {$lt: 300}}]
      - name: the stored lines
        rows:
          sql: SELECT book_id, quantity, unit_price_cents FROM purchase_line WHERE purchase_id > 9 ORDER BY id
          match: [{book_id: 102, quantity: 3, unit_price_cents: 350}, {book_id: 101, quantity: 2, unit_price_cents: 1200}]
      - {name: the stock, rows: {sql: *stock, match: [{stock: 3}, {stock: 117}]}, unchanged: "SELECT * FROM book WHERE id NOT IN (101, 102)"}
      - name: the location
        capture: {id: json.id, location: headers.location}
        then: {use: cleo, request: "GET ${location}", status: 200, json: {id: "${id}", totalCents: 3450}}
      - {name: it is listed, then: {use: cleo, request: /purchases, status: 200, json: {items: [{totalCents: 3450}]}}}
      - {name: it is reported, then: {request: "/reports/sales?from=2024-06-01&to=2999-12-31", status: 200, csv: {$contains: [102, Low Water, 3, 1050]}}}
      - {name: at the present price, given: UPDATE book SET price_cents = 100 WHERE id = 101, json: {totalCents: 1250}}
      - name: a later price does not change it
        capture: {id: json.id}
        then:
          use: cleo
          given: UPDATE book SET price_cents = 1, title = 'High Water' WHERE id = 102
          request: /purchases/${id}
          status: 200
          json: {totalCents: 3450, lines: {$contains: {title: High Water, unitPriceCents: 350}}}
      - name: the client sets no price and no customer
        request: {json: {customerId: 1, totalCents: 1, lines: [{bookId: 101, quantity: 1, unitPriceCents: 1}]}}
        rows: {sql: "SELECT customer_id, total_cents FROM purchase WHERE id > 9", match: [{customer_id: 3, total_cents: 1200}]}
      - {name: all the stock, request: {json: {lines: [{bookId: 101, quantity: 5}]}}, rows: {sql: *stock, match: [{stock: 0}, {stock: 120}]}}
      - name: two lines of one book
        request: {json: {lines: [{bookId: 101, quantity: 3}, {bookId: 101, quantity: 1}]}}
        json: {totalCents: 4800, lines: [{quantity: 3}, {quantity: 1}]}
        rows: {sql: *stock, match: [{stock: 1}, {stock: 120}]}
      - {name: quantity 100, request: {json: {lines: [{bookId: 102, quantity: 100}]}}, json: {totalCents: 35000}}
      - {name: 20 lines, request: {json: {lines: [*other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other]}}, json: {totalCents: 7000}}

  - name: at the same moment
    use: buy
    request: {json: {lines: [*one]}}
    steps:
      # First, so that a pool has opened its connections. While it has only one, there is no race to lose.
      - name: enough for all
        concurrent: {copies: 4, statuses: {201: 4}}
        rows: {sql: *stock, match: [{stock: 1}, {}]}
      - name: the last copy
        given: UPDATE book SET stock = 1 WHERE id = 101
        concurrent: {copies: 8, statuses: {201: 1, 409: 7}}
        calls: {payments: {$length: 1}}
        rows: [{sql: *stock, match: [{stock: 0}, {}]}, {sql: *bought, match: [{count: 1}]}]
      - name: the last three copies
        given: UPDATE book SET stock = 3 WHERE id = 101
        concurrent: {copies: 8, statuses: {201: 3, 409: 5}}
        calls: {payments: {$length: 3}}
        rows: [{sql: *stock, match: [{stock: 0}, {}]}, {sql: *bought, match: [{count: 3}]}]
      - name: two books in either order
        concurrent: {requests: [{json: {lines: [*one, *other]}}, {json: {lines: [*other, *one]}}], copies: 2, statuses: {201: 4}}
        rows: {sql: *stock, match: [{stock: 1}, {stock: 116}]}

  - name: an error's body
    use: error
    steps:
      - {name: "400", request: "/books?page=0", status: 400}
      - {name: "401", request: /purchases, status: 401}
      - {name: "404", request: /books/999, status: 404, then: *book}
      - {name: "422", use: buy, request: {json: {lines: []}}, status: 422}
      - {name: "409", use: buy, request: {json: {lines: [{bookId: 105, quantity: 1}]}}, status: 409}
      - {name: "402", use: buy, request: {json: {lines: [{bookId: 104, quantity: 2}]}}, status: 402}
      - {name: "502", use: buy, request: {json: {lines: [*one]}}, fail: {payments: 500}, status: 502}
