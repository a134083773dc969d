package main

import (
	"errors"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

type book struct {
	ID          int    `json:"id"`
	Title       string `json:"title"`
	AuthorID    int32  `json:"authorId"`
	PriceCents  int    `json:"priceCents"`
	Published   bool   `json:"published"`
	PublishedOn string `json:"publishedOn"`
}

const bookColumns = " id, title, author_id, price_cents, published, to_char(published_on, 'YYYY-MM-DD') "

func (c *catalogue) listBooks(r *http.Request) (page[book], error) {
	books, err := all[book](c, r, "SELECT"+bookColumns+`FROM book
		WHERE published AND ($1 = '' OR author_id IN (SELECT id FROM author WHERE name = $1)) ORDER BY id`, r.FormValue("author"))
	return paginate(r, books), err
}

func (c *catalogue) getBook(r *http.Request) (book, error) {
	return one[book](c, r, "SELECT"+bookColumns+"FROM book WHERE published AND id = $1", pathID(r))
}

func (c *catalogue) createBook(r *http.Request) (book, error) {
	b := book{PriceCents: -1} // not allowed, so the body must give one
	if err := c.readBook(r, &b); err != nil {
		return b, err
	}
	return one[book](c, r, `INSERT INTO book (title, author_id, price_cents, published, published_on, stock)
		VALUES ($1, $2, $3, $4, $5, 0) RETURNING`+bookColumns, b.Title, b.AuthorID, b.PriceCents, b.Published, b.PublishedOn)
}

func (c *catalogue) patchBook(r *http.Request) (book, error) {
	b, err := one[book](c, r, "SELECT"+bookColumns+"FROM book WHERE id = $1", pathID(r))
	if err != nil {
		return b, err
	}
	if err := c.readBook(r, &b); err != nil {
		return b, err
	}
	return one[book](c, r, `UPDATE book SET (title, author_id, price_cents, published, published_on) = ($1, $2, $3, $4, $5)
		WHERE id = $6 RETURNING`+bookColumns, b.Title, b.AuthorID, b.PriceCents, b.Published, b.PublishedOn, pathID(r))
}

// readBook lays the body over a book, and sees that the result is allowed.
func (c *catalogue) readBook(r *http.Request, b *book) error {
	if err := readBody(r, b); err != nil {
		return err
	}
	if _, err := time.Parse(time.DateOnly, b.PublishedOn); err != nil || b.Title == "" || b.PriceCents < 0 || b.PriceCents > 1_000_000 {
		return invalid("a book needs a title, a price from 0 to 1000000 and a date")
	}
	a, err := one[author](c, r, "SELECT id, name FROM author WHERE id = $1", b.AuthorID)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return invalid("there is no such author")
	case err == nil && b.Published && a.Name == nil:
		return invalid("an author with no name cannot publish")
	}
	return err
}

func (c *catalogue) deleteBook(r *http.Request) (book, error) {
	const foreignKeyViolation = "23503"
	b, err := one[book](c, r, "DELETE FROM book WHERE id = $1 RETURNING"+bookColumns, pathID(r))
	if refused := new(pgconn.PgError); errors.As(err, &refused) && refused.Code == foreignKeyViolation {
		return b, &refusal{http.StatusConflict, "the book has been sold"}
	}
	return b, err
}
