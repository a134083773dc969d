package main

import (
	"encoding/csv"
	"net/http"
)

type sale struct{ BookID, Title, Copies, RevenueCents string }

func (s *shop) reportSales(w http.ResponseWriter, r *http.Request) error {
	p := readParams(r)
	from, to := p.date("from"), p.date("to")
	if p.err != nil || from == nil || to == nil || from.After(*to) {
		return refuse(http.StatusBadRequest, "from and to must be dates, in that order")
	}
	sales, err := all[sale](r.Context(), s.db, `
		SELECT b.id::text, b.title, sum(l.quantity)::text, sum(l.quantity * l.unit_price_cents)::text
		FROM purchase p JOIN purchase_line l ON l.purchase_id = p.id JOIN book b ON b.id = l.book_id
		WHERE p.created_at >= $1 AND p.created_at < $2 AND p.refunded_at IS NULL
		GROUP BY b.id
		ORDER BY sum(l.quantity * l.unit_price_cents) DESC, b.title, b.id`, from, to.AddDate(0, 0, 1))
	if err != nil {
		return err
	}
	records := [][]string{{"bookId", "title", "copies", "revenueCents"}}
	for _, row := range sales {
		records = append(records, []string{row.BookID, row.Title, row.Copies, row.RevenueCents})
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	return csv.NewWriter(w).WriteAll(records)
}
