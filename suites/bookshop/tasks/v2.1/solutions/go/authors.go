package main

import "net/http"

type author struct {
	ID        int     `json:"id"`
	Name      *string `json:"name"`
	BookCount int     `json:"bookCount"`
}

type bookTitle struct {
	ID    int    `json:"id"`
	Title string `json:"title"`
}

const selectAuthors = `
	SELECT a.id, a.name, books.count
	FROM author a, LATERAL (SELECT count(*) FROM book WHERE author_id = a.id AND published) books`

func (s *shop) listAuthors(w http.ResponseWriter, r *http.Request) error {
	p := readParams(r)
	return list[author](w, r, s, p, 10, selectAuthors+`
		WHERE (books.count > 0) = coalesce($1, books.count > 0)
		ORDER BY a.id`, p.boolean("hasBooks"))
}

func (s *shop) getAuthor(w http.ResponseWriter, r *http.Request) error {
	a, err := one[author](r.Context(), s.db, selectAuthors+" WHERE a.id = $1", parseID(r.PathValue("id")))
	if err != nil {
		return err
	}
	books, err := all[bookTitle](r.Context(), s.db, "SELECT id, title FROM book WHERE author_id = $1 AND published ORDER BY id", a.ID)
	if err != nil {
		return err
	}
	return respond(w, http.StatusOK, struct {
		author
		Books []bookTitle `json:"books"`
	}{a, books})
}
