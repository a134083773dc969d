package engine

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

const (
	largestAnswer = 16 << 20
	fetchTimeout  = 3000 // milliseconds, which leaves a script the time to act on a failure
)

// client follows no redirect, since that could lead off the list.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// allows reports whether an address has the origin of one on the list, and lies below its path.
func (c *call) allows(u *url.URL) bool {
	return slices.ContainsFunc(c.api.Fetch, func(entry string) bool {
		allowed, err := url.Parse(os.Expand(entry, c.Getenv))
		return err == nil && allowed.Host != "" && allowed.Scheme == u.Scheme && strings.EqualFold(allowed.Host, u.Host) &&
			strings.HasPrefix(path.Clean("/"+strings.ReplaceAll(u.Path, `\`, "/"))+"/", strings.TrimSuffix(allowed.Path, "/")+"/")
	})
}

// fetchURL gives the status 0 where no whole answer came, so that a script without exceptions can tell.
func (c *call) fetchURL(ctx context.Context, address string, o *value.Object) (any, error) {
	known := []string{"method", "headers", "json", "body", "timeout"}
	for _, key := range o.Keys() {
		if !slices.Contains(known, key) {
			return nil, fault.ScriptFailed.New("fetch has no option %s", key).Choose(key, known)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, milliseconds(cmp.Or(integer(o.Get("timeout")), fetchTimeout)))
	defer cancel()
	method, body := http.MethodGet, value.Text(o.Get("body"))
	data, isJSON := o.Lookup("json")
	if isJSON {
		body = string(value.Append(nil, data))
	}
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, cmp.Or(strings.ToUpper(o.Text("method")), method), address, strings.NewReader(body))
	if err != nil || !c.allows(request.URL) {
		return nil, fault.NotAllowed.New("scripts may not fetch that address, or it is none").Mend("list its start under fetch in %s, as in \"${SERVICE_URL}\", and see that the variable is set", definition.SettingsFile)
	}
	if isJSON {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, v := range o.Object("headers").All() {
		request.Header.Set(name, value.Text(v))
	}
	headers := value.Of()
	result := value.Of("status", value.Int(0), "ok", false, "headers", headers, "text", "", "json", nil, "error", nil)
	response, err := client.Do(request)
	if err != nil {
		return result.Set("error", err.Error()), nil
	}
	defer response.Body.Close()
	text, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, largestAnswer))
	if err != nil {
		return result.Set("error", err.Error()), nil
	}
	for _, name := range slices.Sorted(maps.Keys(response.Header)) {
		headers.Set(strings.ToLower(name), strings.Join(response.Header[name], ", "))
	}
	parsed, _ := value.Parse(text) // or else it is null
	return result.Set("status", value.Int(response.StatusCode)).Set("ok", response.StatusCode/100 == 2).Set("text", string(text)).Set("json", parsed), nil
}
