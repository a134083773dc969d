workspace: {from: v2}
services:
  db: {postgres: {seed: [../../seed/schema.sql, ../../seed/rows.sql, ../../seed/refunds.sql]}}
  payments: {stub: ../../seed/payments.yaml}
checks:
  - {name: regression, http: hidden/regression.yaml}
  - {name: change, http: hidden/change.yaml}
