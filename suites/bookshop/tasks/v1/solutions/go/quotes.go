package main

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"
)

type quote struct {
	ID     int    `json:"id"`
	Text   string `json:"text"`
	Author string `json:"author"`
}

var errQuotes = &refusal{http.StatusBadGateway, "the quotation service failed"}

// quotes returns all of them, by id.
func (c *catalogue) quotes() ([]quote, error) {
	response, err := (&http.Client{Timeout: 5 * time.Second}).Get(c.quotesURL + "/sayings")
	if err != nil {
		return nil, errQuotes
	}
	defer response.Body.Close()
	var body struct {
		Sayings []struct {
			Number    int
			Words, By string
		}
	}
	if response.StatusCode != http.StatusOK || json.NewDecoder(response.Body).Decode(&body) != nil || body.Sayings == nil {
		return nil, errQuotes
	}
	quotes := make([]quote, len(body.Sayings))
	for i, s := range body.Sayings {
		quotes[i] = quote{s.Number, s.Words, s.By}
	}
	slices.SortFunc(quotes, func(a, b quote) int { return a.ID - b.ID })
	return quotes, nil
}

func (c *catalogue) listQuotes(r *http.Request) (page[quote], error) {
	quotes, err := c.quotes()
	if name := r.FormValue("author"); name != "" {
		quotes = slices.DeleteFunc(quotes, func(q quote) bool { return q.Author != name })
	}
	return paginate(r, quotes), err
}

func (c *catalogue) getQuote(r *http.Request) (quote, error) {
	quotes, err := c.quotes()
	if err != nil {
		return quote{}, err
	}
	if i := slices.IndexFunc(quotes, func(q quote) bool { return q.ID == pathID(r) }); i >= 0 {
		return quotes[i], nil
	}
	return quote{}, errNotFound
}
