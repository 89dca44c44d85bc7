package api_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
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
	edges := fleet.Truth().Edges
	const hub = "172.30.0.1"
	var calls strings.Builder
	for i := range 400 {
		fmt.Fprintf(&calls, `{"time":%d,"src":"172.30.1.1","src_name":%q,"dst":%q,"src_port":40000,"dst_port":80,"opener":"src","bytes":1}`+"\n",
			start, edges[i*100].Source, hub)
	}
	s.ingest("files", calls.String())
	blast := "/v1/services/" + hub + "/blast-radius?depth=3"
	b.Log(get[servicemap.BlastRadius](s, blast).Total, "affected")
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
