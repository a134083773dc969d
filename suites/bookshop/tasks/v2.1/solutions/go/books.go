package main

import (
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
)

type book struct {
	ID          int    `json:"id"`
	Title       string `json:"title"`
	PriceCents  int    `json:"priceCents"`
	Stock       int    `json:"stock"`
	PublishedOn string `json:"publishedOn"`
	Author      struct {
		ID   int     `json:"id"`
		Name *string `json:"name"`
	} `json:"author"`
}

const selectBooks = `
	SELECT b.id, b.title, b.price_cents, b.stock, to_char(b.published_on, 'YYYY-MM-DD'), to_json(a)
	FROM book b JOIN author a ON a.id = b.author_id
	WHERE b.published`

var sortColumns = map[string]string{"title": "b.title", "priceCents": "b.price_cents", "publishedOn": "b.published_on"}

func parseSort(text string) (order string, _ bool) {
	for key := range strings.SplitSeq(text, ",") {
		key, descending := strings.CutPrefix(key, "-")
		column, ok := sortColumns[key]
		if !ok {
			return "", false
		}
		if descending {
			column += " DESC"
		}
		order += column + ", "
	}
	return order, true
}

func (s *shop) listBooks(w http.ResponseWriter, r *http.Request) error {
	p, order := readParams(r), "b.id"
	if keys := param(p, "sort", parseSort); keys != nil {
		order = *keys + order
	}
	return list[book](w, r, s, p, 15, selectBooks+`
		AND strpos(lower(b.title), lower(@title)) > 0
		AND NOT EXISTS (
			SELECT FROM unnest(string_to_array(lower(@q), ' ')) word
			WHERE strpos(lower(concat_ws(' ', b.title, a.name)), word) = 0)
		AND (@author = '' OR a.name = @author)
		AND b.price_cents BETWEEN coalesce(@cheapest, b.price_cents) AND coalesce(@dearest, b.price_cents)
		AND b.published_on BETWEEN coalesce(@first, b.published_on) AND coalesce(@last, b.published_on)
		AND (b.stock > 0) = coalesce(@inStock, b.stock > 0)
		ORDER BY `+order, pgx.NamedArgs{
		"title":    p.Get("title"),
		"q":        param(p, "q", func(text string) (string, bool) { return text, utf8.RuneCountInString(text) <= 100 }),
		"author":   p.Get("author"),
		"cheapest": p.integer("priceCents[gte]", 0, maxNumber),
		"dearest":  p.integer("priceCents[lte]", 0, maxNumber),
		"first":    p.date("publishedOn[gte]"),
		"last":     p.date("publishedOn[lte]"),
		"inStock":  p.boolean("inStock"),
	})
}

func (s *shop) findBook(r *http.Request) (book, error) {
	return one[book](r.Context(), s.db, selectBooks+" AND b.id = $1", parseID(r.PathValue("id")))
}

func (s *shop) getBook(w http.ResponseWriter, r *http.Request) error {
	b, err := s.findBook(r)
	if err != nil {
		return err
	}
	return respond(w, http.StatusOK, b)
}

func (s *shop) patchBook(w http.ResponseWriter, r *http.Request) error {
	b, err := s.findBook(r)
	if err != nil {
		return err
	}
	body, err := readObject(r)
	if err != nil {
		return err
	}
	changes := pgx.NamedArgs{"id": b.ID}
	if value, given := body["title"]; given {
		title, _ := value.(string)
		if strings.TrimSpace(title) == "" || utf8.RuneCountInString(title) > 200 {
			return refuse(http.StatusUnprocessableEntity, "title must be text of 1 to 200 characters")
		}
		changes["title"] = title
	}
	for _, name := range []string{"priceCents", "stock"} {
		if _, given := body[name]; given {
			if changes[name], err = integer(body, name, 0, maxNumber); err != nil {
				return err
			}
		}
	}
	if _, err := s.db.Exec(r.Context(), `
		UPDATE book
		SET title = coalesce(@title, title), price_cents = coalesce(@priceCents, price_cents), stock = coalesce(@stock, stock)
		WHERE id = @id`, changes); err != nil {
		return err
	}
	return s.getBook(w, r)
}
