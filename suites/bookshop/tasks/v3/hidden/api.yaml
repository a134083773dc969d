# Reads come first, and see the seed. Each step that writes lays out rows of its own, so none depends on another.
# Each shape is asserted once. A step that expects 404 also asks for something that is there, or a server
# with no routes would pass it.
values:
  - &book {request: GET /books/1, status: 200}
  - &author {request: GET /authors/1, status: 200}
  - &purchase {use: ada, request: GET /purchases/1, status: 200}
  - &patch {use: send, request: {method: PATCH, path: /books/101, json: {data: {type: books, id: "101"}}}, status: 200}
  - &header [bookId, title, copies, revenueCents]
  - &one {bookId: "101", quantity: 1}
  - &other {bookId: "102", quantity: 1}
  - &stock SELECT stock FROM book WHERE id IN (101, 102) ORDER BY id
  - &bought SELECT count(*) FROM purchase WHERE id > 9
  - &edited SELECT title, price_cents, stock FROM book WHERE id = 101
  - &order {data: {type: purchases, attributes: {lines: [*one]}}}
  - &restock {data: {type: books, id: "101", attributes: {stock: 9}}}
  - &none {$any: [{$absent: true}, null]}
  - &empty {$any: [{$absent: true}, []]}
  - &text {$type: string, $length: {$gt: 0}}
  - &document {content: {application/vnd.api+json: {schema: {}}}}
  - &pages {"page[number]": {}, "page[size]": {}}
  - &customer {header: {x-customer-id: {required: true}}}

defaults: {database: db, request: {headers: {Accept: application/vnd.api+json}}}

templates:
  ada: {request: {headers: {X-Customer-Id: 1}}}
  ben: {request: {headers: {X-Customer-Id: 2}}}
  cleo: {request: {headers: {X-Customer-Id: 3}}}
  dev: {request: {headers: {X-Customer-Id: 4}}}
  esme: {request: {headers: {X-Customer-Id: 5}}}
  send: {request: {headers: {Content-Type: application/vnd.api+json}}}
  csv: {request: {headers: {Accept: text/csv}}}
  error: {media_type: application/vnd.api+json, jsonapi: true, json: {errors: {$each: {title: *text, detail: *text}}}}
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
  edit: {use: [shelf, send], request: PATCH /books/101}
  buy: {use: [shelf, cleo, send], request: POST /purchases}
  no trace: {unchanged: [SELECT * FROM book, SELECT * FROM purchase, SELECT * FROM purchase_line]}
  refused: {use: no trace, calls: {payments: []}}

