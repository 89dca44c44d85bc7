package live

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const health = `[{"service": "web", "health": "down", "owner": "on-call"}, {"service": "batch", "health": "up"}]`

// serve starts a server whose handler can be replaced.
func serve(t *testing.T, first http.HandlerFunc) (url string, replace func(http.HandlerFunc)) {
	t.Helper()
	var handler atomic.Value
	handler.Store(first)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if current, ok := handler.Load().(http.HandlerFunc); ok {
			current(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, func(next http.HandlerFunc) { handler.Store(next) }
}

func answer(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestRemotePropertiesOverrideTheFiles(t *testing.T) {
	var unchanged atomic.Int32
	url, replace := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer s3cret", r.Header.Get("Authorization"))
		if r.Header.Get("If-None-Match") == `"1"` {
			unchanged.Add(1)
			w.WriteHeader(http.StatusNotModified)
			return
		}
		w.Header().Set("ETag", `"1"`)
		answer(health)(w, r)
	})
	path := write(t, filepath.Join(t.TempDir(), "hosts.csv"), "service,owner,tier\nweb,shop,1\n")
	d := newDirectory(t, Config{Files: []string{path}, URL: url, Token: "s3cret\n"})
	files := d.Inventory()

	assert.True(t, poll(t, d, 1))
	assert.Equal(t, properties{"health": {"down"}, "owner": {"on-call"}, "tier": {"1"}}, d.Properties("web"))
	assert.Equal(t, []string{"batch", "web"}, d.Names())
	assert.Same(t, files, d.Inventory())
	assert.Equal(t, []string{"shop"}, files.Service("web").Properties["owner"])

	assert.False(t, poll(t, d, 2))
	assert.EqualValues(t, 2, unchanged.Load())
	assert.Empty(t, d.Status()[1].Error)

	replace(answer(health))
	assert.False(t, poll(t, d, 1), "the same properties again are no change")

	replace(answer("[]"))
	assert.True(t, poll(t, d, 1))
	assert.Equal(t, "shop", owner(d))
}

func TestAFailingSourceKeepsItsLastGoodAnswer(t *testing.T) {
	elsewhere, _ := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("followed a redirect to another origin") })
	url, replace := serve(t, answer(health))
	d := newDirectory(t, Config{URL: url + "/health?key=s3cret", MaxBytes: 1000})
	require.True(t, poll(t, d, 1))
	for want, handler := range map[string]http.HandlerFunc{
		"404 Not Found":    http.NotFound,
		"larger than 1000": answer(strings.Repeat(" ", 1001)),
		"cut short":        answer(health[:30]),
		"expected a list":  answer(`{"error": "try later"}`),
		"no CSV header":    answer("<html>Sign in</html>"),
		"another origin":   http.RedirectHandler(elsewhere, http.StatusFound).ServeHTTP,
		"too many":         http.RedirectHandler("/again", http.StatusFound).ServeHTTP,
		"unexpected EOF": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "99")
			answer("[]")(w, r)
		},
	} {
		replace(handler)
		assert.False(t, poll(t, d, 1))
		status := d.Status()[0]
		assert.Contains(t, status.Error, want)
		assert.NotContains(t, status.Error+status.Location, "s3cret")
		assert.Equal(t, "on-call", owner(d))
	}
}

func TestASlowSourceTimesOut(t *testing.T) {
	url, _ := serve(t, hang)
	d := newDirectory(t, Config{URL: url, Timeout: 10 * time.Millisecond})
	assert.False(t, poll(t, d, 1))
	assert.Contains(t, d.Status()[0].Error, "Timeout")
	assert.Zero(t, d.Status()[0].LastSuccess)
}

func TestAHungSourceDelaysNeitherFilesNorShutdown(t *testing.T) {
	asked := make(chan struct{})
	url, _ := serve(t, func(w http.ResponseWriter, r *http.Request) { close(asked); hang(w, r) })
	path := write(t, filepath.Join(t.TempDir(), "hosts.csv"), ownedBy("old"))
	d := newDirectory(t, Config{Files: []string{path}, Poll: time.Millisecond, URL: url, Timeout: time.Hour})
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() { d.Run(ctx); close(stopped) }()

	<-asked
	write(t, path, ownedBy("newer"))
	<-d.Changes()
	assert.Equal(t, "newer", owner(d))
	stop()
	<-stopped
	assert.Zero(t, d.Status()[1].Failures)
}
