package api_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/servicemap"
)

const (
	oneFlow = "2 123456789010 eni-1 10.0.0.1 10.0.0.2 40000 80 6 1 100 1767261600 1767261620 ACCEPT OK\n"
	// The callee is named only by its address.
	oneSpan = `[{"traceId":"0000000000000001","id":"0000000000000001","kind":"CLIENT","timestamp":1767261600000000,
		"localEndpoint":{"serviceName":"a"},"remoteEndpoint":{"ipv4":"10.0.0.2"}}]`
)

func serveTwoLayers(t *testing.T) *server {
	s := serve(t, "address,service\n10.0.0.1,a\n10.0.0.2,b\n", api.Limits{})
	into := s.pipeline.Source
	batch := into.Begin(summing.Rules{Feed: "files"})
	require.NoError(t, batch.Others.Read("spans", into.Layers.Recognise([]byte(oneSpan)), strings.NewReader(oneSpan), t.Context().Err))
	require.NoError(t, batch.Commit(t.Context(), source.Claims{}))
	s.ingest("files", oneFlow)
	return s
}

func TestAFailedLayerGivesAPartialAnswer(t *testing.T) {
	s := serveTwoLayers(t)
	whole := get[servicemap.Map](s, "/v1/graph")
	require.Len(t, whole.Edges, 1)
	require.Equal(t, []string{"network", "trace"}, whole.Edges[0].Layers())
	require.Nil(t, whole.Partial)

	for namespace, left := range map[string]string{"trace_links": "network", "trace_catalog": "network", "network_links": "trace", "network_catalog": "trace"} {
		s.store.broken.Store(&namespace)
		s.forget()
		failed, _, _ := strings.Cut(namespace, "_")
		for _, path := range []string{"/v1/graph", "/v1/services/b/callers"} {
			m := get[servicemap.Map](s, path)
			require.Equal(t, []string{failed}, m.Partial.Layers, namespace)
			require.Equal(t, []string{left}, m.Edges[0].Layers(), namespace)
		}
		require.Nil(t, get[servicemap.Map](s, "/v1/graph?layers="+left).Partial, namespace)
		status, body := s.request("/v1/graph?layers=" + failed)
		require.Equal(t, http.StatusServiceUnavailable, status, "nothing is left to answer from: %s", body)
	}
}

var errBroken = errors.New("the namespace is broken")
