package reports_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

const (
	gateway  = "server.address=gw.corp server.port=8080 "
	toOrders = gateway + "url.full=http://gw.corp:8080/api/v1/orders/7"
	toLegacy = gateway + "url.full=http://gw.corp:8080/api/v1/legacy?page=2"
)

// traffic is some calls with the same attributes. A server's span answers each, if there is a server.
type traffic struct {
	calls                      int
	caller, attributes, server string
}

func spansOf(t *testing.T, all []traffic) string {
	var text strings.Builder
	trace := 0
	for _, some := range all {
		for range some.calls {
			trace++
			fmt.Fprintf(&text, "%s client %d.1 %s\n", some.caller, trace, some.attributes)
			if some.server != "" {
				fmt.Fprintf(&text, "%s server %d.2<1\n", some.server, trace)
			}
		}
	}
	return spans(t, text.String())
}

// briefWithDoubts adds each edge's marks to brief.
func briefWithDoubts(m *servicemap.Map) []string {
	edges := brief(m)
	for i, edge := range m.Edges {
		for _, doubt := range edge.Uncertain {
			edges[i] += fmt.Sprintf(" ±%d %s:%s", edge.Trace.UncertainRequests, doubt.About, doubt.Reason)
		}
	}
	return edges
}

var halfTraced = []traffic{
	{10, "web", toOrders, "orders"},
	{2, "web", toOrders + " failed", ""},
	{8, "web", toLegacy, ""},
	{1, "web", toLegacy + " failed", ""},
	{1, "job", toLegacy, ""},
}

var halfTracedEdges = []string{"job > gw.corp 1/0", "web > gw.corp 9/1", "web > orders 12/2"}

func TestAGatewayBeforeAServiceThatSendsNoSpans(t *testing.T) {
	const marked = " callee:unanswered_calls"
	for name, c := range map[string]struct {
		traffic []traffic
		edges   []string
	}{
		"the paths tell them apart": {halfTraced, halfTracedEdges},
		"the RPC services tell them apart": {
			[]traffic{{10, "web", gateway + "rpc.service=shop.Orders", "orders"}, {8, "web", gateway + "rpc.service=shop.Legacy", ""}},
			[]string{"web > gw.corp 8/0", "web > orders 10/0"},
		},
		"on loopback": {
			[]traffic{
				{10, "web,host.name=one", "url.full=http://localhost:81/orders", "orders"},
				{8, "web,host.name=one", "url.full=http://localhost:81/legacy", ""},
			},
			[]string{"web > one:81 8/0", "web > orders 10/0"},
		},
		"nothing tells them apart": {
			[]traffic{{10, "web", gateway, "orders"}, {8, "web", gateway, ""}, {2, "web", gateway + "failed", ""}},
			[]string{"web > orders 20/2 ±8" + marked},
		},
		"too few calls to judge": {
			[]traffic{{10, "web", toOrders, "orders"}, {2, "web", toLegacy, ""}},
			[]string{"web > orders 12/0 ±2" + marked},
		},
		"a route that only fails": {
			[]traffic{{10, "web", toOrders, "orders"}, {20, "web", toLegacy + " failed", ""}},
			[]string{"web > orders 30/20"},
		},
		"a span is lost now and then": {
			[]traffic{{150, "web", toOrders, "orders"}, {1, "web", toOrders, ""}},
			[]string{"web > orders 151/0"},
		},
		"most of the server's spans are sampled away": {
			[]traffic{{10, "web", toOrders, "orders"}, {40, "web", toOrders, ""}, {8, "web", toLegacy, ""}},
			[]string{"web > orders 58/0 ±48" + marked},
		},
		"a caller that passes on no trace id": {
			[]traffic{{10, "web", toOrders, "orders"}, {8, "job", toLegacy, ""}},
			[]string{"job > orders 8/0 ±8" + marked, "web > orders 10/0"},
		},
		"probes that the server leaves out": {
			[]traffic{{10, "web", toOrders, "orders"}, {8, "web", "url.full=http://gw.corp:8080/healthz", ""}},
			[]string{"web > orders 18/0 ±8" + marked},
		},
		"a host that is named after the service": {
			[]traffic{{10, "web", "url.full=http://cart-svc/items", "cart"}, {8, "web", "url.full=http://cart-svc/static", ""}},
			[]string{"web > cart 18/0 ±8" + marked},
		},
		"a host that is the service's name": {
			[]traffic{{10, "web", "url.full=http://cart/items", "cart"}, {8, "web", "url.full=http://cart/static", ""}},
			[]string{"web > cart 18/0"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := harness.Pipe(t, []byte(spansOf(t, c.traffic)), "map", "-", "--format=json")
			assert.Equal(t, c.edges, briefWithDoubts(result.Map(t)))
		})
	}
}

func TestMetricsOfSuchAGatewayJoinNoService(t *testing.T) {
	t.Parallel()
	measured := `http_client_request_duration_count{job="web",server_address="gw.corp",server_port="8080"} 21` + "\n"
	inputs := []string{harness.File(t, "spans.json", spansOf(t, halfTraced)), harness.File(t, "web.prom", measured)}
	m := harness.Run(t, append([]string{"map", "--format=json"}, inputs...)...).Map(t)
	require.Equal(t, halfTracedEdges, briefWithDoubts(m))
	assert.EqualValues(t, 21, m.Edges[1].IPC.Requests)
	assert.Nil(t, m.Edges[2].IPC)
}

func TestSuchAGatewayInAnyOrderAndWhenALateSpanAnswers(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			server := harness.Serve(t, "--retention=forever")
			send := func(body string) { server.OK(http.MethodPost, "/v1/ingest?wait=true", []byte(body)) }
			edges := func() []string { return briefWithDoubts(get[servicemap.Map](t, server, "/v1/graph?"+day)) }
			lines := slices.Collect(strings.Lines(spansOf(t, halfTraced)))
			rand.New(rand.NewPCG(seed, 0)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
			for some := range slices.Chunk(lines, 4) {
				send(strings.Join(some, ""))
				edges() // what a question leaves in a cache must not last
			}
			assert.Equal(t, halfTracedEdges, edges())
			assert.Equal(t, 1, get[servicemap.BlastRadius](t, server, "/v1/services/orders/blast-radius?"+day).Total)
			assert.Contains(t, get[servicemap.Explanation](t, server, "/v1/explain?source=web&target=gw.corp&"+day).Summary,
				"gw.corp:8080 is a node of its own: it joins no service, because several answered for it: one that sends no spans, orders.")

			send(spans(t, "orders server 13.2<1"))
			assert.Equal(t, []string{"job > orders 1/0 ±1 callee:unanswered_calls", "web > orders 21/3 ±7 callee:unanswered_calls"}, edges())
		})
	}
}

func TestCallsThatMayStillBeAnsweredAreNeitherMovedNorMarked(t *testing.T) {
	t.Parallel()
	// Half an hour ahead, they stay recent however long the test takes.
	after := fmt.Sprintf(" after=%s", time.Since(start)+30*time.Minute)
	input := spansOf(t, []traffic{{10, "web", toOrders, "orders"}, {8, "web", toLegacy + after, ""}, {3, "web", toOrders + after, ""}})
	server := harness.Serve(t, "--retention=forever")
	server.OK(http.MethodPost, "/v1/ingest?wait=true", []byte(input))
	shown := get[servicemap.Map](t, server, "/v1/graph?from=2026-01-01T00:00:00Z&to=2100-01-01T00:00:00Z")
	assert.Equal(t, []string{"web > orders 21/0"}, briefWithDoubts(shown))
}
