package main

import (
	"context"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

type purchase struct {
	ID         int        `json:"id"`
	CreatedAt  time.Time  `json:"createdAt"`
	RefundedAt *time.Time `json:"refundedAt"`
	TotalCents int        `json:"totalCents"`
	Lines      []line     `json:"lines"`
}

type line struct {
	BookID         int    `json:"bookId"`
	Title          string `json:"title"`
	Quantity       int    `json:"quantity"`
	UnitPriceCents int    `json:"unitPriceCents"`
}

const selectPurchases = `
	SELECT p.id, p.created_at, p.refunded_at, p.total_cents, (
		SELECT json_agg(json_build_object(
			'bookId', b.id, 'title', b.title, 'quantity', l.quantity, 'unitPriceCents', l.unit_price_cents) ORDER BY l.id)
		FROM purchase_line l JOIN book b ON b.id = l.book_id
		WHERE l.purchase_id = p.id)
	FROM purchase p
	WHERE p.customer_id = $1`

// identified makes a route that needs a customer.
func (s *shop) identified(next func(w http.ResponseWriter, r *http.Request, customer int) error) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		customer, known := parseID(r.Header.Get("Customer-Id")), false
		if err := s.db.QueryRow(r.Context(), "SELECT EXISTS (SELECT FROM customer WHERE id = $1)", customer).Scan(&known); err != nil {
			return err
		}
		if !known {
			return refuse(http.StatusUnauthorized, "no customer is identified")
		}
		return next(w, r, customer)
	}
}

func (s *shop) listPurchases(w http.ResponseWriter, r *http.Request, customer int) error {
	p := readParams(r)
	return list[purchase](w, r, s, p, 10, selectPurchases+`
		AND (p.refunded_at IS NOT NULL) = coalesce($2, p.refunded_at IS NOT NULL)
		ORDER BY p.created_at DESC, p.id DESC`, customer, p.boolean("refunded"))
}

func findPurchase(ctx context.Context, db querier, customer, id int) (purchase, error) {
	return one[purchase](ctx, db, selectPurchases+" AND p.id = $2", customer, id)
}

func (s *shop) getPurchase(w http.ResponseWriter, r *http.Request, customer int) error {
	p, err := findPurchase(r.Context(), s.db, customer, parseID(r.PathValue("id")))
	if err != nil {
		return err
	}
	return respond(w, http.StatusOK, p)
}

func (s *shop) createPurchase(w http.ResponseWriter, r *http.Request, customer int) error {
	lines, err := readLines(r)
	if err != nil {
		return err
	}
	// Once it is paid for, a purchase must be stored even if the client has gone.
	ctx := context.WithoutCancel(r.Context())
	var p purchase
	if err := pgx.BeginFunc(ctx, s.db, func(tx pgx.Tx) error {
		prices, err := reserve(ctx, tx, lines)
		if err != nil {
			return err
		}
		if p, err = store(ctx, tx, customer, lines, prices); err != nil {
			return err
		}
		return s.charge(ctx, customer, p.TotalCents)
	}); err != nil {
		return err
	}
	w.Header().Set("Location", fmt.Sprint("/purchases/", p.ID))
	return respond(w, http.StatusCreated, p)
}

func readLines(r *http.Request) ([]line, error) {
	body, err := readObject(r)
	if err != nil {
		return nil, err
	}
	items, _ := body["lines"].([]any)
	if len(items) < 1 || len(items) > 20 {
		return nil, refuse(http.StatusUnprocessableEntity, "lines must be a list of 1 to 20 objects")
	}
	lines := make([]line, len(items))
	for i, item := range items {
		object, _ := item.(map[string]any)
		if lines[i].BookID, err = integer(object, "bookId", 1, math.MaxInt32); err != nil {
			return nil, err
		}
		if lines[i].Quantity, err = integer(object, "quantity", 1, 100); err != nil {
			return nil, err
		}
	}
	return lines, nil
}

type offer struct{ BookID, PriceCents, Stock int }

// reserve takes the copies out of stock, and returns each book's price.
func reserve(ctx context.Context, tx pgx.Tx, lines []line) (map[int]int, error) {
	wanted, prices := map[int]int{}, map[int]int{}
	for _, l := range lines {
		wanted[l.BookID] += l.Quantity
	}
	// Locking in order of id keeps two purchases from waiting for each other.
	offers, err := all[offer](ctx, tx,
		"SELECT id, price_cents, stock FROM book WHERE id = ANY($1) AND published ORDER BY id FOR UPDATE", slices.Collect(maps.Keys(wanted)))
	if err != nil {
		return nil, err
	}
	if len(offers) < len(wanted) {
		return nil, refuse(http.StatusUnprocessableEntity, "a line names no book")
	}
	for _, o := range offers {
		if o.Stock < wanted[o.BookID] {
			return nil, refuse(http.StatusConflict, "book %d has %d in stock", o.BookID, o.Stock)
		}
		if _, err := tx.Exec(ctx, "UPDATE book SET stock = stock - $2 WHERE id = $1", o.BookID, wanted[o.BookID]); err != nil {
			return nil, err
		}
		prices[o.BookID] = o.PriceCents
	}
	return prices, nil
}

func store(ctx context.Context, tx pgx.Tx, customer int, lines []line, prices map[int]int) (purchase, error) {
	var id, total int
	for _, l := range lines {
		total += l.Quantity * prices[l.BookID]
	}
	if err := tx.QueryRow(ctx, "INSERT INTO purchase (customer_id, total_cents) VALUES ($1, $2) RETURNING id", customer, total).Scan(&id); err != nil {
		return purchase{}, err
	}
	for _, l := range lines {
		if _, err := tx.Exec(ctx, "INSERT INTO purchase_line (purchase_id, book_id, quantity, unit_price_cents) VALUES ($1, $2, $3, $4)",
			id, l.BookID, l.Quantity, prices[l.BookID]); err != nil {
			return purchase{}, err
		}
	}
	return findPurchase(ctx, tx, customer, id)
}
