package api_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
)

// BenchmarkQueries is for profiles. The figures come from test/bench.
func BenchmarkQueries(b *testing.B) {
	config := simulator.Standard()
	config.Connections /= 4
	s, fleet := serveFleet(b, config)
	callers, hub := map[string]int{}, ""
	for _, edge := range fleet.Truth().Edges {
		if callers[edge.Target]++; callers[edge.Target] > callers[hub] {
			hub = edge.Target
		}
	}
	blast := "/v1/services/" + hub + "/blast-radius?depth=3"
	b.Log(get[servicemap.BlastRadius](s, blast).ByDistance)
	for name, path := range map[string]string{
		"blast": blast, "graph": "/v1/graph", "grouped": "/v1/graph?group_by=owner", "callers": "/v1/services/" + hub + "/callers", "search": "/v1/search?q=42",
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				response, err := http.Get(s.url + path)
				require.NoError(b, err)
				n, err := io.Copy(io.Discard, response.Body)
				require.NoError(b, err)
				require.NoError(b, response.Body.Close())
				b.ReportMetric(float64(n), "answer-bytes")
			}
		})
	}
}
