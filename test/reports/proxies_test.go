package reports_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/test/harness"
)

const haproxyScrapes = `haproxy_backend_http_responses_total{proxy="cart",code="2xx"} 0 1767261600000
haproxy_backend_http_responses_total{proxy="cart",code="2xx"} 1 1767261615000
`

func TestTheMetricsOfProxies(t *testing.T) {
	for name, c := range map[string]struct{ scrape, want string }{
		"HAProxy": {`
			haproxy_backend_http_responses_total{proxy="cart",code="2xx"} 7
			haproxy_backend_http_responses_total{proxy="cart",code="4xx"} 1
			haproxy_backend_http_responses_total{proxy="cart",code="5xx"} 2
			haproxy_backend_http_responses_total{proxy="stats",code="2xx"} 9
			haproxy_backend_http_responses_total{proxy="idle",code="2xx"} 0
			haproxy_server_http_responses_total{proxy="cart",server="one",code="2xx"} 7
			haproxy_backend_connection_attempts_total{proxy="db"} 3`, "haproxy > cart 10/2, haproxy > db 0/0 3 connections"},
		"its separate exporter": {`haproxy_backend_http_responses_total{job="edge",backend="cart",code="2xx"} 7`, "edge > cart 7/0"},
		"OpenShift's router": {
			`haproxy_backend_http_responses_total{job="router",backend="http",exported_namespace="shop",route="cart",code="2xx"} 7`,
			"router > shop/cart 7/0",
		},
		"Envoy": {`
			envoy_cluster_upstream_rq_xx{envoy_response_code_class="2",envoy_cluster_name="cart"} 7
			envoy_cluster_upstream_rq_xx{envoy_response_code_class="5",envoy_cluster_name="cart"} 2
			envoy_cluster_external_upstream_rq_xx{envoy_response_code_class="2",envoy_cluster_name="cart"} 7
			envoy_cluster_upstream_rq{envoy_response_code="200",envoy_cluster_name="cart"} 7
			envoy_cluster_upstream_rq_time_count{envoy_cluster_name="cart"} 9
			envoy_cluster_upstream_rq_xx{envoy_response_code_class="2",envoy_cluster_name="xds_cluster"} 1
			envoy_cluster_upstream_rq_xx{envoy_response_code_class="2",envoy_cluster_name="ads"} 1`, "envoy > ads 1/0, envoy > cart 9/2"},
		"Envoy's clusters in Kubernetes": {
			`
			envoy_cluster_upstream_rq_xx{job="gate",envoy_response_code_class="2",envoy_cluster_name="outbound|80|v1|cart.shop.svc.cluster.local"} 7
			envoy_cluster_upstream_rq_xx{job="gate",envoy_response_code_class="2",envoy_cluster_name="httproute/shop/stock/rule/0"} 1`,
			"gate > shop/cart 7/0, gate > shop/stock 1/0",
		},
		"Consul's sidecar": {`
			envoy_cluster_upstream_rq_xx{consul_source_service="web",consul_destination_service="cart",envoy_cluster_name="cart"} 7
			envoy_cluster_upstream_rq_xx{consul_source_service="web",envoy_cluster_name="local_app"} 7`, "web > cart 7/0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assert.Equal(t, c.want, briefCalls(mapOf(t, hosts, c.scrape+"\n")))
		})
	}
}

func TestAProxysOwnCountGivesWayToItsLog(t *testing.T) {
	others := with(haproxyScrapes, "cart", "stock")
	assert.Equal(t, "haproxy > stock 1/0, web > cart 1/0", briefCalls(mapOf(t, hosts, haproxyScrapes+others, haproxyLine)))
	assert.Equal(t, "haproxy > cart 1/0, web > cart 1/0", briefCalls(mapOf(t, hosts, haproxyScrapes, albLine)), "another program's log")
	ingress := `nginx_ingress_controller_requests{controller_namespace="in",controller_pod="gate",namespace="shop",service="cart"} 1` + "\n"
	inCluster := with(hosts, ",cart", ",shop/cart")
	assert.Equal(t, "web > shop/cart 1/0", briefCalls(mapOf(t, inCluster, ingress, nginxLine+" 10.0.1.1:80")))
}

func TestAProxysOwnCountIsAHopWhereFlowsPassIt(t *testing.T) {
	const inventory = "address,service,kind,aliases\n10.0.0.1,web,,\n10.0.0.9,lb,load_balancer,haproxy\n10.0.1.1,cart,,\n"
	const flows = "time,src,dst,src_port,dst_port,bytes\n1767261600,10.0.0.1,10.0.0.9,40000,80,9\n1767261600,10.0.0.9,10.0.1.1,40000,80,9\n"
	assert.Equal(t, "web > cart", briefCalls(mapOf(t, inventory, haproxyScrapes, flows)))
	hops := harness.Run(t, "map", "--hops", "--format=json", "--inventory", harness.File(t, "hosts.csv", inventory),
		harness.File(t, "scrapes", haproxyScrapes), harness.File(t, "flows", flows))
	assert.Equal(t, "lb > cart 1/0, web > lb", briefCalls(hops.Map(t)))
}