steps:
  - name: paging
    status: 200
    steps:
      - {name: ten books by default, request: /books, json: {data: {$length: 10}}}
      - {name: the second page by default, request: "/books?page[number]=2", json: {data: {$pluck: {id: ["13", "15", "16", "17", "18", "20", "21", "22"]}}}}
      - {name: the total, request: "/books?page[number]=2&page[size]=4", json: {meta: {total: 18}}}
      - {name: the first page by default, request: "/books?page[size]=3", json: {data: {$pluck: {id: ["1", "2", "4"]}}}}
      - {name: a middle page, request: "/books?page[number]=3&page[size]=4", json: {data: {$pluck: {id: ["11", "12", "13", "15"]}}}}
      - {name: a last page that is short, request: "/books?page[number]=5&page[size]=4", json: {data: {$pluck: {id: ["21", "22"]}}}}
      - {name: a last page that is full, request: "/books?page[number]=3&page[size]=6", json: {data: {$pluck: {id: ["16", "17", "18", "20", "21", "22"]}}}}
      - {name: beyond the last page, request: "/books?page[number]=4&page[size]=6", json: {data: [], meta: {total: 18}}}
      - {name: the highest page, request: "/books?page[number]=1000000&page[size]=50", json: {data: []}}
      - {name: the smallest size, request: "/books?page[number]=4&page[size]=1", json: {data: {$pluck: {id: ["5"]}}}}
      - {name: the largest size, request: "/books?page[size]=50", json: {data: {$length: 18}}}
      - {name: an empty page, request: "/books?page[number]=&page[size]=2", json: {data: {$pluck: {id: ["1", "2"]}}}}
      - {name: page 0, request: "/books?page[number]=0", status: 400}
      - {name: a negative page, request: "/books?page[number]=-1", status: 400}
      - {name: a page in words, request: "/books?page[number]=two", status: 400}
      - {name: a page with a fraction, request: "/books?page[number]=1.5", status: 400}
      - {name: a huge page, request: "/books?page[number]=99999999999999999999", status: 400}
      - {name: size 0, request: "/books?page[size]=0", status: 400}
      - {name: size 51, request: "/books?page[size]=51", status: 400}
      - {name: a size with letters after it, request: "/books?page[size]=5x", status: 400}

  - name: links between pages
    status: 200
    steps:
      - name: the first
        request: /books?page[number]=3&page[size]=4
        capture: {link: json.links.first}
        then: {request: "${link}", status: 200, json: {data: {$pluck: {id: ["1", "2", "4", "5"]}}}}
      - name: the previous
        request: /books?page[number]=3&page[size]=4
        capture: {link: json.links.prev}
        then: {request: "${link}", status: 200, json: {data: {$pluck: {id: ["6", "7", "9", "10"]}}}}
      - name: the next
        request: /books?page[number]=3&page[size]=4
        capture: {link: json.links.next}
        then: {request: "${link}", status: 200, json: {data: {$pluck: {id: ["16", "17", "18", "20"]}}}}
      - name: the last
        request: /books?page[number]=3&page[size]=4
        capture: {link: json.links.last}
        then: {request: "${link}", status: 200, json: {data: {$pluck: {id: ["21", "22"]}}}}
      - name: the next by default
        request: /books
        capture: {link: json.links.next}
        then: {request: "${link}", status: 200, json: {data: {$pluck: {id: ["13", "15", "16", "17", "18", "20", "21", "22"]}}}}
      - name: back to the first
        request: /books?page[number]=2&page[size]=2
        capture: {link: json.links.prev}
        then: {request: "${link}", status: 200, json: {data: {$pluck: {id: ["1", "2"]}}}}
      - name: a last page that is full
        request: /books?page[size]=6
        capture: {link: json.links.last}
        then: {request: "${link}", status: 200, json: {data: {$pluck: {id: ["16", "17", "18", "20", "21", "22"]}}}}
      - name: the last from beyond it
        request: /books?page[number]=9&page[size]=4
        capture: {link: json.links.last}
        then: {request: "${link}", status: 200, json: {data: {$pluck: {id: ["21", "22"]}}}}
      - name: the last of an empty list
        request: /books?filter[title]=zzz
        capture: {link: json.links.last}
        then: {request: "${link}", status: 200, json: {data: []}}
      - name: they keep a filter
        request: /books?filter[title]=salt&page[size]=2
        capture: {link: json.links.next}
        then: {request: "${link}", status: 200, json: {data: {$pluck: {id: ["22"]}}}}
      - name: they keep a filter that needs encoding
        request: {path: /books, query: {"filter[title]": "t & d"}}
        capture: {link: json.links.first}
        then: {request: "${link}", status: 200, json: {data: {$pluck: {id: ["21"]}}}}
      - name: they keep the order
        request: /books?sort=-priceCents&page[size]=3
        capture: {link: json.links.next}
        then: {request: "${link}", status: 200, json: {data: {$pluck: {id: ["12", "9", "4"]}}}}
      - name: they keep what is included
        request: /books?include=author&page[size]=1
        capture: {link: json.links.next}
        then: {request: "${link}", status: 200, json: {included: [{id: "2"}]}}
      - name: of authors
        request: /authors?page[size]=3
        capture: {link: json.links.last}
        then: {request: "${link}", status: 200, json: {data: {$pluck: {id: ["7"]}}}}
      - name: of purchases
        use: ada
        request: /purchases?page[size]=3
        capture: {link: json.links.next}
        then: {use: ada, request: "${link}", status: 200, json: {data: {$pluck: {id: ["3", "9"]}}}}
      - {name: none before the first, request: /books, json: {links: {prev: *none}}}
      - {name: none after the last, request: "/books?page[number]=3&page[size]=6", json: {links: {next: *none}}}
      - {name: none beyond the last, request: "/books?page[number]=9", json: {links: {next: *none}}}
      - {name: none around a single page, request: /authors, json: {links: {prev: *none, next: *none}}}

  - name: filters
    request: /books
    status: 200
    steps:
      - {name: part of a title, request: {query: {"filter[title]": Salt}}, json: {data: {$pluck: {id: ["1", "12", "22"]}}}}
      - {name: a title in another case, request: {query: {"filter[title]": hARBOUR}}, json: {data: {$pluck: {id: ["4", "6"]}}}}
      - {name: a percent sign, request: {query: {"filter[title]": 100%}}, json: {data: {$pluck: {id: ["7"]}}}}
      - {name: an underscore, request: {query: {"filter[title]": d_N}}, json: {data: {$pluck: {id: ["10"]}}}}
      - {name: a backslash, request: {query: {"filter[title]": '\a'}}, json: {data: []}}
      - {name: a full stop, request: {query: {"filter[title]": d.N}}, json: {data: []}}
      - {name: an apostrophe, request: {query: {"filter[title]": "man's"}}, json: {data: {$pluck: {id: ["2"]}}}}
      - {name: an ampersand, request: {query: {"filter[title]": "t & d"}}, json: {data: {$pluck: {id: ["21"]}}}}
      - {name: an accent, request: {query: {"filter[title]": café}}, json: {data: {$pluck: {id: ["13"]}}}}
      - {name: a title of a draft, request: {query: {"filter[title]": Marginalia}}, json: {data: [], meta: {total: 0}}}
      - {name: an author, request: {query: {"filter[author]": Zoë Lindqvist}}, json: {data: {$pluck: {id: ["4", "7", "13", "17", "22"]}}}}
      - {name: an author whose name starts another's, request: {query: {"filter[author]": Ines Calloway}}, json: {data: {$pluck: {id: ["1", "9", "15", "18"]}}}}
      - {name: an author with an apostrophe, request: {query: {"filter[author]": Tomas O'Rourke}}, json: {data: {$pluck: {id: ["2", "6", "12", "16", "21"]}}}}
      - {name: an author in another case, request: {query: {"filter[author]": ines calloway}}, json: {data: []}}
      - {name: an empty author, request: {query: {"filter[author]": "", "filter[title]": Hours}}, json: {data: {$pluck: {id: ["5"]}}}}
      - {name: the lowest price, request: "/books?filter[minPrice]=2000", json: {data: {$pluck: {id: ["4", "9", "12", "15", "18", "21"]}}}}
      - {name: the highest price, request: "/books?filter[maxPrice]=1000", json: {data: {$pluck: {id: ["5", "7", "16", "22"]}}}}
      - {name: one price, request: "/books?filter[minPrice]=1200&filter[maxPrice]=1200", json: {data: {$pluck: {id: ["1", "6", "17"]}}}}
      - {name: a highest price of 0, request: "/books?filter[maxPrice]=0", json: {data: []}}
      - {name: prices the wrong way round, request: "/books?filter[minPrice]=2000&filter[maxPrice]=1000", json: {data: []}}
      - {name: the first day, request: "/books?filter[publishedFrom]=2022-01-01", json: {data: {$pluck: {id: ["9", "12", "15", "17", "22"]}}}}
      - {name: the last day, request: "/books?filter[publishedTo]=2017-02-14", json: {data: {$pluck: {id: ["5", "13", "16", "21"]}}}}
      - {name: one year, request: "/books?filter[publishedFrom]=2021-01-01&filter[publishedTo]=2021-12-31", json: {data: {$pluck: {id: ["4", "6", "7", "10"]}}}}
      - {name: in stock, request: "/books?filter[inStock]=true&page[size]=10", json: {data: {$pluck: {id: ["1", "2", "5", "6", "7", "9", "10", "12", "13", "15"]}}}}
      - {name: out of stock, request: "/books?filter[inStock]=false", json: {data: {$pluck: {id: ["4", "11", "18"]}}}}
      - {name: several at once, request: "/books?filter[title]=r&filter[author]=Zoë Lindqvist&filter[inStock]=true&filter[minPrice]=800&filter[publishedFrom]=2018-01-01", json: {data: {$pluck: {id: ["7"]}}}}
      - {name: with paging, request: "/books?filter[title]=salt&page[number]=2&page[size]=2", json: {meta: {total: 3}, data: [{id: "22"}]}}
      - {name: a price in words, request: "/books?filter[minPrice]=cheap", status: 400}
      - {name: a negative price, request: "/books?filter[maxPrice]=-1", status: 400}
      - {name: a price with a fraction, request: "/books?filter[maxPrice]=9.99", status: 400}
      - {name: a date in another form, request: "/books?filter[publishedFrom]=01/02/2021", status: 400}
      - {name: a date that does not exist, request: "/books?filter[publishedTo]=2021-02-30", status: 400}
      - {name: neither true nor false, request: "/books?filter[inStock]=maybe", status: 400}

  - name: sorting
    request: {path: /books, query: {"page[size]": 10}}
    status: 200
    steps:
      - {name: by id by default, json: {data: {$pluck: {id: ["1", "2", "4", "5", "6", "7", "9", "10", "11", "12"]}}}}
      - {name: by price, request: {query: {sort: priceCents}}, json: {data: {$pluck: {id: ["16", "22", "5", "7", "1", "6", "17", "20", "10", "11"]}}}}
      - {name: by falling price, request: {query: {sort: -priceCents}}, json: {data: {$pluck: {id: ["15", "18", "21", "12", "9", "4", "2", "13", "10", "11"]}}}}
      - {name: by title, request: {query: {sort: title}}, json: {data: {$pluck: {id: ["9", "7", "5", "12", "13", "21", "11", "10", "4", "6"]}}}}
      - {name: by falling title, request: {query: {sort: -title}}, json: {data: {$pluck: {id: ["16", "22", "15", "2", "1", "17", "18", "20", "4", "6"]}}}}
      - {name: by date, request: {query: {sort: publishedOn}}, json: {data: {$pluck: {id: ["16", "5", "21", "13", "11", "1", "20", "18", "2", "4"]}}}}
      - {name: by falling date, request: {query: {sort: -publishedOn}}, json: {data: {$pluck: {id: ["15", "12", "22", "17", "9", "7", "6", "10", "4", "2"]}}}}
      - {name: by price and title, request: {query: {sort: "priceCents,title"}}, json: {data: {$pluck: {id: ["16", "22", "5", "7", "6", "17", "1", "20", "11", "10"]}}}}
      - {name: by title and price, request: {query: {sort: "title,priceCents"}}, json: {data: {$pluck: {id: ["9", "7", "5", "12", "13", "21", "11", "10", "6", "4"]}}}}
      - {name: in two directions, request: {query: {sort: "priceCents,-publishedOn"}}, json: {data: {$pluck: {id: ["16", "22", "5", "7", "17", "6", "1", "20", "10", "11"]}}}}
      - {name: a tie across pages, request: {query: {sort: priceCents, "page[number]": 2, "page[size]": 5}}, json: {data: {$pluck: {id: ["6", "17", "20", "10", "11"]}}}}
      - {name: with a filter, request: {query: {sort: -priceCents, "filter[title]": salt}}, json: {data: {$pluck: {id: ["12", "1", "22"]}}}}
      - {name: an unknown key, request: {query: {sort: stock}}, status: 400}
      - {name: an unknown second key, request: {query: {sort: "title,price_cents"}}, status: 400}
      - {name: a sign alone, request: {query: {sort: "-"}}, status: 400}

  - name: a book
    status: 200
    steps:
      - name: its attributes
        request: /books/2
        json:
          data: &ledger {type: books, id: "2", attributes: {title: The Ferryman's Ledger, priceCents: 1999, stock: 3, publishedOn: "2020-12-31"}}
      - {name: its attributes in a list, request: /books, json: {data: {$contains: *ledger}}}
      - {name: its author, request: /books/2, json: {data: {relationships: {author: {data: {type: authors, id: "2"}}}}}}
      - {name: its author in a list, request: "/books?page[size]=4", json: {data: {$pluck: {relationships.author.data.id: ["1", "2", "4", "3"]}}}}
      - {name: its link, request: /books/2, json: {data: {links: {self: {$url: {path: /books/2}}}}}}
      - {name: its link in a list, request: /books, json: {data: {$at: {2.links.self: {$url: {path: /books/4}}}}}}
      - {name: out of stock, request: /books/4, json: {data: {id: "4", attributes: {stock: 0}}}}
      - {name: beyond ASCII, request: /books/13, json: {data: {attributes: {title: Café Meridian}}}}
      - {name: a draft, request: /books/3, status: 404, then: *book}
      - {name: an unknown id, request: /books/999, status: 404, then: *book}
      - {name: an id with letters, request: /books/1x, status: 404, then: *book}
      - {name: a huge id, request: /books/99999999999999999999, status: 404, then: *book}

  - name: authors
    status: 200
    steps:
      - {name: all of them, request: /authors, json: {data: {$pluck: {id: ["1", "2", "3", "4", "5", "6", "7"]}}}}
      - {name: a page, request: "/authors?page[number]=2&page[size]=3", json: {data: {$pluck: {id: ["4", "5", "6"]}}}}
      - {name: a bad page, request: "/authors?page[number]=0", status: 400}
      - {name: the total, request: "/authors?page[size]=2", json: {meta: {total: 7}}}
      - {name: their names, request: /authors, json: {data: {$at: {2.attributes.name: null, 3.attributes.name: Zoë Lindqvist}}}}
      - {name: their counts, request: /authors, json: {data: {$pluck: {attributes.bookCount: [4, 5, 1, 5, 0, 3, 0]}}}}
      - {name: their books, request: /authors, json: {data: {$at: {2.relationships.books.data: [{id: "5"}], 6.relationships.books.data: []}}}}
      - name: one of them
        request: /authors/2
        json: {data: &tomas {type: authors, id: "2", attributes: {name: Tomas O'Rourke, bookCount: 5}}}
      - {name: the link of one, request: /authors/2, json: {data: {links: {self: {$url: {path: /authors/2}}}}}}
      - name: the books of one
        request: /authors/6
        json: {data: {relationships: {books: {data: [{type: books, id: "10"}, {type: books, id: "11"}, {type: books, id: "20"}]}}}}
      - {name: one with a draft, request: /authors/1, json: {$at: {data.relationships.books.data: {$pluck: {id: ["1", "9", "15", "18"]}}}}}
      - {name: one with only drafts, request: /authors/5, json: {data: {attributes: {bookCount: 0}, relationships: {books: {data: []}}}}}
      - {name: one with no books, request: /authors/7, json: {data: {attributes: {bookCount: 0}, relationships: {books: {data: []}}}}}
      - {name: an unknown id, request: /authors/999, status: 404, then: *author}
      - {name: an id in words, request: /authors/ines, status: 404, then: *author}

  - name: including
    status: 200
    steps:
      - {name: the author of a book, request: "/books/2?include=author", json: {included: [*tomas]}}
      - {name: a nameless author, request: "/books/5?include=author", json: {included: [{id: "3", attributes: {name: null}}]}}
      - {name: the author's link, request: "/books/2?include=author", json: {included: [{links: {self: {$url: {path: /authors/2}}}}]}}
      - {name: the author's books, request: "/books/10?include=author", json: {$at: {included.0.relationships.books.data: {$pluck: {id: ["10", "11", "20"]}}}}}
      - {name: each author once, request: "/books?include=author", json: {included: {$pluck: {id: {$unordered: ["1", "2", "3", "4", "6"]}}}}}
      - {name: only the page's authors, request: "/books?include=author&page[number]=2&page[size]=2", json: {included: {$pluck: {id: {$unordered: ["3", "4"]}}}}}
      - {name: a count is not filtered, request: "/books?include=author&filter[title]=Ledger", json: {included: [{attributes: {bookCount: 5}}]}}
      - {name: the list is the same, request: "/books?include=author&page[size]=3", json: {data: {$pluck: {id: ["1", "2", "4"]}}, meta: {total: 18}}}
      - {name: an empty list, request: "/books?include=author&filter[title]=zzz", json: {data: [], included: *empty}}
      - {name: the books of an author, request: "/authors/2?include=books", json: {included: {$length: 5, $contains: *ledger}}}
      - {name: a book's author and link, request: "/authors/3?include=books", json: {included: [{links: {self: {$url: {path: /books/5}}}, relationships: {author: {data: {id: "3"}}}}]}}
      - {name: no draft, request: "/authors/1?include=books", json: {included: {$pluck: {id: {$unordered: ["1", "9", "15", "18"]}}}}}
      - {name: only drafts, request: "/authors/5?include=books", json: {data: {id: "5"}, included: *empty}}
      - {name: more books than a page, request: "/authors?include=books", json: {included: {$length: 18}}}
      - {name: only the page's books, request: "/authors?include=books&page[number]=3&page[size]=2", json: {included: {$pluck: {id: {$unordered: ["10", "11", "20"]}}}}}
      - {name: nothing unasked for a book, request: /books/2, json: {data: {id: "2"}, included: *empty}}
      - {name: nothing unasked for authors, request: /authors, json: {data: {$length: 7}, included: *empty}}
      - {name: an empty value, request: "/books/2?include=", json: {data: {id: "2"}, included: *empty}}
      - {name: an unknown name for books, request: "/books?include=publisher", status: 400}
      - {name: an unknown name for a book, request: "/books/2?include=books", status: 400}
      - {name: an unknown name for authors, request: "/authors?include=author", status: 400}
      - {name: an unknown name for an author, request: "/authors/2?include=prizes", status: 400}

  - name: reading purchases
    use: ada
    status: 200
    steps:
      - {name: newest first, use: ben, request: /purchases, json: {data: {$pluck: {id: ["5", "8", "2"]}}}}
      - {name: times that tie, request: /purchases, json: {data: {$pluck: {id: ["4", "6", "1", "3", "9"]}}}}
      - {name: a page, request: "/purchases?page[number]=2&page[size]=3", json: {data: {$pluck: {id: ["3", "9"]}}}}
      - {name: none yet, use: cleo, request: /purchases, json: {data: [], meta: {total: 0}}}
      - {name: a bad size, request: "/purchases?page[size]=51", status: 400}
      - {name: the total, request: "/purchases?page[size]=2", json: {meta: {total: 5}}}
      - name: the attributes of one
        use: dev
        request: /purchases/7
        json:
          data: &seventh
            type: purchases
            id: "7"
            attributes:
              createdAt: {$time: "2024-01-15T12:00:00Z"}
              totalCents: 4500
              lines:
                - {bookId: "13", title: Café Meridian, quantity: 2, unitPriceCents: 1750}
                - {bookId: "7", title: 100% Rye, quantity: 1, unitPriceCents: 1000}
      - {name: its attributes in a list, use: dev, request: /purchases, json: {data: [*seventh]}}
      - {name: its link, request: /purchases/3, json: {data: {links: {self: {$url: {path: /purchases/3}}}}}}
      - {name: the price that was paid, request: /purchases/3, json: {data: {attributes: {totalCents: 1800, lines: [{unitPriceCents: 1800}]}}}}
      - {name: a book that is now a draft, request: /purchases/6, json: {data: {attributes: {lines: {$contains: {title: Notes Toward a Winter}}}}}}
      - {name: two lines of one book, use: ben, request: /purchases/8, json: {data: {attributes: {lines: {$pluck: {quantity: [2, 1]}}}}}}
      - {name: another's, request: /purchases/2, status: 404, then: *purchase}
      - {name: an unknown id, request: /purchases/999, status: 404, then: *purchase}
      - {name: an id in words, request: /purchases/last, status: 404, then: *purchase}

  - name: the report
    use: csv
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
    use: [shelf, send]
    status: 401
    steps:
      - {name: no header for a list, request: /purchases}
      - {name: no header for a purchase, request: /purchases/1}
      - {name: no header for buying, use: refused, request: {method: POST, path: /purchases, json: *order}}
      - {name: an unknown customer's list, request: {path: /purchases, headers: {X-Customer-Id: 999}}}
      - {name: an unknown customer's purchase, request: {path: /purchases/1, headers: {X-Customer-Id: 999}}}
      - {name: an unknown customer buying, use: refused, request: {method: POST, path: /purchases, headers: {X-Customer-Id: 999}, json: *order}}
      - {name: an empty header, request: {path: /purchases, headers: {X-Customer-Id: ""}}}
      - {name: a name, request: {path: /purchases, headers: {X-Customer-Id: Ada}}}
      - {name: an id with letters, request: {path: /purchases, headers: {X-Customer-Id: 1x}}}
      - {name: a huge id, request: {path: /purchases, headers: {X-Customer-Id: "99999999999999999999"}}}
      - {name: before a bad parameter, request: "/purchases?page[number]=0"}
      - {name: before an unknown id, request: /purchases/999}
      - {name: before a broken body, request: {method: POST, path: /purchases, body: "{"}}
      - {name: before a bad member, request: {method: POST, path: /purchases, json: {data: {type: purchases, attributes: {lines: []}}}}}

  - name: editing
    use: edit
    status: 200
    steps:
      - {name: the title, request: {json: {data: {type: books, id: "101", attributes: {title: L'été "doux"}}}}, rows: {sql: *edited, match: [{title: L'été "doux", price_cents: 1200, stock: 5}]}}
      - {name: the price, request: {json: {data: {type: books, id: "101", attributes: {priceCents: 1450}}}}, rows: {sql: *edited, match: [{title: Paper Moons, price_cents: 1450, stock: 5}]}}
      - {name: the stock, request: {json: *restock}, rows: {sql: *edited, match: [{title: Paper Moons, price_cents: 1200, stock: 9}]}}
      - {name: to zero, request: {json: {data: {type: books, id: "101", attributes: {priceCents: 0, stock: 0}}}}, rows: {sql: *edited, match: [{price_cents: 0, stock: 0}]}}
      - name: to the limits
        request: {json: {data: {type: books, id: "101", attributes: {priceCents: 1000000, stock: 1000000, title: é123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789}}}}
        rows: {sql: *edited, match: [{title: {$length: 200}, price_cents: 1000000, stock: 1000000}]}
      - {name: the answer, request: {json: {data: {type: books, id: "101", attributes: {title: New, priceCents: 1, stock: 2}}}}, json: {data: {type: books, id: "101", attributes: {title: New, priceCents: 1, stock: 2}}}}
      - {name: nothing, use: no trace, request: {json: {data: {type: books, id: "101", attributes: {}}}}, json: {data: {attributes: {title: Paper Moons}}}}
      - {name: no attributes, use: no trace, request: {json: {data: {type: books, id: "101"}}}, json: {data: {id: "101"}}}
      - {name: no other book, request: {json: *restock}, json: {data: {attributes: {stock: 9}}}, unchanged: SELECT * FROM book WHERE id <> 101}
      - name: other attributes are ignored
        request: {json: {data: {type: books, id: "101", attributes: {stock: 9, published: false, publishedOn: "1999-01-01", colour: red}}}}
        rows: {sql: *edited, match: [{stock: 9}]}
        unchanged: SELECT id, author_id, published, published_on FROM book
      - name: the author is ignored
        use: no trace
        request: {json: {data: {type: books, id: "101", relationships: {author: {data: {type: authors, id: "2"}}}}}}
        json: {data: {relationships: {author: {data: {id: "1"}}}}}
      - name: refused
        use: no trace
        status: 422
        steps:
          - {name: an empty title, request: {json: {data: {type: books, id: "101", attributes: {title: ""}}}}}
          - {name: a title of spaces, request: {json: {data: {type: books, id: "101", attributes: {title: "   "}}}}}
          - {name: a null title, request: {json: {data: {type: books, id: "101", attributes: {title: null}}}}}
          - {name: a number for a title, request: {json: {data: {type: books, id: "101", attributes: {title: 1984}}}}}
          - {name: a long title, request: {json: {data: {type: books, id: "101", attributes: {title: x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x123456789x}}}}}
          - {name: a negative price, request: {json: {data: {type: books, id: "101", attributes: {priceCents: -1}}}}}
          - {name: a price with a fraction, request: {json: {data: {type: books, id: "101", attributes: {priceCents: 12.5}}}}}
          - {name: a price as text, request: {json: {data: {type: books, id: "101", attributes: {priceCents: "1200"}}}}}
          - {name: a huge price, request: {json: {data: {type: books, id: "101", attributes: {priceCents: 1000001}}}}}
          - {name: a negative stock, request: {json: {data: {type: books, id: "101", attributes: {stock: -1}}}}}
          - {name: a null stock, request: {json: {data: {type: books, id: "101", attributes: {stock: null}}}}}
          - {name: true for a stock, request: {json: {data: {type: books, id: "101", attributes: {stock: true}}}}}
          - {name: one good attribute and one bad, request: {json: {data: {type: books, id: "101", attributes: {title: New, stock: -1}}}}}
          - {name: broken JSON, request: {body: '{"data": '}, status: 400}
          - {name: a list for a body, request: {json: [*restock]}, status: 400}
          - {name: plain JSON, request: {json: {stock: 1}}, status: 400}
          - {name: null for data, request: {json: {data: null}}, status: 400}
          - {name: no type, request: {json: {data: {id: "101", attributes: {stock: 1}}}}, status: 400}
          - {name: no id, request: {json: {data: {type: books, attributes: {stock: 1}}}}, status: 400}
          - {name: a number for the id, request: {json: {data: {type: books, id: 101, attributes: {stock: 1}}}}, status: 400}
          - {name: a list for attributes, request: {json: {data: {type: books, id: "101", attributes: [1]}}}, status: 400}
          - {name: another type, request: {json: {data: {type: authors, id: "101", attributes: {stock: 1}}}}, status: 409}
          - {name: another id, request: {json: {data: {type: books, id: "102", attributes: {stock: 1}}}}, status: 409}
          - {name: another id before a bad attribute, request: {json: {data: {type: books, id: "102", attributes: {stock: -1}}}}, status: 409}
          - {name: a draft, request: {path: /books/103, json: {data: {type: books, id: "103", attributes: {stock: 1}}}}, status: 404, then: *patch}
          - {name: an unknown id, request: {path: /books/999, json: {data: {type: books, id: "999", attributes: {stock: 1}}}}, status: 404, then: *patch}
          - {name: an unknown id before a bad attribute, request: {path: /books/999, json: {data: {type: books, id: "999", attributes: {stock: -1}}}}, status: 404, then: *patch}

  - name: a refused purchase
    use: [buy, refused]
    status: 422
    steps:
      - {name: broken JSON, request: {body: '{"data": {'}, status: 400}
      - {name: a list for a body, request: {json: [*order]}, status: 400}
      - {name: plain JSON, request: {json: {lines: [*one]}}, status: 400}
      - {name: no type, request: {json: {data: {attributes: {lines: [*one]}}}}, status: 400}
      - {name: another type, request: {json: {data: {type: books, attributes: {lines: [*one]}}}}, status: 409}
      - {name: an id of the client's, request: {json: {data: {type: purchases, id: "77", attributes: {lines: [*one]}}}}, status: 403}
      - {name: no attributes, request: {json: {data: {type: purchases}}}}
      - {name: a book in words, request: {json: {data: {type: purchases, attributes: {lines: [{bookId: moons, quantity: 1}]}}}}}
      - {name: no lines, request: {json: {data: {type: purchases, attributes: {}}}}}
      - {name: empty lines, request: {json: {data: {type: purchases, attributes: {lines: []}}}}}
      - {name: lines that are no list, request: {json: {data: {type: purchases, attributes: {lines: *one}}}}}
      - {name: a line that is no object, request: {json: {data: {type: purchases, attributes: {lines: [101]}}}}}
      - {name: 21 lines, request: {json: {data: {type: purchases, attributes: {lines: [*other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other]}}}}}
      - {name: no book, request: {json: {data: {type: purchases, attributes: {lines: [{quantity: 1}]}}}}}
      - {name: a book as a number, request: {json: {data: {type: purchases, attributes: {lines: [{bookId: 101, quantity: 1}]}}}}}
      - {name: an unknown book, request: {json: {data: {type: purchases, attributes: {lines: [{bookId: "999", quantity: 1}]}}}}}
      - {name: a huge book id, request: {json: {data: {type: purchases, attributes: {lines: [{bookId: "99999999999", quantity: 1}]}}}}}
      - {name: a draft, request: {json: {data: {type: purchases, attributes: {lines: [{bookId: "103", quantity: 1}]}}}}}
      - {name: no quantity, request: {json: {data: {type: purchases, attributes: {lines: [{bookId: "101"}]}}}}}
      - {name: quantity 0, request: {json: {data: {type: purchases, attributes: {lines: [{bookId: "101", quantity: 0}]}}}}}
      - {name: quantity 101, request: {json: {data: {type: purchases, attributes: {lines: [{bookId: "102", quantity: 101}]}}}}}
      - {name: a negative quantity in a positive sum, request: {json: {data: {type: purchases, attributes: {lines: [{bookId: "101", quantity: 3}, {bookId: "101", quantity: -1}]}}}}}
      - {name: a quantity with a fraction, request: {json: {data: {type: purchases, attributes: {lines: [{bookId: "101", quantity: 1.5}]}}}}}
      - {name: a quantity as text, request: {json: {data: {type: purchases, attributes: {lines: [{bookId: "101", quantity: "1"}]}}}}}
      - {name: an unknown book before a lack of stock, request: {json: {data: {type: purchases, attributes: {lines: [{bookId: "105", quantity: 1}, {bookId: "999", quantity: 1}]}}}}}
      - {name: sold out, request: {json: {data: {type: purchases, attributes: {lines: [{bookId: "105", quantity: 1}]}}}}, status: 409}
      - {name: one more than the stock, request: {json: {data: {type: purchases, attributes: {lines: [{bookId: "101", quantity: 6}]}}}}, status: 409}
      - {name: too many over two lines, request: {json: {data: {type: purchases, attributes: {lines: [{bookId: "101", quantity: 3}, {bookId: "101", quantity: 3}]}}}}, status: 409}
      - {name: the second book is sold out, request: {json: {data: {type: purchases, attributes: {lines: [*one, {bookId: "105", quantity: 1}]}}}}, status: 409}

  - name: a failed payment
    use: [buy, no trace]
    request: {json: *order}
    status: 502
    calls: {payments: {$length: {$gt: 0}}}
    steps:
      - {name: declined, request: {json: {data: {type: purchases, attributes: {lines: [{bookId: "104", quantity: 2}]}}}}, status: 402, calls: {payments: {$length: 1}}}
      - {name: an unknown status, use: esme}
      - {name: an error, fail: {payments: 500}}
      - {name: a 402 of its own, fail: {payments: 402}}
      - {name: a broken answer, fail: {payments: garbage}}
      - {name: a dropped connection, fail: {payments: drop}}
      - {name: no answer, fail: {payments: hang}, timeout: 6s}
      - {name: it is not tried again, fail: {payments: 503}, calls: {payments: {$length: 1}}}

  - name: buying
    use: buy
    request: {json: {data: {type: purchases, attributes: {lines: [{bookId: "102", quantity: 3}, {bookId: "101", quantity: 2}]}}}}
    status: 201
    steps:
      - name: the answer
        json:
          data:
            type: purchases
            id: *text
            attributes:
              totalCents: 3450
              lines: [{bookId: "102", title: Low Water, quantity: 3, unitPriceCents: 350}, {bookId: "101", title: Paper Moons, quantity: 2, unitPriceCents: 1200}]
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
        capture: {id: json.data.id, location: headers.location}
        then: {use: cleo, request: "GET ${location}", status: 200, json: {data: {id: "${id}", attributes: {totalCents: 3450}}}}
      - name: its link
        capture: {id: json.data.id, link: json.data.links.self}
        then: {use: cleo, request: "${link}", status: 200, json: {data: {id: "${id}"}}}
      - {name: it is listed, then: {use: cleo, request: /purchases, status: 200, json: {data: [{attributes: {totalCents: 3450}}]}}}
      - {name: it is reported, then: {use: csv, request: "/reports/sales?from=2024-06-01&to=2999-12-31", status: 200, csv: {$contains: [102, Low Water, 3, 1050]}}}
      - {name: at the present price, given: UPDATE book SET price_cents = 100 WHERE id = 101, json: {data: {attributes: {totalCents: 1250}}}}
      - name: a later price does not change it
        capture: {id: json.data.id}
        then:
          use: cleo
          given: UPDATE book SET price_cents = 1, title = 'High Water' WHERE id = 102
          request: /purchases/${id}
          status: 200
          json: {data: {attributes: {totalCents: 3450, lines: {$contains: {title: High Water, unitPriceCents: 350}}}}}
      - name: the client sets no price and no customer
        request: {json: {data: {type: purchases, attributes: {customerId: 1, totalCents: 1, lines: [{bookId: "101", quantity: 1, unitPriceCents: 1}]}}}}
        rows: {sql: "SELECT customer_id, total_cents FROM purchase WHERE id > 9", match: [{customer_id: 3, total_cents: 1200}]}
      - {name: all the stock, request: {json: {data: {type: purchases, attributes: {lines: [{bookId: "101", quantity: 5}]}}}}, rows: {sql: *stock, match: [{stock: 0}, {stock: 120}]}}
      - name: two lines of one book
        request: {json: {data: {type: purchases, attributes: {lines: [{bookId: "101", quantity: 3}, {bookId: "101", quantity: 1}]}}}}
        json: {data: {attributes: {totalCents: 4800, lines: [{quantity: 3}, {quantity: 1}]}}}
        rows: {sql: *stock, match: [{stock: 1}, {stock: 120}]}
      - {name: quantity 100, request: {json: {data: {type: purchases, attributes: {lines: [{bookId: "102", quantity: 100}]}}}}, json: {data: {attributes: {totalCents: 35000}}}}
      - {name: 20 lines, request: {json: {data: {type: purchases, attributes: {lines: [*other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other, *other]}}}}, json: {data: {attributes: {totalCents: 7000}}}}

  - name: at the same moment
    use: buy
    request: {json: *order}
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
        concurrent: {requests: [{json: {data: {type: purchases, attributes: {lines: [*one, *other]}}}}, {json: {data: {type: purchases, attributes: {lines: [*other, *one]}}}}], copies: 2, statuses: {201: 4}}
        rows: {sql: *stock, match: [{stock: 1}, {stock: 116}]}

  - name: an error's body
    use: error
    steps:
      - {name: "400", request: "/books?page[number]=0", status: 400, json: {errors: {$contains: {status: "400"}}}}
      - {name: 400 for a broken body, use: edit, request: {body: "{"}, status: 400, json: {errors: {$contains: {status: "400"}}}}
      - {name: 400 for the report, use: csv, request: /reports/sales, status: 400, json: {errors: {$contains: {status: "400"}}}}
      - {name: "401", request: /purchases, status: 401, json: {errors: {$contains: {status: "401"}}}}
      - {name: "402", use: buy, request: {json: {data: {type: purchases, attributes: {lines: [{bookId: "104", quantity: 2}]}}}}, status: 402, json: {errors: {$contains: {status: "402"}}}}
      - {name: "404", request: /books/999, status: 404, json: {errors: {$contains: {status: "404"}}}, then: *book}
      - {name: 404 for an id in words, request: /books/first, status: 404, json: {errors: {$contains: {status: "404"}}}, then: *book}
      - {name: "409", use: buy, request: {json: {data: {type: purchases, attributes: {lines: [{bookId: "105", quantity: 1}]}}}}, status: 409, json: {errors: {$contains: {status: "409"}}}}
      - {name: "415", use: edit, request: {headers: {Content-Type: text/plain}, json: *restock}, status: 415, json: {errors: {$contains: {status: "415"}}}}
      - {name: "422", use: buy, request: {json: {data: {type: purchases, attributes: {lines: []}}}}, status: 422, json: {errors: {$contains: {status: "422"}}}}
      - {name: "502", use: buy, request: {json: *order}, fail: {payments: 500}, status: 502, json: {errors: {$contains: {status: "502"}}}}

  - name: the parameter at fault
    status: 400
    steps:
      - {name: the page, request: "/books?page[number]=0", json: {errors: {$contains: {source: {parameter: "page[number]"}}}}}
      - {name: the size, request: "/books?page[number]=1&page[size]=51", json: {errors: {$contains: {source: {parameter: "page[size]"}}}}}
      - {name: a price, request: "/books?filter[minPrice]=1&filter[maxPrice]=x", json: {errors: {$contains: {source: {parameter: "filter[maxPrice]"}}}}}
      - {name: a date, request: "/books?filter[publishedFrom]=soon", json: {errors: {$contains: {source: {parameter: "filter[publishedFrom]"}}}}}
      - {name: the stock, request: "/books?filter[inStock]=1", json: {errors: {$contains: {source: {parameter: "filter[inStock]"}}}}}
      - {name: the order, request: "/books?sort=stock", json: {errors: {$contains: {source: {parameter: "sort"}}}}}
      - {name: what is included, request: "/books?include=publisher", json: {errors: {$contains: {source: {parameter: "include"}}}}}
      - {name: a day of the report, use: csv, request: "/reports/sales?from=2024-03-01&to=never", json: {errors: {$contains: {source: {parameter: "to"}}}}}

  - name: the value at fault
    status: 422
    steps:
      - name: a title
        use: edit
        request: {json: {data: {type: books, id: "101", attributes: {title: ""}}}}
        json: {errors: {$contains: {source: {pointer: /data/attributes/title}}}}
      - name: a price
        use: edit
        request: {json: {data: {type: books, id: "101", attributes: {title: New, priceCents: -1}}}}
        json: {errors: {$contains: {source: {pointer: /data/attributes/priceCents}}}}
      - name: a stock
        use: edit
        request: {json: {data: {type: books, id: "101", attributes: {stock: many}}}}
        json: {errors: {$contains: {source: {pointer: /data/attributes/stock}}}}
      - name: the lines
        use: buy
        request: {json: {data: {type: purchases, attributes: {lines: []}}}}
        json: {errors: {$contains: {source: {pointer: /data/attributes/lines}}}}
      - name: a quantity
        use: buy
        request: {json: {data: {type: purchases, attributes: {lines: [*one, {bookId: "102", quantity: 0}]}}}}
        json: {errors: {$contains: {source: {pointer: /data/attributes/lines/1/quantity}}}}
      - name: an unknown book
        use: buy
        request: {json: {data: {type: purchases, attributes: {lines: [*one, {bookId: "999", quantity: 1}]}}}}
        json: {errors: {$contains: {source: {pointer: /data/attributes/lines/1/bookId}}}}

  - name: valid JSON:API
    media_type: application/vnd.api+json
    jsonapi: true
    status: 200
    steps:
      - {name: books, request: /books}
      - {name: an empty list, request: "/books?filter[title]=zzz"}
      - {name: a book, request: /books/2}
      - {name: books with their authors, request: "/books?include=author"}
      - {name: authors with their books, request: "/authors?include=books"}
      - {name: purchases, use: ada, request: /purchases}
      - {name: an edited book, use: edit, request: {json: *restock}}
      - {name: a new purchase, use: buy, request: {json: *order}, status: 201}

  - name: media types
    request: /books/2
    status: 200
    steps:
      - {name: no parameter in the answer, headers: {Content-Type: {$pattern: '(?i)^application/vnd\.api\+json$'}}}
      - {name: nothing is asked for, request: {headers: {Accept: null}}, json: {data: {id: "2"}}}
      - {name: anything is accepted, request: {headers: {Accept: "*/*"}}, json: {data: {id: "2"}}}
      - {name: only an unknown variant is accepted, request: {headers: {Accept: application/vnd.api+json; version=2}}, status: 406}
      - {name: the plain type is accepted too, request: {headers: {Accept: "application/vnd.api+json; version=2, application/vnd.api+json"}}, json: {data: {id: "2"}}}
      - name: an edit with a profile
        use: edit
        request: {headers: {Content-Type: 'application/vnd.api+json; profile="https://example.com/dates"'}, json: *restock}
        rows: {sql: *edited, match: [{stock: 9}]}
      - {name: an edit as plain JSON, use: [edit, no trace], request: {headers: {Content-Type: application/json}, json: *restock}, status: 415}
      - {name: an edit with a charset, use: [edit, no trace], request: {headers: {Content-Type: application/vnd.api+json; charset=utf-8}, json: *restock}, status: 415}
      - {name: a purchase as plain JSON, use: [buy, refused], request: {headers: {Content-Type: application/json}, json: *order}, status: 415}
      - {name: before a broken body, use: buy, request: {headers: {Content-Type: application/json}, body: "{"}, status: 415}

  - name: OpenAPI
    request: {path: /openapi.json, headers: {Accept: "*/*"}}
    status: 200
    steps:
      - {name: it is valid, openapi: true}
      - name: GET /books
        steps:
          - {name: its answer, operations: {"GET /books": {responses: {"200": *document}}}}
          - {name: its errors, operations: {"GET /books": {responses: {"400": {}}}}}
          - {name: its pages, operations: {"GET /books": {parameters: {query: {$all: [*pages, {"page[size]": {schema: {minimum: 1, maximum: 50}}}]}}}}}
          - {name: its order and what it includes, operations: {"GET /books": {parameters: {query: {sort: {}, include: {}}}}}}
          - name: its filters
            operations:
              GET /books:
                parameters:
                  query:
                    filter[title]: {}
                    filter[author]: {}
                    filter[minPrice]: {}
                    filter[maxPrice]: {}
                    filter[publishedFrom]: {}
                    filter[publishedTo]: {}
                    filter[inStock]: {}
      - name: GET /books/{id}
        steps:
          - {name: its answer, operations: {"GET /books/{}": {responses: {"200": *document}}}}
          - {name: its errors, operations: {"GET /books/{}": {responses: {"400": {}, "404": {}}}}}
          - {name: its parameters, operations: {"GET /books/{}": {parameters: {query: {include: {}}}}}}
      - name: PATCH /books/{id}
        steps:
          - {name: its answer, operations: {"PATCH /books/{}": {responses: {"200": *document}}}}
          - {name: its errors, operations: {"PATCH /books/{}": {responses: {"400": {}, "404": {}, "409": {}, "415": {}, "422": {}}}}}
          - {name: its body, operations: {"PATCH /books/{}": {requestBody: *document}}}
      - name: GET /authors
        steps:
          - {name: its answer, operations: {"GET /authors": {responses: {"200": *document}}}}
          - {name: its errors, operations: {"GET /authors": {responses: {"400": {}}}}}
          - {name: its parameters, operations: {"GET /authors": {parameters: {query: {$all: [*pages, {include: {}}]}}}}}
      - name: GET /authors/{id}
        steps:
          - {name: its answer, operations: {"GET /authors/{}": {responses: {"200": *document}}}}
          - {name: its errors, operations: {"GET /authors/{}": {responses: {"400": {}, "404": {}}}}}
          - {name: its parameters, operations: {"GET /authors/{}": {parameters: {query: {include: {}}}}}}
      - name: GET /purchases
        steps:
          - {name: its answer, operations: {"GET /purchases": {responses: {"200": *document}}}}
          - {name: its errors, operations: {"GET /purchases": {responses: {"400": {}, "401": {}}}}}
          - {name: its parameters, operations: {"GET /purchases": {parameters: {$all: [*customer, {query: *pages}]}}}}
      - name: GET /purchases/{id}
        steps:
          - {name: its answer, operations: {"GET /purchases/{}": {responses: {"200": *document}}}}
          - {name: its errors, operations: {"GET /purchases/{}": {responses: {"401": {}, "404": {}}}}}
          - {name: its parameters, operations: {"GET /purchases/{}": {parameters: *customer}}}
      - name: POST /purchases
        steps:
          - {name: its answer, operations: {"POST /purchases": {responses: {"201": *document}}}}
          - {name: its errors, operations: {"POST /purchases": {responses: {"400": {}, "401": {}, "402": {}, "409": {}, "415": {}, "422": {}, "502": {}}}}}
          - {name: its parameters, operations: {"POST /purchases": {parameters: *customer}}}
          - {name: its body, operations: {"POST /purchases": {requestBody: *document}}}
      - name: GET /reports/sales
        steps:
          - {name: its answer, operations: {"GET /reports/sales": {responses: {"200": {content: {text/csv: {schema: {}}}}}}}}
          - {name: its errors, operations: {"GET /reports/sales": {responses: {"400": {}}}}}
          - {name: its parameters, operations: {"GET /reports/sales": {parameters: {query: {from: {required: true}, to: {required: true}}}}}}
