package main

import "net/http"

type author struct {
	ID    int
	Name  *string
	Books []int
}

func (a author) resource() resource {
	books := make([]identifier, len(a.Books))
	for i, id := range a.Books {
		books[i] = identify("books", id)
	}
	return newResource(identify("authors", a.ID), object{"name": a.Name, "bookCount": len(books)}, object{"books": object{"data": books}})
}

const selectAuthors = `
	SELECT a.id, a.name, array(SELECT id FROM book WHERE author_id = a.id AND published ORDER BY id)
	FROM author a`

func (s *shop) listAuthors(w http.ResponseWriter, r *http.Request) error {
	authors, page, err := list[author](r, s, readParams(r), selectAuthors+" ORDER BY a.id")
	if err != nil {
		return err
	}
	return s.respondWithBooks(w, r, page, authors...)
}

func (s *shop) getAuthor(w http.ResponseWriter, r *http.Request) error {
	a, err := one[author](r.Context(), s.db, selectAuthors+" WHERE a.id = $1", parseID(r.PathValue("id")))
	if err != nil {
		return err
	}
	return s.respondWithBooks(w, r, document{Data: a.resource()}, a)
}

func (s *shop) respondWithBooks(w http.ResponseWriter, r *http.Request, body document, authors ...author) (err error) {
	var ids []int
	for _, a := range authors {
		ids = append(ids, a.Books...)
	}
	if body.Included, err = include[book](r, s, "books", selectBooks+" AND b.id = ANY($1)", ids); err != nil {
		return err
	}
	return respond(w, http.StatusOK, body)
}
