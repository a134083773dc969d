package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

func (s *shop) charge(ctx context.Context, customer, cents int) error {
	switch s.pay(ctx, "/charges", customer, cents) {
	case "approved":
		return nil
	case "declined":
		return refuse(http.StatusPaymentRequired, "the payment was declined")
	}
	return refuse(http.StatusBadGateway, "the payment service failed")
}

// pay calls the payment service, and returns the status that it gives, or "" if it fails.
func (s *shop) pay(ctx context.Context, path string, customer, cents int) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	body := fmt.Sprintf(`{"customerId": %d, "amountCents": %d}`, customer, cents)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.paymentsURL+path, strings.NewReader(body))
	if err != nil {
		return ""
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	var answer struct{ Status string }
	if response.StatusCode != http.StatusOK || json.NewDecoder(response.Body).Decode(&answer) != nil {
		return ""
	}
	return answer.Status
}
