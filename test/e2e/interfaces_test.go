package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

// interfaceSample is one call between the addresses of a describe-network-interfaces sample.
type interfaceSample struct {
	flows string
	// via is a pattern for the name of the one intermediary, if there is one.
	via        string
	targetKind string
}

func interfaceSamples() map[string]interfaceSample {
	const packetFields = "interface-id srcaddr dstaddr pkt-srcaddr pkt-dstaddr srcport dstport protocol packets bytes start\n"
	return map[string]interfaceSample{
		// The call enters by one of the balancer's interfaces and leaves by the other.
		"nlb.json": {via: "test-lb", targetKind: "service", flows: awsHeader +
			exchange("eni-0a4486d9ba39d5e3e", "10.1.1.189", "10.1.1.237", 40000, 80) +
			exchange("eni-02e730a1b02dbc756", "10.1.20.123", "10.1.20.95", 41000, 8080)},
		"nat-gateway.json": {via: "nat-07ab4846da51f4612", targetKind: "internet", flows: awsHeader +
			exchange("eni-0e4ce6a7777b9bff8", "10.1.1.98", "203.0.113.5", 40000, 443) +
			exchange("eni-017aaec115610308a", "10.1.1.98", "10.1.250.210", 40000, 443) +
			exchange("eni-017aaec115610308a", "10.1.250.210", "203.0.113.5", 2000, 443)},
		"transit-gateway.json": {via: "tgw", targetKind: "service", flows: packetFields +
			"eni-0f0708220e812876c 10.10.10.157 192.168.1.106 10.10.10.157 192.168.1.106 40000 80 6 1 1000 1767261600\n" +
			"eni-00f08ecf4f651037c 10.10.10.157 10.10.10.132 10.10.10.157 192.168.1.106 40000 80 6 1 1000 1767261600\n"},
		"classic-elb-rds.placebo.json": {via: "test-load-balancer", targetKind: "database", flows: awsHeader +
			exchange("eni-042ea05b", "172.31.9.9", "172.31.1.181", 40000, 5432) +
			exchange("eni-042ea05b", "172.31.1.181", "172.31.23.100", 41000, 5432)},
		"ecs-task.json": {targetKind: "service", flows: awsHeader + exchange("eni-00000001", "172.31.9.9", "172.31.48.168", 40000, 80)},
	}
}

func TestNetworkInterfaceSamples(t *testing.T) {
	eachSample(t, "aws-eni", interfaceSamples(), func(t *testing.T, path string, want interfaceSample) {
		m := mapJSON(t, harness.File(t, "flows.log", want.flows), "--inventory", path)
		require.Len(t, edges(m), 1)
		e := m.Edges[0]
		assert.EqualValues(t, 1000, e.Network.Bytes)
		if want.via == "" {
			assert.Empty(t, e.Via)
		} else if assert.Len(t, e.Via, 1) {
			assert.Regexp(t, want.via, e.Via[0])
		}
		for _, n := range m.Nodes {
			if n.ID == e.Target {
				assert.Equal(t, want.targetKind, n.Kind, n.ID)
			}
		}
	})
}
