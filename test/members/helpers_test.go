//go:build unix

package members_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

const (
	// patience only turns a hang into a failure.
	patience = 2 * time.Minute
	glance   = 50 * time.Millisecond
)

// memberArgs has a TTL that no slow machine outlasts.
func memberArgs(consul, store string) []string {
	return []string{"--consul", consul, "--store", store, "--cluster-ttl", "1h"}
}

// send has a member count one packet. Each number makes a different record.
func send(m *harness.Server, number int) {
	const record = "2 123456789010 eni-1 10.0.0.1 10.0.0.2 %d 443 6 1 100 1767261600 1767261610 ACCEPT OK\n"
	m.OK(http.MethodPost, "/v1/ingest", fmt.Appendf(nil, record, 40000+number))
}

// requirePackets waits out the rounds that a change of members may cut short.
func requirePackets(t *testing.T, want int, members ...*harness.Server) {
	t.Helper()
	for _, m := range members {
		require.Eventually(t, func() bool { return answers(m, http.MethodPost, "/v1/ingest/settle") }, patience, glance)
		edges := m.Map().Edges
		require.Len(t, edges, 1)
		require.EqualValues(t, want, edges[0].Network.Packets)
	}
}

func answers(m *harness.Server, method, path string) bool {
	answer, err := m.Try(method, path, nil, nil)
	return err == nil && answer.Status == http.StatusOK
}

func ready(m *harness.Server) bool { return answers(m, http.MethodGet, "/readyz") }

func awaitSize(t *testing.T, members ...*harness.Server) {
	t.Helper()
	for _, m := range members {
		whole := func() bool { return m.Metric("svcmap_cluster_members") == float64(len(members)) }
		require.Eventually(t, whole, patience, glance)
	}
}

// undisturbed returns a check that no member's view has changed since the call, which would have dropped its actors.
func undisturbed(t *testing.T, members ...*harness.Server) (check func()) {
	var before []int
	for _, m := range members {
		before = append(before, len(m.Log()))
	}
	return func() {
		t.Helper()
		for i, m := range members {
			assert.NotContains(t, m.Log()[before[i]:], "membership changed")
		}
	}
}

// standBefore puts a handler in front of an agent, and returns its address.
func standBefore(t *testing.T, consul *testenv.Consul, wrap func(agent http.Handler) http.HandlerFunc) string {
	agent := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: consul.Address})
	agent.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy := httptest.NewServer(wrap(agent))
	t.Cleanup(proxy.Close)
	return strings.TrimPrefix(proxy.URL, "http://")
}
