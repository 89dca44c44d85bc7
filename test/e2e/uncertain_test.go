package e2e_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

// markedEdges is edges, each followed by its marks.
func markedEdges(m *servicemap.Map) []string {
	all := edges(m)
	for i := range all {
		for _, mark := range marksOf(&m.Edges[i]) {
			all[i] += " " + mark
		}
	}
	return all
}

func TestOnlyWhatTheInputCannotDecideIsMarked(t *testing.T) {
	const client, server, balancer, other = "10.0.0.1", "10.0.0.2", "10.0.0.3", "10.0.0.4"
	inventory := harness.File(t, "inventory.csv", []byte("address,service,kind\n10.0.0.1,web,\n10.0.0.2,api,\n"+
		"10.0.0.3,nlb,load_balancer\n10.0.0.4,job,\n10.0.0.5,nat-a,nat_gateway\n10.0.0.6,nat-b,nat_gateway\n"))
	balanced := exchange("eni-web", client, balancer, 40000, 443) + exchange("eni-nlb", client, balancer, 40000, 443) +
		exchange("eni-nlb", balancer, server, 40000, 443)
	outward := func(gateway string, port int) string {
		return exchange("eni-web", client, "203.0.113.9", port, 443) +
			exchange("eni-"+gateway, client, gateway, port, 443) +
			exchange("eni-"+gateway, gateway, "203.0.113.9", port, 443)
	}
	netObserv := func(address, kind, name string, port int) string {
		return fmt.Sprintf(`{"TimeFlowStartMs":1767261600000,"SrcAddr":"10.0.0.1","SrcPort":40000,`+
			`"DstAddr":%q,"DstPort":%d,"Proto":6,"Bytes":1000,"Packets":1,`+
			`"DstK8S_Type":%q,"DstK8S_OwnerName":%q,"DstK8S_Namespace":"shop"}`+"\n", address, port, kind, name)
	}
	for name, test := range map[string]struct {
		log  string
		want []string
	}{
		"two high ports": {
			awsHeader + exchange("eni-web", client, server, 40000, 45001),
			[]string{"api -> web [40000] 1000 direction:two_high_ports"},
		},
		"a port that a gateway might call from": {
			awsHeader + exchange("eni-web", client, server, 20000, 45001),
			[]string{"api -> web [20000] 1000 direction:two_high_ports"},
		},
		"a high port that repeats": {
			awsHeader + exchange("eni-api", client, server, 50000, 45001) +
				exchange("eni-api", other, server, 51000, 45001),
			[]string{"job -> api [45001] 1000", "web -> api [45001] 1000"},
		},
		"an ephemeral port and another": {
			awsHeader + exchange("eni-web", client, server, 40000, 7001), []string{"web -> api [7001] 1000"},
		},
		"a balancer that keeps the client's address": {
			awsHeader + balanced + exchange("eni-api", client, server, 40000, 443),
			[]string{"web -> api [443] 1000 via [nlb]"},
		},
		"that, and more that may be direct": {
			awsHeader + balanced + exchange("eni-api", client, server, 40000, 443) +
				exchange("eni-api", client, server, 40001, 443),
			[]string{"web -> api [443] 3000 via [nlb] counts:kept_client_address"},
		},
		"a proxying balancer, and a direct call": {
			awsHeader + balanced + exchange("eni-api", balancer, server, 40000, 443) +
				exchange("eni-api", client, server, 40001, 443),
			[]string{"web -> api [443] 2000 via [nlb]"},
		},
		"one gateway": {awsHeader + outward("10.0.0.5", 40000), []string{"web -> internet [443] 1000 via [nat-a]"}},
		"two gateways": {
			awsHeader + outward("10.0.0.5", 40000) + outward("10.0.0.6", 40001),
			[]string{"web -> internet [443] 2000 via [nat-a nat-b] via:several_gateways"},
		},
		"bytes before packets, with no header": {
			"2 123456789010 eni-0123456789abcdef0 10.0.0.1 10.0.0.2 40000 443 6 1200 3 " +
				"1767261600 1767261620 ACCEPT OK\n",
			[]string{"web -> api [443] 1200"},
		},
		"a Service and its pod, alike": {
			netObserv("172.30.0.1", "Service", "cart", 80) + netObserv("10.1.0.1", "Pod", "cart", 80),
			[]string{"web -> shop/cart [80] 1000"},
		},
		"a Service and its pod, unlike": {
			netObserv("172.30.0.1", "Service", "cart", 80) + netObserv("10.1.0.1", "Pod", "cart", 8080),
			[]string{"web -> shop/cart [80 8080] 2000 counts:service_and_pod"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := mapJSON(t, harness.File(t, "flows", []byte(test.log)), "--inventory", inventory)
			assert.Equal(t, test.want, markedEdges(m))
		})
	}
}

func TestAMarkIsShownUntilEvidenceComes(t *testing.T) {
	t.Parallel()
	log := []byte(awsHeader + exchange("eni-1", "10.0.0.1", "10.0.0.2", 50000, 45001))
	table := harness.Pipe(t, log, "map", "-")
	assert.Regexp(t, `UNCERTAIN\n.* direction:two_high_ports\n`, table.Stdout)
	assert.Contains(t, table.Stderr, "(1 uncertain)")

	server := harness.Serve(t)
	server.OK(http.MethodPost, "/v1/ingest", log)
	assert.Equal(t, []string{"10.0.0.1 -> 10.0.0.2 [45001] 1000 direction:two_high_ports"}, markedEdges(server.Map()))
	why := harness.Run(t, "explain", "10.0.0.1", "10.0.0.2", "--server", server.URL,
		"--from", fmt.Sprint(tenOClock), "--to", fmt.Sprint(noon))
	assert.Contains(t, why.Stdout, "Uncertain direction: a connection may have gone the other way")

	later := "2 123456789010 eni-1 10.0.0.1 10.0.0.2 50001 45001 6 1 500 1767265200 1767265220 ACCEPT OK\n"
	server.OK(http.MethodPost, "/v1/ingest", []byte(awsHeader+later))
	assert.Equal(t, []string{"10.0.0.1 -> 10.0.0.2 [45001] 1500"}, markedEdges(server.Map()))
}
