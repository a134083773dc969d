// Command server is the bookshop's API.
package main

import (
	"context"
	"log"
	"net/http"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"
)

type shop struct {
	db          *pgxpool.Pool
	paymentsURL string
}

func main() {
	db, err := pgxpool.New(context.Background(), os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	s := &shop{db: db, paymentsURL: os.Getenv("PAYMENTS_URL")}

	mux := http.NewServeMux()
	mux.Handle("GET /books", handler(s.listBooks))
	mux.Handle("GET /books/{id}", handler(s.getBook))
	mux.Handle("PATCH /books/{id}", handler(s.patchBook))
	mux.Handle("GET /authors", handler(s.listAuthors))
	mux.Handle("GET /authors/{id}", handler(s.getAuthor))
	mux.Handle("GET /purchases", s.identified(s.listPurchases))
	mux.Handle("GET /purchases/{id}", s.identified(s.getPurchase))
	mux.Handle("POST /purchases", s.identified(s.createPurchase))
	mux.Handle("POST /purchases/{id}/refund", s.identified(s.refundPurchase))
	mux.Handle("GET /reports/sales", handler(s.reportSales))
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), mux))
}
