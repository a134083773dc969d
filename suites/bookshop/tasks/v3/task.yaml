services:
  db: {postgres: {seed: [../../seed/schema.sql, ../../seed/rows.sql]}}
  payments: {stub: ../../seed/payments.yaml}
checks:
  - {name: api, http: hidden/api.yaml}
