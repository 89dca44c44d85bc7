package client_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/client"
	"github.com/svcmap/svcmap/test/harness"
)

func TestDo(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/busy":
			w.Header().Set("Retry-After", "3")
			http.Error(w, `{"detail":"not now","errors":[{"location":"query.limit","message":"is odd"}]}`, http.StatusTooManyRequests)
		case "/moved":
			http.Redirect(w, r, "/", http.StatusFound)
		default:
			fmt.Fprintf(w, "[%q,%q]", r.RequestURI, r.Header.Get("Authorization"))
		}
	}))
	defer server.Close()
	ca := harness.File(t, "ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	c, err := client.New(server.URL+"/", "secret\n", ca)
	require.NoError(t, err)

	var echo []string
	require.NoError(t, c.Do(t.Context(), http.MethodGet, "/a%2Fb", url.Values{"q": {"x&y"}}, nil, nil, &echo))
	assert.Equal(t, []string{"/a%2Fb?q=x%26y", "Bearer secret"}, echo)
	assert.Equal(t, &client.Error{Status: 429, RetryAfter: 3 * time.Second, Message: "not now: limit is odd"},
		c.Do(t.Context(), http.MethodGet, "/busy", nil, nil, nil, nil))
	assert.Equal(t, &client.Error{Status: 302, Message: "Found"}, c.Do(t.Context(), http.MethodPost, "/moved", nil, nil, nil, nil))

	distrustful, err := client.New(server.URL, "", "")
	require.NoError(t, err)
	assert.ErrorContains(t, distrustful.Do(t.Context(), http.MethodGet, "/", nil, nil, nil, nil), "certificate")
	_, err = client.New("ftp://127.0.0.1", "", "")
	assert.ErrorContains(t, err, "must be a URL")
}
