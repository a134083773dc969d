package main

import (
	"encoding/csv"
	"net/http"
)

type author struct {
	ID   int     `json:"id"`
	Name *string `json:"name"`
}

func (c *catalogue) listAuthors(r *http.Request) (page[author], error) {
	authors, err := all[author](c, r, "SELECT id, name FROM author ORDER BY id")
	return paginate(r, authors), err
}

func (c *catalogue) getAuthor(r *http.Request) (author, error) {
	return one[author](c, r, "SELECT id, name FROM author WHERE id = $1", pathID(r))
}

func (c *catalogue) createAuthor(r *http.Request) (a author, _ error) {
	if err := readBody(r, &a); err != nil {
		return a, err
	}
	if a.Name != nil && *a.Name == "" {
		return a, invalid("name may be null, but not empty")
	}
	return one[author](c, r, "INSERT INTO author (name) VALUES ($1) RETURNING id, name", a.Name)
}

func (c *catalogue) reportAuthors(w http.ResponseWriter, r *http.Request) {
	rows, err := all[struct{ Name, Books string }](c, r, `
		SELECT name, (SELECT count(*)::text FROM book WHERE author_id = author.id AND published)
		FROM author WHERE name IS NOT NULL ORDER BY name, id`)
	if err != nil {
		fail(w, err)
		return
	}
	records := [][]string{{"author", "books"}}
	for _, row := range rows {
		records = append(records, []string{row.Name, row.Books})
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	_ = csv.NewWriter(w).WriteAll(records) // the client has gone
}
