# Reads come first, and see the seed. Each step that writes lays out rows of its own, so none depends on another.
# A step that expects 404 also asks for something that is there, or a server with no routes would pass it.
values:
  - &new {title: Paper Moons, authorId: 2, priceCents: 1450, publishedOn: "2024-02-29"}
  - &own SELECT title, author_id, price_cents, stock, published, published_on FROM book WHERE id > 22 ORDER BY id

defaults: {database: db, status: 200}

templates:
  clean: {given: DELETE FROM book WHERE id > 22}
  shelf:
    use: clean
    given: INSERT INTO book VALUES (101, 1, 'Low Water', 350, 4, true, '2020-02-02'), (102, 3, 'Half Written', 900, 0, false, '2020-02-02')
  refused: {status: 422, unchanged: [SELECT * FROM book, SELECT * FROM author]}

steps:
  - name: reading authors
    steps:
      - {name: the list, request: /authors, media_type: application/json, json: {total: 7, items: {$pluck: {id: [1, 2, 3, 4, 5]}}}}
      - {name: the second page, request: "/authors?page=2", json: {items: [{id: 6, name: Ines Calloway-Reed}, {id: 7, name: Wen Okafor}]}}
      - {name: one, request: /authors/4, json: {id: 4, name: Zoë Lindqvist}}
      - {name: one with no name, request: /authors/3, json: {id: 3, name: null}}
      - {name: an unknown id, request: /authors/999, status: 404, json: {error: {$type: string}}, then: {request: /authors/1}}

  - name: reading books
    steps:
      - {name: the list, request: /books, json: {total: 18, items: {$pluck: {id: [1, 2, 4, 5, 6]}}}}
      - {name: the last page, request: "/books?page=4", json: {items: {$pluck: {id: [20, 21, 22]}}}}
      - {name: by author, request: "/books?author=Ines Calloway", json: {total: 4, items: {$pluck: {id: [1, 9, 15, 18]}}}}
      - {name: by an author with only drafts, request: "/books?author=Bram Achterberg", json: {total: 0, items: []}}
      - {name: one, request: /books/2, json: {id: 2, title: The Ferryman's Ledger, authorId: 2, priceCents: 1999, published: true, publishedOn: "2020-12-31"}}
      - {name: a draft, request: /books/3, status: 404, then: {request: /books/1}}

  - name: quotations
    steps:
      - {name: the list, request: /quotes, json: {total: 6, items: {$pluck: {id: [1, 2, 3, 5, 7]}}}}
      - {name: the second page, request: "/quotes?page=2", json: {items: [{id: 9}]}}
      - {name: by author, request: "/quotes?author=Ines Calloway", json: {total: 2, items: {$pluck: {id: [1, 9]}}}}
      - {name: one, request: /quotes/5, json: {id: 5, text: Call it "luck" and pass the bread., author: Tomas O'Rourke}}
      - {name: an unknown id, request: /quotes/4, status: 404, then: {request: /quotes/1}}
      - {name: the service fails, request: /quotes, fail: {quotes: 500}, status: 502}
      - {name: the service is gone, request: /quotes/1, fail: {quotes: drop}, status: 502}

  - name: the report
    request: /reports/authors
    steps:
      - {name: its type and header, media_type: text/csv, csv: {$at: {0: [author, books]}}}
      - name: its rows
        csv: [{$length: 2}, [Bram Achterberg, 0], [Ines Calloway, 4], [Ines Calloway-Reed, 3], [Tomas O'Rourke, 5], [Wen Okafor, 0], [Zoë Lindqvist, 5]]

  - name: adding an author
    request: POST /authors
    steps:
      - name: with a name
        request: {json: {name: Noor Haddad}}
        status: 201
        capture: {id: json.id}
        json: {name: Noor Haddad}
        rows: {sql: "SELECT name FROM author WHERE id = ${id}", match: [{name: Noor Haddad}]}
      - {name: with an empty name, use: refused, request: {json: {name: ""}}}

  - name: adding a book
    use: clean
    request: POST /books
    steps:
      - name: published
        request: {json: {<<: *new, published: true}}
        status: 201
        json: {<<: *new, id: {$type: integer}}
        rows: {sql: *own, match: [{title: Paper Moons, author_id: 2, price_cents: 1450, stock: 0, published: true, published_on: "2024-02-29"}]}
      - {name: a draft by default, request: {json: {<<: *new, authorId: 3}}, status: 201, rows: {sql: *own, match: [{published: false}]}}
      - {name: no title, use: refused, request: {json: {authorId: 2, priceCents: 1450, publishedOn: "2024-02-29"}}}
      - {name: an unknown author, use: refused, request: {json: {<<: *new, authorId: 999}}}
      - {name: published under no name, use: refused, request: {json: {<<: *new, authorId: 3, published: true}}}

  - name: changing a book
    use: shelf
    steps:
      - name: its title
        request: {method: PATCH, path: /books/101, json: {title: High Water}}
        json: {id: 101, title: High Water}
        rows: {sql: *own, match: [{title: High Water, price_cents: 350, stock: 4, published: true}, {title: Half Written}]}
      - name: publishing a draft
        request: {method: PATCH, path: /books/102, json: {authorId: 1, published: true}}
        rows: {sql: *own, match: [{}, {author_id: 1, published: true}]}
      - {name: publishing under no name, use: refused, request: {method: PATCH, path: /books/102, json: {published: true}}}
      - {name: deleting, request: DELETE /books/102, status: 204, rows: {sql: *own, match: [{title: Low Water}]}}
      - {name: deleting one that was sold, use: refused, request: DELETE /books/1, status: 409}
