package ipc_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/ipc/counters"
)

// beats gives each slot as "seconds=requests/errors", and the sum of its durations if it has one.
func beats(pulse calls.Pulse) string {
	var words []string
	for slot, beat := range pulse.All() {
		sums := sumsOf(beat)
		word := fmt.Sprintf("%d=%d/%d", slot.Start().Unix()-noon, sums[calls.Requests], sums[calls.Errors])
		if micros := sums[calls.Measure(calls.Total)]; micros > 0 {
			word += fmt.Sprintf("/%dms", micros/1000)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func sumsOf(beat calls.Beat) map[calls.Measure]uint64 {
	sums := map[calls.Measure]uint64{}
	for measure, n := range beat.All() {
		sums[measure] = n
	}
	return sums
}

// scrapes writes a histogram with the bounds 0.1 and 0.3 every 15 seconds from noon. Each step has its fast and slow calls.
func scrapes(name, labels string, steps ...[2]int) string {
	var text strings.Builder
	var fast, all int
	for i, step := range append([][2]int{{}}, steps...) {
		fast += step[0]
		all += step[0] + step[1]
		at := (noon + 15*i) * 1000
		fmt.Fprintf(&text, "%s_bucket{%s,le=\"0.1\"} %d %d\n", name, labels, fast, at)
		fmt.Fprintf(&text, "%s_bucket{%s,le=\"0.3\"} %d %d\n", name, labels, all, at)
		fmt.Fprintf(&text, "%s_count{%s} %d %d\n", name, labels, all, at)
	}
	return text.String()
}

const (
	client = "http_client_request_duration_seconds"
	server = "http_server_request_duration_seconds"
)

func TestEachStepCountsInTheSlotOfItsLaterSample(t *testing.T) {
	found := edges(t, script(t, "ok@0=100 bad@0=0 ok@15=130 bad@19=2 ok@30=130 ok@45=4 ok@305=10"), false)
	assert.Equal(t, "10=32/2 40=4/0 300=6/0", beats(found[0].Pulse))
}

func TestAnEdgeHasTimingsAndItsEndpointsOnlyCounts(t *testing.T) {
	const labels = `job="web",server_address="cart",url_template="/a"`
	found := edges(t, file(t, scrapes(client, labels, [2]int{2, 0}, [2]int{1, 3})), false)
	assert.Equal(t, "10=2/0/100ms 30=4/0/650ms", beats(found[0].Pulse))
	assert.Equal(t, "10=2/0 30=4/0", beats(found[0].Endpoints[0].Pulse))
}

func TestSingleCallsFillTheirBucketAsManyDo(t *testing.T) {
	const n = 200
	singles := make([][2]int, n)
	for i := range singles {
		singles[i] = [2]int{0, 1}
	}
	bins := func(steps ...[2]int) (bins [calls.SlotBins]float64) {
		for _, beat := range edges(t, file(t, scrapes(client, `job="web",server_address="cart"`, steps...)), false)[0].Pulse.All() {
			for measure, count := range beat.All() {
				if _, bin, isTiming := measure.Timing(); isTiming && bin >= 0 {
					bins[bin] += float64(count)
				}
			}
		}
		return bins
	}
	together := bins([2]int{0, n})
	apart := bins(singles...)
	assert.InDeltaSlice(t, together[:], apart[:], n/25)
}

func TestKindsOfError(t *testing.T) {
	long := strings.NewReplacer(
		"HTTP", client+`_count{job="web",server_address="cart"`, "SERVER", server+`_count{job="cart",peer_service="web"`,
		"RPC", `rpc_client_call_duration_seconds_count{job="web",server_address="cart"`,
		"DB", `db_client_operation_duration_seconds_count{job="web",server_address="pg"`,
		"HERTZ", `http_client_request_count_total{job="web",http_host="cart"`,
		"LINKERD", `response_total{direction="outbound",namespace="a",app="web",authority="cart",classification="failure"`,
		"SPECTATOR", `ipc_client_call_count{nf_app="web",ipc_server_app="cart",ipc_result="failure"`,
	)
	for want, series := range map[calls.Failures][]string{
		{Refused: 1}: {
			`HTTP,error_type="ECONNREFUSED"`, `HTTP,error_type="Error"`, `HTTP,error_type="net.OpError"`, `HTTP,error_type="ENOTFOUND"`,
			`HTTP,error_type="java.net.ConnectException"`, `RPC,rpc_response_status_code="UNAVAILABLE"`, `DB,error_type="57P01"`,
			`ISTIO{SRC,WEB,CART,response_code="503",response_flags="UF,URX"`, `HERTZ,status_code="Error"`,
			`SPECTATOR,ipc_status="connection_error",http_status="-1"`, `LINKERD,grpc_status="14"`,
		},
		{TimedOut: 1}: {
			`HTTP,error_type="23"`, `HTTP,error_type="context.deadlineExceededError"`, `HTTP,http_response_status_code="504"`,
			`RPC,rpc_grpc_status_code="4"`, `DB,error_type="57014"`, `SPECTATOR,ipc_status="timeout"`, `LINKERD,error="timeout"`,
			`ISTIO{SRC,WEB,CART,response_code="504",response_flags="UT",grpc_response_status="14"`,
		},
		{}: {
			`HTTP,http_response_status_code="503",error_type="503"`, `SERVER,error_type="java.net.ConnectException"`,
			`RPC,rpc_grpc_status_code="13"`, `DB,error_type="42P01"`, `SPECTATOR,ipc_status="bad_request",http_status="500"`,
		},
	} {
		for _, each := range series {
			found := edges(t, file(t, expand(long.Replace(each))+"} 1"), true)
			require.Len(t, found, 1, each)
			assert.EqualValues(t, 1, found[0].Errors, each)
			assert.Equal(t, want, found[0].Failures, each)
		}
	}
	for _, callersFault := range []string{
		`HTTP,error_type="404"`, `HTTP,http_response_status_code="408",error_type="TimeoutError"`, `DB,error_type="404"`,
		`HERTZ,status_code="Error",http_status_code="404"`, `RPC,rpc_response_status_code="NOT_FOUND",error_type="NOT_FOUND"`,
		`ISTIO{SRC,WEB,CART,response_code="404",grpc_response_status="12"`, `LINKERD,status_code="429"`, `LINKERD,grpc_status="5"`,
		`SPECTATOR,ipc_status="timeout",http_status="408"`, `SPECTATOR,ipc_status="access_denied"`,
	} {
		found := edges(t, file(t, expand(long.Replace(callersFault))+"} 1"), true)
		require.Len(t, found, 1, callersFault)
		assert.Equal(t, calls.Counts{Requests: 1}, found[0].Counts, callersFault)
		assert.Zero(t, found[0].Failures, callersFault)
	}
}

func TestServedHoldsAllOfAServersRequests(t *testing.T) {
	c := file(t, scrapes(server, `job="cart",http_route="/a"`, [2]int{2, 0})+
		scrapes(server, `job="cart",http_route="/a",peer_service="web"`, [2]int{0, 1})+
		scrapes(server, `job="cart",http_route="/b",http_response_status_code="500"`, [2]int{}, [2]int{0, 3})+
		scrapes("rpc_server_call_duration_seconds", `job="cart",rpc_method="Cart/Get"`, [2]int{1, 0}))
	table := windows(t, c, false)[topology.WindowAt(noon)]
	served := table[calls.ServedKey(calls.Node(topology.Service, "cart"), "otel")]
	require.NotNil(t, served)
	assert.Equal(t, calls.Counts{Requests: 7, Errors: 3}, served.Counts)
	assert.Equal(t, "10=4/0/350ms 30=3/3/600ms", beats(served.Pulse))
	routes := map[string]string{}
	for _, endpoint := range served.Endpoints {
		routes[endpoint.Name] = beats(endpoint.Pulse)
	}
	assert.Equal(t, map[string]string{"/a": "10=3/0/300ms", "/b": "30=3/3/600ms", "Cart/Get": "10=1/0/50ms"}, routes)
	assert.Equal(t, "web>cart 1/0", brief(read(table)))
}

func TestAServerWithNoCallerSaysNothingElse(t *testing.T) {
	c := file(t, fmt.Sprintf("%s_count{job=\"cart\"} 5 %d\n%[1]s_count{job=\"cart\"} 7 %[3]d\n", server, noon*1000, noon*1000+15000))
	store := counters.New(false)
	for place, part := range c.Parts {
		require.NoError(t, store.Add(place.Window, nil, part))
	}
	w := topology.WindowAt(noon)
	assert.Equal(t, []calls.Key{calls.ServedKey(calls.Node(topology.Service, "cart"), "otel")}, store.Calls(w).Keys())
	assert.Empty(t, store.Totals(w), "its baseline is no edge's")
}
