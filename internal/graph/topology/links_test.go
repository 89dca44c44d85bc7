package topology

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var endpoints = []Endpoint{
	NewEndpoint(Service, "web", "", ""), NewEndpoint(Service, "web", "zone-a", "prod"), NewEndpoint(Database, "db", "", "prod"),
	NewEndpoint(LoadBalancer, "lb", "zone-b", ""), NewEndpoint(Internet, "203.0.113.1", "", ""),
}

func anyCounts(t *rapid.T) Counts {
	return Counts{Bytes: rapid.Uint64Max(1<<46).Draw(t, "bytes"), Packets: rapid.Uint64Max(1<<30).Draw(t, "packets")}
}

func anyFlow(t *rapid.T) Flow {
	return Flow{Ends: Ends{anyCounts(t), anyCounts(t)}, Link: Link{
		Caller: rapid.SampledFrom(endpoints).Draw(t, "caller"), Callee: rapid.SampledFrom(endpoints).Draw(t, "callee"),
		Via: rapid.SampledFrom([]Path{"", "lb", Path("lb").Then("proxy")}).Draw(t, "via"), Observer: rapid.Uint64Max(1).Draw(t, "observer"),
		Port: rapid.Uint16().Draw(t, "port"), Role: Role(rapid.IntRange(0, int(Denied)).Draw(t, "role")),
		Evidence: Evidence(rapid.IntRange(0, int(TooWide)).Draw(t, "evidence")), Percent: rapid.Uint8Max(100).Draw(t, "percent"),
		Vantage: Vantage(rapid.IntRange(0, int(AtTransit)).Draw(t, "vantage")),
	}}
}

func TestEachFlowIsInItsCallersAndItsCalleesSheet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		flows := rapid.SliceOf(rapid.Custom(anyFlow)).Draw(t, "flows")
		var out []Flow
		var in, links []Link
		for node, sides := range ByNode(flows) {
			out = AppendFlows(out, sides[Out], Out)
			for flow := range Flows(sides[In], In) {
				require.Equal(t, node.Node(), flow.Callee.Node())
				in = append(in, flow.Link)
			}
		}
		for _, flow := range flows {
			links = append(links, flow.Link)
		}
		require.ElementsMatch(t, flows, out)
		require.ElementsMatch(t, links, in)
	})
}
