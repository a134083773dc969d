package wire

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"
)

// An Error is a provider's own account of why it gave no reply.
type Error struct {
	Status  int    // 200 for an error inside a response that began well
	Type    string // the provider's type and code, such as overloaded_error
	Message string
	// RetryAfter is how long the body says to wait. It is nil without such advice.
	RetryAfter *time.Duration
}

func (e *Error) Error() string {
	what := fmt.Sprintf("status %d", e.Status)
	if e.Status == http.StatusOK {
		what = "an error inside the reply"
	}
	if detail := cmp.Or(e.Message, e.Type); detail != "" {
		return what + ": " + detail
	}
	return what
}

// Mentions reports whether the type or the message holds any of the phrases, which are in lower case.
func (e *Error) Mentions(phrases ...string) bool {
	text := strings.ToLower(e.Type + " " + e.Message)
	for _, p := range phrases {
		if strings.Contains(text, p) {
			return true
		}
	}
	return false
}

// ParseError reads an error response of any protocol. A body that it does not know becomes the message.
func ParseError(status int, body []byte) *Error {
	e := errorOf(status, errorBody(body))
	if e.Message == "" && e.Type == "" {
		e.Message = oneLine(string(body))
	}
	return e
}

// errorBody reads an object that may be in a list, where Gemini puts the error of a stream.
func errorBody(body []byte) object {
	o, _ := parseObject(bytes.Trim(body, "[] \r\n"))
	return o
}

func errorOf(status int, o object) *Error {
	if inner := members(o["error"]); inner != nil {
		o = inner
	}
	e := &Error{Status: status, Message: oneLine(cmp.Or(o["message"].Str, o["error"].Str, o["detail"].Str))}
	types := []string{o["type"].Str, o["code"].String(), o["status"].Str}
	// Only Gemini's details tell a limit by the minute from one by the day.
	for _, detail := range blocks(o["details"]) {
		types = append(types, detail["reason"].Str)
		for _, violation := range blocks(detail["violations"]) {
			types = append(types, violation["quotaId"].Str)
		}
		if wait, err := time.ParseDuration(detail["retryDelay"].Str); err == nil && wait >= 0 {
			e.RetryAfter = &wait
		}
	}
	if reset := o["resets_in_seconds"]; reset.Type == gjson.Number { // of a ChatGPT plan's limit
		e.RetryAfter = new(time.Duration(min(count(reset), 1<<30)) * time.Second)
	}
	e.Type = oneLine(strings.Join(types, " "))
	return e
}

// promptBlocked is the error of a prompt that a filter kept from the model.
func promptBlocked(reason string) *Error {
	return &Error{Status: http.StatusOK, Type: "prompt_blocked", Message: oneLine("the provider blocked the prompt: " + reason)}
}

// oneLine makes a stranger's text fit to print: short, and without control characters.
func oneLine(text string) string {
	const most = 600
	if len(text) > most {
		text = text[:most] + "..."
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return strings.Clone(strings.ToValidUTF8(strings.Join(words, " "), ""))
}

// errorType names a status as Anthropic does. OpenAI's clients go by the status alone.
func errorType(status int) string {
	switch status {
	case http.StatusUnauthorized:
		return "authentication_error"
	case http.StatusPaymentRequired:
		return "billing_error"
	case http.StatusForbidden:
		return "permission_error"
	case http.StatusNotFound:
		return "not_found_error"
	case http.StatusRequestEntityTooLarge:
		return "request_too_large"
	case http.StatusTooManyRequests:
		return "rate_limit_error"
	case StatusOverloaded:
		return "overloaded_error"
	}
	if status >= 500 {
		return "api_error"
	}
	return "invalid_request_error"
}

// StatusOverloaded is Anthropic's status for a service that is busy with everyone's requests.
const StatusOverloaded = 529
