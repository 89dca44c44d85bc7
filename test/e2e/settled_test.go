package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

const sharedInventory = `address,service,kind,ports,aliases
10.0.0.1,a,,,a-svc
10.0.0.2,b,,,
10.0.0.3,legacy,,,
10.0.1.1,lb,load_balancer,443,
10.0.2.1,x,,8080,
10.0.2.2,y,,8080,
10.0.2.3,z,,8080,
`

// sharedBalancer has a, b and legacy each send 1,000 bytes to one listener, behind which are x, y and z.
func sharedBalancer() string {
	log := awsHeader
	for i := 1; i <= 3; i++ {
		log += exchange(fmt.Sprint("eni-c", i), fmt.Sprint("10.0.0.", i), "10.0.1.1", 40000+i, 443)
		log += exchange(fmt.Sprint("eni-s", i), "10.0.1.1", fmt.Sprint("10.0.2.", i), 50000+i, 8080)
	}
	return log
}

// tracedCalls is a Zipkin trace for each "caller callee", some seconds after the flows.
func tracedCalls(after int, pairs ...string) string {
	const span = `{"traceId":"%016x","id":"%016x",%s"kind":%q,"timestamp":%d000000,"duration":10,"localEndpoint":{"serviceName":%q}}`
	var spans []string
	for i, pair := range pairs {
		caller, callee, _ := strings.Cut(pair, " ")
		spans = append(spans, fmt.Sprintf(span, after+i+1, 1, "", "CLIENT", 1767261600+after, caller),
			fmt.Sprintf(span, after+i+1, 2, `"parentId":"0000000000000001",`, "SERVER", 1767261600+after, callee))
	}
	return "[" + strings.Join(spans, ",") + "]"
}

// candidates spells the network's edges, with a question mark on those that are inferred, and checks each caller's bytes.
func candidates(t *testing.T, m *servicemap.Map) string {
	var spelled []string
	bytes := map[string]uint64{}
	for _, e := range m.Edges {
		if e.Network != nil {
			bytes[e.Source] += e.Network.Bytes
			spelled = append(spelled, e.Source+">"+e.Target+map[bool]string{true: "?"}[e.Inferred])
		}
	}
	require.Equal(t, map[string]uint64{"a": 1000, "b": 1000, "legacy": 1000}, bytes)
	return strings.Join(spelled, " ")
}

const (
	unsettled = "a>x? a>y? a>z? b>x? b>y? b>z? legacy>x? legacy>y? legacy>z?"
	// Neither z nor legacy is instrumented, so nothing speaks against their edges.
	settled = "a>x a>z? b>y b>z? legacy>x? legacy>y? legacy>z?"
)

func TestTracesSettleASharedBalancer(t *testing.T) {
	inventory := harness.File(t, "inventory.csv", sharedInventory)
	flows := harness.File(t, "flows", sharedBalancer())
	for name, c := range map[string]struct{ traces, want string }{
		"some are traced": {tracedCalls(0, "a-svc x", "b y"), settled},
		"all are traced":  {tracedCalls(0, "a x", "b y", "legacy z"), "a>x b>y legacy>z"},
		"hours later":     {tracedCalls(7*3600, "a x", "b y"), settled},
		"a day later":     {tracedCalls(24*3600, "a x", "b y"), unsettled},
		"other calls":     {tracedCalls(0, "a b", "x y"), unsettled},
		"a missed caller": {tracedCalls(0, "a x", "b y", "legacy y", "other z"), "a>x a>z? b>y b>z? legacy>y legacy>z?"},
	} {
		m := mapJSON(t, flows, harness.File(t, "traces", c.traces), "--inventory", inventory, "--layers", "network")
		require.Equal(t, c.want, candidates(t, m), name)
	}
}

func TestSettlingDoesNotDependOnWhatArrivesFirst(t *testing.T) {
	inventory := harness.File(t, "inventory.csv", sharedInventory)
	flows := sharedBalancer()
	first := tracedCalls(600, "a-svc x")
	second := tracedCalls(7*3600, "b y")
	for _, order := range [][]string{{flows, first, second}, {second, first, flows}, {first, flows, second}} {
		server := harness.Serve(t, "--inventory", inventory)
		for _, input := range order {
			server.OK("POST", "/v1/ingest?wait=true", []byte(input))
			server.Stop()
			server.Start()
		}
		span := []string{"--from=1767261600", "--to=1767261900"}
		require.Equal(t, settled, candidates(t, askJSON[servicemap.Map](t, server, append(span, "graph")...)))
		require.Equal(t, "other_layer", askJSON[servicemap.Explanation](t, server, append(span, "explain", "a", "x")...).Links[0].Evidence.Rule)
	}
}
