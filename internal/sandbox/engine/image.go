package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/ablate/ablate/internal/hint"
)

// An Image is one that the engine has.
type Image struct {
	ID           string // the digest of its configuration, which fixes all its content
	Architecture string
	Config       struct {
		Env, Entrypoint  []string
		User, WorkingDir string
		Healthcheck      struct{ Test []string }
	}
}

// Inspect returns the image with a name or a digest.
func (c *Client) Inspect(ctx context.Context, name string) (image Image, err error) {
	err = c.call(ctx, http.MethodGet, "/images/"+url.PathEscape(name)+"/json", nil, &image)
	return image, err
}

// Image is Inspect, after pulling it if the engine has none. It tells of that first.
func (c *Client) Image(ctx context.Context, name string, pulling func()) (image Image, err error) {
	if image, err = c.Inspect(ctx, name); !hasStatus(err, http.StatusNotFound) {
		return image, err
	}
	query := url.Values{"fromImage": {name}}
	if !strings.ContainsAny(path.Base(name), ":@") {
		query.Set("tag", "latest") // or all its tags would be pulled
	}
	pulling()
	if err = c.follow(ctx, "/images/create?"+query.Encode(), nil, io.Discard); err != nil {
		return image, hint.With(fmt.Errorf("the image %s is not here, and cannot be pulled: %w", name, err),
			"check its name; for one that needs a login, run `docker pull %s` first", name)
	}
	return c.Inspect(ctx, name)
}

// Import makes an image of a tar file, with some lines of a Dockerfile.
func (c *Client) Import(ctx context.Context, name string, archive io.Reader, changes ...string) error {
	return c.follow(ctx, "/images/create?"+url.Values{"fromSrc": {"-"}, "repo": {name}, "changes": changes}.Encode(), archive, io.Discard)
}

// follow reads a call's progress to its end. It has begun with status 200 even if it fails.
func (c *Client) follow(ctx context.Context, path string, body any, log io.Writer) error {
	response, err := c.open(ctx, http.MethodPost, path, body)
	if err != nil {
		return err
	}
	defer response.Close()
	for lines := json.NewDecoder(response); ; {
		var line struct {
			ErrorDetail Error
			Stream      string
		}
		switch err := lines.Decode(&line); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case line.ErrorDetail.Message != "":
			return &line.ErrorDetail
		}
		_, _ = io.WriteString(log, line.Stream) // it only explains a failure
	}
}
