package gateway

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/wire"
)

// A StopKind says what is to become of a trial that the gateway stopped.
type StopKind string

// The kinds.
const (
	Limit       StopKind = "limit"         // the agent used up what it had: grade the trial as it stands
	Fault       StopKind = "fault"         // the provider broke: try the trial again
	Quota       StopKind = "quota"         // the account has nothing left for now
	OutOfBudget StopKind = "out_of_budget" // the run has nothing left
	Fatal       StopKind = "fatal"         // no trial can work until the user mends something
)

// A Stop says why a trial must end, or why its ending cannot be trusted.
type Stop struct {
	Kind    StopKind
	Reason  string    // one of evidence's reasons
	Err     error     // the cause in words, with a hint where there is a mend
	RetryAt time.Time // when a Quota is renewed, if the provider said
}

func limited(reason, format string, args ...any) *Stop {
	return &Stop{Kind: Limit, Reason: reason, Err: fmt.Errorf(format, args...)}
}

func fault(format string, args ...any) *Stop {
	return &Stop{Kind: Fault, Reason: evidence.ReasonProvider, Err: fmt.Errorf(format, args...)}
}

func fatal(err error) *Stop { return &Stop{Kind: Fatal, Reason: evidence.ReasonProvider, Err: err} }

// unrecorded stops a run whose evidence or account can no longer be kept.
func unrecorded(err error) *Stop {
	return &Stop{Kind: Fatal, Reason: evidence.ReasonAborted, Err: err}
}

// longestWait is the longest Retry-After that is a rate limit. A longer one is a quota.
const longestWait = 5 * time.Minute

// judge says what an error from the provider means for the trial, unless a retry or the agent gets past it.
func (r *route) judge(e *wire.Error, h http.Header, model string) *Stop {
	switch {
	case isQuota(e, h):
		err := fmt.Errorf("the quota at %s is used up (%w)", r.name, e)
		return &Stop{Kind: Quota, Reason: evidence.ReasonQuota, Err: err, RetryAt: renewal(e, h)}
	case isOverflow(e):
		return limited(evidence.ReasonContextOverflow, "the conversation outgrew the model's context (%w)", e)
	case e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden ||
		e.Mentions("invalid_api_key", "api_key_invalid", "api key not valid", "incorrect api key", "authentication_error"):
		return fatal(hint.With(fmt.Errorf("%s refused the credentials (%w)", r.name, e), "%s", r.keyHint()))
	case e.Status == http.StatusNotFound && r.Handler != nil:
		return fatal(errors.New(e.Message))
	case e.Status == http.StatusNotFound || e.Status == http.StatusMethodNotAllowed ||
		e.Mentions("model_not_found", "invalid model", "not a valid model", "unknown model"):
		err := fmt.Errorf("%s does not serve the model %q (%w)", r.name, model, e)
		return fatal(hint.With(err, "check the model's name, and that the provider's URL is that of an %s API", r.Protocol))
	case e.Mentions("user location is not supported"):
		return fatal(fmt.Errorf("%s does not serve this region (%w)", r.name, e))
	case e.Status >= 300 && e.Status < 400:
		err := fmt.Errorf("%s answers with a redirect (status %d), and the key is sent nowhere else", r.name, e.Status)
		return fatal(hint.With(err, "set the provider's URL to the final address; often that is https in place of http"))
	}
	return fault("%s failed (%w)", r.name, e)
}

func (r *route) keyHint() string {
	switch {
	case r.Key == "":
		return "this server wants a key, and none is set"
	case r.Subscription:
		return "renew CLAUDE_CODE_OAUTH_TOKEN with: claude setup-token"
	}
	return "check that the key is current, belongs to this provider and may use this model"
}

func isQuota(e *wire.Error, h http.Header) bool {
	wait, advised := retryAfter(e, h)
	switch {
	case e.Status == http.StatusPaymentRequired, isTransient(e.Status) && wait > longestWait:
		return true
	case e.Status == http.StatusTooManyRequests && h.Get("Anthropic-Ratelimit-Unified-Status") == "rejected":
		return true
	case e.Mentions("insufficient_quota", "billing_error", "billing_hard_limit", "credit balance",
		"insufficient balance", "insufficient credit", "out of extra usage", "spend limit", "spending limit",
		"spending cap", "credits are depleted", "usage_not_included"):
		return true
	case isDaily(e):
		return true
	case e.Mentions("usage limit", "usage_limit"):
		return !e.Mentions("not your usage limit")
	}
	// Some providers have the same words for a limit by the minute, but then they say when to come back.
	return e.Mentions("exceeded your current quota") && !advised && !e.Mentions("retry in")
}

// isDaily reports whether Gemini's limit is by the day, or is one of nothing. It advises a wait of seconds even then.
func isDaily(e *wire.Error) bool {
	return e.Mentions("resource_exhausted") && (e.Mentions("perday") || strings.Contains(e.Message+" ", "limit: 0 ") || e.Mentions("limit: 0,"))
}

func isOverflow(e *wire.Error) bool {
	if isRateLimit(e) {
		return false
	}
	return e.Status == http.StatusRequestEntityTooLarge || e.Mentions(
		"prompt is too long", "input is too long", "context_length_exceeded", "maximum context length",
		"maximum prompt length", "context limit", "context window", "context size", "exceeds the maximum number of tokens")
}

func isRateLimit(e *wire.Error) bool {
	return e.Status == http.StatusTooManyRequests || e.Status == wire.StatusOverloaded ||
		e.Mentions("rate_limit", "overloaded_error", "resource_exhausted", "server_is_overloaded", "slow_down", "model is overloaded",
			"experiencing high demand")
}

// isTransient reports whether the same request might succeed a moment later.
func isTransient(status int) bool {
	return status >= 500 || status == http.StatusTooManyRequests ||
		status == http.StatusRequestTimeout || status == http.StatusConflict
}

// retryAfter reads the provider's advice on how long to wait. The error may be nil.
func retryAfter(e *wire.Error, h http.Header) (wait time.Duration, advised bool) {
	const year = 365 * 24 * time.Hour // keeps an absurd number from overflowing
	number := func(name string, unit time.Duration) (time.Duration, bool) {
		n, err := strconv.ParseFloat(h.Get(name), 64)
		return time.Duration(min(n*float64(unit), float64(year))), err == nil && n >= 0
	}
	if wait, ok := number("Retry-After-Ms", time.Millisecond); ok {
		return wait, true
	}
	if wait, ok := number("Retry-After", time.Second); ok {
		return wait, true
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return max(time.Until(at), 0), true
	}
	if e != nil && e.RetryAfter != nil {
		return min(*e.RetryAfter, year), true
	}
	return 0, false
}

// renewal says when a quota is renewed, or gives the zero time.
func renewal(e *wire.Error, h http.Header) time.Time {
	if seconds, err := strconv.ParseInt(h.Get("Anthropic-Ratelimit-Unified-Reset"), 10, 64); err == nil {
		return time.Unix(seconds, 0)
	}
	if wait, _ := retryAfter(e, h); wait > longestWait || wait > 0 && !isDaily(e) {
		return time.Now().Add(wait)
	}
	return time.Time{}
}
