package main

import (
	"context"
	"net/http"
	"slices"

	"github.com/jackc/pgx/v5"
)

func (s *shop) refundPurchase(w http.ResponseWriter, r *http.Request, customer int) error {
	// Once the money is back, a refund must be stored even if the client has gone.
	ctx := context.WithoutCancel(r.Context())
	if err := pgx.BeginFunc(ctx, s.db, func(tx pgx.Tx) error {
		p, err := one[purchase](ctx, tx, selectPurchases+" AND p.id = $2 FOR UPDATE", customer, parseID(r.PathValue("id")))
		if err != nil {
			return err
		}
		if p.RefundedAt != nil {
			return refuse(http.StatusConflict, "the purchase is refunded already")
		}
		if err := restock(ctx, tx, p.Lines); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "UPDATE purchase SET refunded_at = now() WHERE id = $1", p.ID); err != nil {
			return err
		}
		if s.pay(ctx, "/refunds", customer, p.TotalCents) != "approved" {
			return refuse(http.StatusBadGateway, "the payment service failed")
		}
		return nil
	}); err != nil {
		return err
	}
	return s.getPurchase(w, r, customer)
}

// restock locks books in the same order as reserve does.
func restock(ctx context.Context, tx pgx.Tx, lines []line) error {
	for _, l := range slices.SortedFunc(slices.Values(lines), func(a, b line) int { return a.BookID - b.BookID }) {
		if _, err := tx.Exec(ctx, "UPDATE book SET stock = stock + $2 WHERE id = $1", l.BookID, l.Quantity); err != nil {
			return err
		}
	}
	return nil
}
