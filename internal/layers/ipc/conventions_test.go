package ipc_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/calls"
)

// expand spells out the long labels of Istio.
var expand = strings.NewReplacer(
	"ISTIO", "istio_requests_total", "SRC", `reporter="source"`, "DST", `reporter="destination"`,
	"WEB", `source_workload_namespace="shop",source_canonical_service="web"`,
	"CART", `destination_workload_namespace="shop",destination_canonical_service="cart"`,
).Replace

func TestConventions(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"both proxies report a call": {`
			ISTIO{SRC,WEB,CART} 7
			ISTIO{DST,WEB,CART} 7`, "shop/web>shop/cart 7/0"},
		// https://github.com/kiali/kiali/issues/3673
		"retries count at the destination, and undelivered calls at the source": {`
			ISTIO{SRC,WEB,CART,response_code="503",response_flags="URX"} 1
			ISTIO{DST,WEB,CART,response_code="503",response_flags="-"} 3
			ISTIO{SRC,WEB,CART,response_code="503",response_flags="UF,URX"} 2`, "shop/web>shop/cart 5/5"},
		"a waypoint adds nothing": {`
			ISTIO{SRC,WEB,CART} 7
			ISTIO{reporter="waypoint",WEB,CART} 7`, "shop/web>shop/cart 7/0"},
		"gRPC fails under HTTP 200": {`
			ISTIO{DST,WEB,CART,response_code="200",grpc_response_status="14"} 2
			ISTIO{DST,WEB,CART,response_code="200",grpc_response_status="5"} 3`, "shop/web>shop/cart 5/2"},
		"unknown is no service": {
			`
			ISTIO{DST,source_workload_namespace="unknown",source_workload="unknown",CART} 4
			ISTIO{SRC,WEB,destination_workload="unknown",destination_service="PassthroughCluster"} 4
			ISTIO{SRC,WEB,destination_workload="unknown",destination_service="example.org:443"} 9
			ISTIO{SRC,WEB,destination_workload="unknown",destination_service="pay.bank.svc.cluster.local"} 1`,
			"shop/web>bank/pay 1/0, shop/web>example.org 9/0",
		},
		"two replicas of Prometheus scrape the same counter": {`
			ISTIO{SRC,WEB,CART,prometheus_replica="a"} 7
			ISTIO{SRC,WEB,CART,prometheus_replica="b"} 8`, "shop/web>shop/cart 8/0"},
		"Linkerd's directions, routes and probes": {
			`
			response_total{direction="outbound",namespace="shop",deployment="web",dst_namespace="shop",dst_deployment="cart",classification="success"} 5
			route_response_total{direction="outbound",namespace="shop",deployment="web",dst="cart.shop.svc.cluster.local:80"} 6
			response_total{direction="inbound",namespace="shop",deployment="cart",client_id="web.shop.serviceaccount.identity.linkerd.cluster.local",classification="success"} 5
			response_total{direction="inbound",namespace="shop",deployment="cart",client_id="web.shop.serviceaccount.identity.linkerd.cluster.local",classification="failure"} 1
			response_total{direction="inbound",namespace="shop",deployment="cart",client_id="prom.viz.serviceaccount.identity.linkerd.cluster.local",target_port="4191"} 9`,
			"shop/web>shop/cart 6/1",
		},
		"a service graph": {`
			traces_service_graph_request_total{client="web",server="cart"} 10
			traces_service_graph_request_failed_total{client="web",server="cart"} 2
			traces_service_graph_request_client_seconds_count{client="web",server="cart"} 10
			traces_service_graph_request_server_seconds_count{client="web",server="cart"} 10
			traces_service_graph_request_total{client="user",server="web"} 10`, "web>cart 10/2"},
		"OpenTelemetry's old and new names at once": {`
			http_client_request_duration_seconds_count{job="web",server_address="cart",http_response_status_code="404",error_type="404"} 4
			http_client_request_duration_seconds_count{job="web",server_address="cart",error_type="timeout"} 1
			http_client_duration_milliseconds_count{job="web",net_peer_name="cart"} 5`, "web>cart 5/1"},
		"Beyla": {
			`
			rpc_client_duration_seconds_count{service_name="web",k8s_namespace_name="shop",server_address="cart.shop.svc",rpc_grpc_status_code="14"} 3`,
			"shop/web>shop/cart 3/3",
		},
		"Spectator's two sides": {`
			ipc_client_call_seconds_count{nf_app="web",ipc_server_app="cart",ipc_result="success",ipc_attempt="initial"} 6
			ipc_client_call_seconds_count{nf_app="web",ipc_server_app="cart",ipc_result="failure",ipc_status="connection_error"} 1
			{"ipc.server.call","nf.app"="cart","ipc.client.app"="web",statistic="count"} 6
			{"ipc.server.call","nf.app"="cart","ipc.client.app"="web",statistic="totalTime"} 99`, "web>cart 7/1"},
		"a call to localhost is a call to oneself": {`
			http_client_request_count_total{service_name="web",http_host="localhost:81",status_code="Error"} 1`, "web>localhost 1/1"},
		"an idle counter is no edge": {`ISTIO{SRC,WEB,CART} 0`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			collector := file(t, expand(c.text))
			assert.Empty(t, collector.Records().Problems)
			assert.Equal(t, c.want, brief(edges(t, collector, true)))
		})
	}
}

func TestEdgesCarryLatencyProtocolAndEndpoints(t *testing.T) {
	const labels = `job="web",server_address="cart",http_request_method="GET",url_template="/items/{id}"`
	found := edges(t, file(t, strings.ReplaceAll(`
		http_client_duration_milliseconds_bucket{L,le="100"} 50
		http_client_duration_milliseconds_bucket{L,le="+Inf"} 100
		http_client_duration_milliseconds_bucket{le="200",L} 99 # {trace_id="a"} 0.1
		http_client_duration_milliseconds_count{L} 100`, "L", labels)), true)
	require.Len(t, found, 1)
	assert.Equal(t, []string{"http"}, found[0].Protocols)
	require.Len(t, found[0].Endpoints, 1)
	assert.Equal(t, "GET /items/{id}", found[0].Endpoints[0].Name)
	assert.Equal(t, calls.Counts{Requests: 100}, found[0].Endpoints[0].Counts)
	assert.InEpsilon(t, 100*time.Millisecond, found[0].Latency.Quantile(0.5), 0.07)
	assert.InEpsilon(t, 180*time.Millisecond, found[0].Latency.Quantile(0.9), 0.07)
}

func TestSavedScrapesOfTwoReplicasAdd(t *testing.T) {
	scrape := func(started, value string) string {
		return expand("process_start_time_seconds " + started + "\nISTIO{SRC,WEB,CART} " + value)
	}
	first := file(t, scrape("1.7e9", "5"))
	for _, text := range []string{scrape("1.7e9", "6"), scrape("1.8e9", "10")} {
		require.NoError(t, readInto(first, text))
	}
	assert.Equal(t, "shop/web>shop/cart 16/0", brief(edges(t, first, true)))
}
