package consulwatch_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/inventory/consulwatch"
	"github.com/svcmap/svcmap/test/testenv"
)

// The proxy stands for an agent with discovery_max_stale whose server has lost the others. Queries that were waiting
// go on waiting, and only consistent ones fail.
func TestCatalogOfAServerThatIsCutOffIsNotCurrent(t *testing.T) {
	t.Parallel()
	var cut atomic.Bool
	agent := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: testenv.StartConsul(t).Address})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if cut.Load() && r.URL.Query().Has("consistent") {
			http.Error(w, "No cluster leader", http.StatusInternalServerError)
			return
		}
		agent.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	w := run(t, consulwatch.Config{Address: proxy.URL})
	current := func() bool { return w.Version() != 0 }
	require.Eventually(t, current, time.Minute, 20*time.Millisecond)

	cut.Store(true)
	require.Eventually(t, func() bool { return !current() }, 45*time.Second, 20*time.Millisecond)
	assert.ErrorContains(t, w.Err(), "No cluster leader")
	cut.Store(false)
	require.Eventually(t, current, time.Minute, 20*time.Millisecond)
}
