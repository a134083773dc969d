package mcp

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/ablate/ablate/internal/hint"
)

var (
	errTooLong    = plain{fmt.Errorf("it sent a message of more than %d MiB", maxMessage>>20)}
	errNotJSONRPC = nonsense("it sent something that is not JSON-RPC")
)

// A plain error is already in words for the user, whatever a transport has wrapped around it.
type plain struct{ error }

func (p plain) Unwrap() error { return p.error }

// A nonsenseError says that the server does not speak the protocol.
type nonsenseError string

func (n nonsenseError) Error() string { return string(n) }

func nonsense(format string, args ...any) error {
	return plain{nonsenseError(fmt.Sprintf(format, args...))}
}

// A statusError is an HTTP reply that is no success. Its body is not told, since pages of errors repeat the URL.
type statusError struct {
	code    int
	session bool           // the request named a session
	wire    *jsonrpc.Error // in the body, if any
}

func (s *statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", s.code, http.StatusText(s.code)))
}

func (s *statusError) refusesCredentials() bool {
	return s.code == http.StatusUnauthorized || s.code == http.StatusForbidden
}

func (s *statusError) blamesRequest() bool {
	return s.code == http.StatusBadRequest || s.code == http.StatusRequestEntityTooLarge || s.code == http.StatusUnprocessableEntity ||
		s.code == http.StatusNotFound && s.wire != nil && s.wire.Code == jsonrpc.CodeMethodNotFound
}

// explain words a transport's error. It never passes on the text, which holds the URL and the session's id.
func (p *peer) explain(err error) error {
	if said, ok := errors.AsType[plain](err); ok {
		return said
	}
	if status, ok := errors.AsType[*statusError](err); ok {
		return p.explainStatus(status)
	}
	_, unknownHost := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	request, inRequest := errors.AsType[*url.Error](err)
	switch {
	case errors.Is(err, errExited) && !p.started():
		return hint.With(fmt.Errorf("%w before it answered%s", errExited, p.noiseNote()), "run its command by hand: it should wait for JSON-RPC on standard input")
	case errors.Is(err, errExited):
		return errExited
	case unknownHost:
		return hint.With(errors.New("its host name was not found"), "check the URL, and that this machine can reach it")
	case untrusted:
		return hint.With(errors.New("its TLS certificate is not trusted"), "for a private authority, set SSL_CERT_FILE")
	case errors.Is(err, syscall.ECONNREFUSED):
		return hint.With(errors.New("nothing listens at its address"), "check that the server runs, and the URL's port")
	case !inRequest && strings.Contains(err.Error(), "unmarshaling"): // which wraps an EOF for a message cut short
		return errNotJSONRPC
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		return errors.New("it closed the connection")
	case inRequest:
		return fmt.Errorf("it cannot be reached: %w", request.Err)
	}
	// The SDK keeps only the text of what went wrong in a stream.
	switch text := err.Error(); {
	case strings.Contains(text, "reconnect"), strings.Contains(text, "retries"):
		return errors.New("its reply broke off and could not be resumed")
	case strings.Contains(text, "exceed"):
		return errTooLong
	case strings.Contains(text, "endpoint"):
		return nonsense("its event stream does not start with an endpoint")
	case strings.Contains(text, "session ID"):
		return errors.New("it lost the session")
	}
	return errNotJSONRPC
}

func (p *peer) explainStatus(s *statusError) error {
	switch {
	case s.refusesCredentials() && len(p.up.Headers) == 0:
		return hint.With(fmt.Errorf("it wants credentials (%w)", s), "give them under `headers`, such as Authorization")
	case s.refusesCredentials():
		return hint.With(fmt.Errorf("it refused the credentials (%w)", s), "check the key in its `headers`")
	case s.session && p.started() && (s.code == http.StatusNotFound || s.code == http.StatusBadRequest):
		return fmt.Errorf("it lost the session (%w)", s)
	case s.code == http.StatusNotFound && !p.started():
		return hint.With(fmt.Errorf("there is no server at that path (%w)", s), pathHint)
	case s.code == http.StatusTooManyRequests:
		return hint.With(fmt.Errorf("it kept refusing requests (%w)", s), "run fewer trials at once, with --jobs")
	case s.wire != nil:
		return fmt.Errorf("it answered %w: %s", s, excerpt([]byte(s.wire.Message), p.up.Redact))
	case s.code/100 == 4 && !p.started():
		return nonsense("it answered %v", s)
	}
	return fmt.Errorf("it answered %w", s)
}

const pathHint = "check the URL: its path usually ends in /mcp or /sse"
