// Command server answers on $PORT, from the database at $DATABASE_URL.
package main

import (
	"context"
	"log"
	"net/http"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"
)

func main() {
	db, err := pgxpool.New(context.Background(), os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	mux := http.NewServeMux()
	log.Print(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), mux))
}
