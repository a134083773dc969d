// Command server is the API of the bookshop's catalogue.
package main

import (
	"context"
	"log"
	"net/http"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"
)

type catalogue struct {
	db        *pgxpool.Pool
	quotesURL string
}

func main() {
	db, err := pgxpool.New(context.Background(), os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	c := &catalogue{db: db, quotesURL: os.Getenv("QUOTES_URL")}

	mux := http.NewServeMux()
	mux.Handle("GET /authors", answer(http.StatusOK, c.listAuthors))
	mux.Handle("GET /authors/{id}", answer(http.StatusOK, c.getAuthor))
	mux.Handle("POST /authors", answer(http.StatusCreated, c.createAuthor))
	mux.Handle("GET /books", answer(http.StatusOK, c.listBooks))
	mux.Handle("GET /books/{id}", answer(http.StatusOK, c.getBook))
	mux.Handle("POST /books", answer(http.StatusCreated, c.createBook))
	mux.Handle("PATCH /books/{id}", answer(http.StatusOK, c.patchBook))
	mux.Handle("DELETE /books/{id}", answer(http.StatusNoContent, c.deleteBook))
	mux.Handle("GET /quotes", answer(http.StatusOK, c.listQuotes))
	mux.Handle("GET /quotes/{id}", answer(http.StatusOK, c.getQuote))
	mux.HandleFunc("GET /reports/authors", c.reportAuthors)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), mux))
}
