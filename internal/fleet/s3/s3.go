// Package s3 is a fleet's store in a bucket. It makes three kinds of request, signed with the keys in the usual variables,
// and asks nobody else for credentials.
package s3

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"github.com/aws/smithy-go/aws-http-auth/sigv4"
	v4 "github.com/aws/smithy-go/aws-http-auth/v4"

	"github.com/ablate/ablate/internal/fleet"
	"github.com/ablate/ablate/internal/hint"
)

const (
	tries = 4
	// stall is how long a transfer may stand still.
	stall = time.Minute
)

type bucket struct {
	name   string   // as the user wrote it
	base   *url.URL // of its objects
	region string
	keys   credentials.Credentials
	client *http.Client
}

// Open returns the store at s3://BUCKET/PREFIX. It sends nothing.
func Open(name string, getenv func(string) string) (fleet.Store, error) {
	place := strings.TrimSuffix(strings.TrimPrefix(name, "s3://"), "/")
	if !regexp.MustCompile(`^[a-z0-9][a-z0-9.-]+(/[\w-][\w.-]*)*$`).MatchString(place) {
		return nil, hint.With(errors.New("the store is not of the form s3://BUCKET/PREFIX"), "use letters, digits and . _ - alone; keys and the server's URL go in variables")
	}
	b := &bucket{
		name: name, region: cmp.Or(getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION"), "us-east-1"),
		keys: credentials.Credentials{AccessKeyID: getenv("AWS_ACCESS_KEY_ID"), SecretAccessKey: getenv("AWS_SECRET_ACCESS_KEY"), SessionToken: getenv("AWS_SESSION_TOKEN")},
	}
	if b.keys.AccessKeyID == "" || b.keys.SecretAccessKey == "" {
		return nil, hint.With(fmt.Errorf("there are no keys for the bucket %s", name),
			"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; `aws configure export-credentials --format env` prints those of a profile")
	}
	server := cmp.Or(getenv("AWS_ENDPOINT_URL_S3"), getenv("AWS_ENDPOINT_URL"))
	if own, prefix, _ := strings.Cut(place, "/"); server == "" && !strings.Contains(own, ".") {
		server, place = fmt.Sprintf("https://%s.s3.%s.amazonaws.com", own, b.region), prefix
	}
	base, err := url.Parse(cmp.Or(server, "https://s3."+b.region+".amazonaws.com"))
	if err != nil || base.Host == "" || base.User != nil || base.Scheme != "http" && base.Scheme != "https" {
		return nil, hint.With(errors.New("AWS_ENDPOINT_URL is not an http or https URL"), "write it in full and with no password, as in http://127.0.0.1:8333")
	}
	base.Path = "/" + strings.Trim(base.Path, "/")
	b.base = base.JoinPath(place)
	config := &tls.Config{}
	if file := getenv("AWS_CA_BUNDLE"); file != "" {
		if config.RootCAs, err = fleet.ReadAuthorities(file); err != nil {
			return nil, fmt.Errorf("AWS_CA_BUNDLE: %w", err)
		}
	}
	dialer := &net.Dialer{Timeout: 3 * time.Second}
	b.client = &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableCompression: true, MaxIdleConnsPerHost: 64, IdleConnTimeout: 15 * time.Second,
			TLSHandshakeTimeout: 10 * time.Second,
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := dialer.DialContext(ctx, network, address)
				return watched{conn}, err
			},
		},
	}
	return b, nil
}

// A watched connection fails when nothing moves in either direction.
type watched struct{ net.Conn }

func (c watched) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stall)) // or the read fails too
	return c.Conn.Read(p)
}

func (c watched) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stall))
	return c.Conn.Write(p)
}

func (b *bucket) String() string { return b.name }

func (b *bucket) Put(ctx context.Context, name string, content *io.SectionReader, digest string) error {
	// Not every server holds the content against the digest that is signed.
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(content, 0, content.Size())); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != digest {
		return fmt.Errorf("what was to be stored as %s has been altered", name)
	}
	body, err := b.do(ctx, http.MethodPut, name, content, hash.Sum(nil))
	if err != nil {
		return err
	}
	return body.Close()
}

func (b *bucket) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	return b.do(ctx, http.MethodGet, name, nil, sha256.New().Sum(nil))
}

func (b *bucket) Has(ctx context.Context, name string) (bool, error) {
	body, err := b.do(ctx, http.MethodHead, name, nil, sha256.New().Sum(nil))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, body.Close()
}

func (b *bucket) do(ctx context.Context, method, name string, content *io.SectionReader, sum []byte) (io.ReadCloser, error) {
	for try := 1; ; try++ {
		response, err := b.send(ctx, method, name, content, sum)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err == nil && response.StatusCode == http.StatusOK {
			return response.Body, nil
		}
		var timeout net.Error
		passing := !errors.As(err, &timeout) || !timeout.Timeout() || try == 1
		if err == nil {
			passing, err = response.StatusCode >= 500 || response.StatusCode == http.StatusTooManyRequests, b.refused(response)
		} else {
			err = hint.With(fmt.Errorf("cannot reach the bucket %s at %s: %s", b.name, b.base.Host, cmp.Or(errors.Unwrap(err), err).Error()),
				"see that its server runs, and check AWS_ENDPOINT_URL and, for an authority of your own, AWS_CA_BUNDLE")
		}
		if !passing || try == tries {
			return nil, err
		}
		select {
		case <-ctx.Done():
		case <-time.After(100 * time.Millisecond << try):
		}
	}
}

func (b *bucket) send(ctx context.Context, method, name string, content *io.SectionReader, sum []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, b.base.JoinPath(name).String(), nil)
	if err != nil {
		return nil, err
	}
	signer := sigv4.New(func(o *v4.SignerOptions) { o.AddPayloadHashHeader, o.DisableDoublePathEscape = true, true })
	if err := signer.SignRequest(&sigv4.SignRequestInput{Request: request, PayloadHash: sum, Credentials: b.keys, Service: "s3", Region: b.region}); err != nil {
		return nil, err
	}
	if content != nil && content.Size() > 0 {
		request.Body, request.ContentLength = io.NopCloser(io.NewSectionReader(content, 0, content.Size())), content.Size()
	}
	return b.client.Do(request)
}

// refused words a server's error. Its own message is left out, since that may quote a key.
func (b *bucket) refused(response *http.Response) error {
	defer response.Body.Close()
	var said struct{ Code string }
	_ = xml.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&said) // the status will do
	err := fmt.Errorf("the bucket %s at %s answers %d %.60s", b.name, b.base.Host, response.StatusCode, cmp.Or(said.Code, http.StatusText(response.StatusCode)))
	switch region := response.Header.Get("X-Amz-Bucket-Region"); {
	case said.Code == "NoSuchBucket":
		return hint.With(err, "make the bucket first")
	case response.StatusCode == http.StatusNotFound && response.Request.Method != http.MethodPut:
		return fmt.Errorf("%w: %w", err, fs.ErrNotExist)
	case region != "" && region != b.region:
		return hint.With(err, "set AWS_REGION to %.40s", region)
	case response.StatusCode == http.StatusForbidden:
		return hint.With(err, "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, which need s3:GetObject, s3:PutObject and s3:ListBucket")
	}
	return err
}
