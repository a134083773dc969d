package s3

import (
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ablate/ablate/internal/testkit"
)

func TestKeysComeFromTheVariablesAlone(t *testing.T) {
	var asked atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Add(1) }))
	defer server.Close()
	_, err := Open("s3://bucket", testkit.Getenv(
		"AWS_ENDPOINT_URL", server.URL, "AWS_EC2_METADATA_SERVICE_ENDPOINT", server.URL, "AWS_CONTAINER_CREDENTIALS_FULL_URI", server.URL))
	if err == nil || !strings.Contains(err.Error(), "there are no keys") || asked.Load() > 0 {
		t.Errorf("after %d requests the error is %v", asked.Load(), err)
	}
}

// An object that is taken for absent has its trial run again.
func TestOnlyAMissingObjectIsAbsent(t *testing.T) {
	for _, c := range []struct {
		status   int
		code     string
		requests int64
		absent   bool
	}{
		{http.StatusNotFound, "NoSuchKey", 1, true},
		{http.StatusNotFound, "NoSuchBucket", 1, false},
		{http.StatusForbidden, "AccessDenied", 1, false},
		{http.StatusTemporaryRedirect, "TemporaryRedirect", 1, false},
		{http.StatusServiceUnavailable, "SlowDown", tries, false},
	} {
		var asked atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			asked.Add(1)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			_, _ = w.Write([]byte("<Error><Code>" + c.code + "</Code></Error>"))
		}))
		store, err := Open("s3://bucket", testkit.Getenv("AWS_ENDPOINT_URL", server.URL, "AWS_ACCESS_KEY_ID", "made-up", "AWS_SECRET_ACCESS_KEY", "made-up"))
		testkit.Must(t, err)
		_, err = store.Get(t.Context(), "object")
		if server.Close(); err == nil || !strings.Contains(err.Error(), c.code) || errors.Is(err, fs.ErrNotExist) != c.absent || asked.Load() != c.requests {
			t.Errorf("%s: after %d requests the error is %v", c.code, asked.Load(), err)
		}
	}
}
