services:
  db: {postgres: {seed: [../../seed/schema.sql, ../../seed/rows.sql]}}
  quotes: {stub: ../../seed/quotes.yaml}
checks:
  - {name: api, http: hidden/api.yaml}
