package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/servicemap"
)

const daily = 24 * 60

func TestUnusedServices(t *testing.T) {
	s := serve(t, `address,service,kind,role,team
10.0.0.1,web,service,,
10.0.0.2,old,service,,a
10.0.0.3,older,service,,
10.0.0.4,busy,service,,
10.0.0.5,lb,load_balancer,,
10.0.0.6,checked,service,,
10.0.0.7,prom,service,Monitoring,
10.0.0.8,pinged,service,,
10.0.0.9,never,service,,
10.0.0.10,scanner,service,,sec
10.0.0.11,node/n1,service,,
`, api.Limits{})
	at := func(n int) string { return fmt.Sprint("10.0.0.", n) }
	s.ingest("files", call(-200*daily, web, at(2), 1)+call(-100*daily, at(4), at(2), 1)+call(-150*daily, web, at(3), 1)+call(-95*daily, prom, at(3), 1)+
		call(-120*daily, web, lb, 1)+call(-120*daily, lb, at(6), 1)+call(0, lb, at(6), 1)+call(0, at(11), at(6), 1)+
		call(-89*daily, web, at(4), 1)+call(0, prom, at(2), 1)+call(0, web, at(8), 1)+call(0, "198.51.100.1", web, 1)+call(0, at(10), at(9), 1))
	s.trace(requests{0, "web", "pinged", "/healthz", 3, 0, time.Millisecond})
	list := func(parameters string) (spelled []string) {
		for _, node := range get[servicemap.UnusedServices](s, "/v1/reports/unused?"+parameters).Unused {
			spelled = append(spelled, fmt.Sprintf("%s %q %v probes%v %v calls %d", node.ID, node.LastSeen, node.LastCallers, node.Probes, node.Unexplained, node.StillCalls))
		}
		return spelled
	}
	assert.Equal(t, []string{
		`checked "2025-09-03" [web] probes[] [lb node/n1] calls 0`,
		`lb "2025-09-03" [web] probes[] [] calls 1`,
		`old "2025-09-23" [busy] probes[prom] [] calls 0`,
		`older "2025-08-04" [web] probes[] [] calls 0`,
		`pinged "" [] probes[web] [] calls 0`,
		`scanner "" [] probes[] [] calls 1`,
	}, list(""))
	assert.Contains(t, list("hide=team=sec"), `never "" [] probes[scanner] [] calls 0`)
	assert.Contains(t, list("from=-30d"), `busy "2025-10-04" [web] probes[] [] calls 0`)
	assert.Len(t, list("filter=team=a"), 1)

	report := get[servicemap.UnusedServices](s, "/v1/reports/unused?limit=1")
	assert.Equal(t, 9, report.Examined)
	assert.NotEmpty(t, report.Gaps)
	assert.Less(t, report.Observed, 0.01)
	assert.Equal(t, list("")[1:], list("page_token="+report.NextPageToken))
	assert.InDelta(t, 1, get[servicemap.UnusedServices](s, fmt.Sprintf("/v1/reports/unused?from=%d&to=%d", start, start+300)).Observed, 0)
}

func TestTransferCost(t *testing.T) {
	s := serve(t, `address,service,kind,zone
10.0.0.1,web,service,a
10.0.0.2,lb,load_balancer,b
10.0.0.3,pay,service,a
10.0.1.3,pay,service,b
10.0.2.3,pay,service,
10.0.0.4,nat,nat_gateway,b
`, api.Limits{})
	const gib, outside = 1 << 30, "203.0.113.9"
	both := func(caller, callee string, bytes int) string {
		return call(0, caller, callee, bytes) + call(0, caller, callee, bytes, `"seen_at":"dst"`)
	}
	s.ingest("files", both(web, "10.0.0.2", 10*gib)+both("10.0.0.2", payA, 4*gib)+both("10.0.0.2", payB, 6*gib)+both(web, "10.0.2.3", 7*gib)+
		call(0, web, outside, 2*gib)+call(0, web, "10.0.0.4", 2*gib, `"seen_at":"dst"`)+call(0, "10.0.0.4", outside, 2*gib))
	report := get[servicemap.TransferCost](s, "/v1/reports/cost?cross_zone_price=1&nat_price=100")
	assert.Equal(t, []servicemap.PricedHop{
		{Source: "web", SourceZone: "a", Target: "nat", TargetZone: "b", Crossing: "cross_zone", NAT: true, Bytes: 2 * gib, Cost: 202},
		{Source: "web", SourceZone: "a", Target: "lb", TargetZone: "b", Crossing: "cross_zone", Bytes: 10 * gib, Cost: 10},
		{Source: "lb", SourceZone: "b", Target: "pay", TargetZone: "a", Crossing: "cross_zone", Bytes: 4 * gib, Cost: 4},
		{Source: "web", SourceZone: "a", Target: "pay", Crossing: "unknown_zone", Bytes: 7 * gib},
	}, report.Hops)
	assert.Equal(t, []servicemap.Charge{{Bytes: 6 * gib}, {Bytes: 16 * gib, Cost: 16}, {Bytes: 7 * gib}, {Bytes: 2 * gib, Cost: 200}},
		[]servicemap.Charge{report.SameZone, report.CrossZone, report.UnknownZone, report.NAT})

	var table strings.Builder
	require.NoError(t, render.TransferCost(&table, report))
	assert.Contains(t, table.String(), "The total leaves out the traffic of unknown zones.")

	first := get[servicemap.TransferCost](s, "/v1/reports/cost?limit=3")
	assert.InDelta(t, 16*0.02+2*0.045, first.Cost, 1e-9)
	assert.Equal(t, report.Hops[3:], get[servicemap.TransferCost](s, "/v1/reports/cost?page_token="+first.NextPageToken).Hops)
	for _, price := range []string{"-1", "NaN", "0,02"} {
		status, _ := s.request("/v1/reports/cost?nat_price=" + price)
		require.Contains(t, []int{http.StatusBadRequest, http.StatusUnprocessableEntity}, status, price)
	}
}

func TestBytesThatAGatewayPassedOnAreCountedOnce(t *testing.T) {
	s := serve(t, "address,service,kind,zone\n10.0.0.1,web,service,a\n10.0.0.4,nat,nat_gateway,a\n10.1.0.1,far,service,b\n", api.Limits{})
	s.ingest("files", fmt.Sprintf(`interface-id srcaddr dstaddr pkt-srcaddr pkt-dstaddr srcport dstport bytes start flow-direction
eni-web 10.0.0.1 10.1.0.1 10.0.0.1 10.1.0.1 40000 443 1000 %[1]d egress
eni-nat 10.0.0.1 10.0.0.4 10.0.0.1 10.1.0.1 40000 443 1000 %[1]d ingress
eni-nat 10.0.0.4 10.1.0.1 10.0.0.4 10.1.0.1 50000 443 1000 %[1]d egress
`, start))
	report := get[servicemap.TransferCost](s, "/v1/reports/cost")
	assert.Equal(t, []uint64{1000, 1000, 1000}, []uint64{report.SameZone.Bytes, report.CrossZone.Bytes, report.NAT.Bytes}, report.Hops)
}
