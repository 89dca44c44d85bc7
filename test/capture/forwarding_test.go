//go:build linux

package capture_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/test/capture/lab"
)

// node is a machine of a cluster, whose pods are on a bridge in 10.2.NUMBER.0/24.
type node struct {
	*lab.Machine
	number int
}

func (s *site) node(number int) node {
	n := node{s.machine(fmt.Sprintf("10.1.0.%d/24", number)), number}
	n.Set("ipv4/ip_forward", "1")
	n.Run("ip link add name pods up address 02:00:00:00:02:01 type bridge", fmt.Sprintf("ip route add default via 10.1.0.%d", 3-number))
	n.Address("pods", fmt.Sprintf("10.2.%d.1/24", number))
	return n
}

func (n node) pod(t *testing.T, number int) *lab.Machine {
	pod := lab.New(t)
	cable := fmt.Sprint("veth", number)
	n.Wire(cable, pod, "eth0")
	n.Run("ip link set " + cable + " master pods")
	pod.Address("eth0", fmt.Sprintf("10.2.%d.%d/24", n.number, number))
	pod.Run(fmt.Sprintf("ip route add default via 10.2.%d.1", n.number))
	pod.Serve(":18080", lab.Echo)
	return pod
}

func TestPodsCountOnceOverBridgesServicesAndNodes(t *testing.T) {
	s := newSite(t, `10.2.1.11 10.2.1.19 10.2.2.11,web,
10.2.1.12,cache,
10.2.2.13,api,
10.2.2.14,cart,
10.2.1.15,search,
10.96.0.14,cart-service,load_balancer
10.96.0.15,search-service,load_balancer
10.1.0.1,node1,
10.1.0.2,node2,
`)
	s.serve()
	one := s.node(1)
	two := s.node(2)
	one.Run("nft add table ip services { chain entering { type nat hook prerouting priority dstnat ; " +
		"ip daddr 10.96.0.14 tcp dport 80 dnat to 10.2.2.14:18080 ; ip daddr 10.96.0.15 tcp dport 80 dnat to 10.2.1.15:18080 ; } ; }")
	one.Set("bridge/bridge-nf-call-iptables", "1")
	two.pod(t, 13)
	two.pod(t, 14)
	other := two.pod(t, 11)
	agent := s.agent(one.Machine, "--server="+serverURL, "--token=ingest", "--metrics-listen=127.0.0.1:0")
	s.watch(two.Machine)
	watches := func(interfaces int) {
		eventually(t, func(t *assert.CollectT) {
			assert.EqualValues(t, interfaces, metric(t, one.Machine, agent, "interfaces"))
		})
	}

	watches(4)
	web := one.pod(t, 11)
	one.pod(t, 12)
	one.pod(t, 15)
	second := one.pod(t, 19)
	watches(8)
	want := map[string]uint64{
		"web > cache [18080]":                       call(t, web, "10.2.1.12:18080") + call(t, second, "10.2.1.12:18080"),
		"web > api [18080]":                         call(t, web, "10.2.2.13:18080") + call(t, other, "10.2.2.13:18080"),
		"web > cart [18080] via [cart-service]":     call(t, web, "10.96.0.14:80"),
		"web > search [18080] via [search-service]": call(t, web, "10.96.0.15:80"),
		"node2 > cache [18080]":                     call(t, two.Machine, "10.2.1.12:18080"),
	}
	one.Run("ip link delete veth12")
	watches(7)
	s.finish().match(t, want)
}

func TestARouterAddsNothingToTheEnds(t *testing.T) {
	for _, watched := range [][]int{{1}, {0, 1}, {1, 2}, {0, 1, 2}} {
		t.Run(fmt.Sprint(watched), func(t *testing.T) {
			s := newSite(t, "10.1.0.1,client,\n10.3.0.2,server,\n")
			s.serve()
			client := s.machine("10.1.0.1/24")
			router := s.machine("10.1.0.254/24")
			server := lab.New(t)
			router.Wire("eth1", server, "eth0")
			router.Address("eth1", "10.3.0.254/24")
			router.Set("ipv4/ip_forward", "1")
			server.Address("eth0", "10.3.0.2/24")
			client.Run("ip route add default via 10.1.0.254")
			server.Run("ip route add default via 10.3.0.254")
			server.Serve(":18080", lab.Echo)
			for _, i := range watched {
				s.watch([]*lab.Machine{client, router, server}[i])
			}
			carried := call(t, client, "10.3.0.2:18080")
			s.finish().match(t, map[string]uint64{"client > server [18080]": carried})
		})
	}
}

func TestATunnelsPacketsCountOnlyInsideIt(t *testing.T) {
	s := newSite(t, "10.4.0.1,client,\n10.4.0.2,server,\n")
	s.serve()
	client, server := s.pair()
	for i, m := range []*lab.Machine{client, server} {
		m.Run(fmt.Sprintf("ip link add name overlay up type vxlan id 7 dstport 14789 dev eth0 remote 10.1.0.%d", 2-i))
		m.Address("overlay", fmt.Sprintf("10.4.0.%d/24", i+1))
	}
	server.Serve(":18080", lab.Echo)
	s.watch(client, server)
	call(t, client, "10.4.0.2:18080")
	s.finish().match(t, map[string]uint64{"client > server [18080]": client.Carried("overlay")})
}

func TestIPv6IsTranslatedToo(t *testing.T) {
	s := newSite(t, "fd00::1,client,\nfd00::2 fd03::1,gateway,nat_gateway\nfd03::2,resolver,\n")
	s.serve()
	client, gateway := s.pair()
	resolver := lab.New(t)
	gateway.Wire("wan", resolver, "eth0")
	gateway.Address("wan", "fd03::1/64")
	resolver.Address("eth0", "fd03::2/64")
	gateway.Set("ipv6/conf/all/forwarding", "1")
	masquerade(gateway, "wan")
	client.Run("ip -6 route add default via fd00::2")
	echoUDP(t, resolver, "[fd03::2]:15353")
	s.watch(gateway, resolver)
	exchange(t, client.Dial("udp", "[fd03::2]:15353"), 5, 100)
	assert.Equal(t, edges{"client > resolver [15353] via [gateway]": {Packets: 10, Bytes: 10 * (40 + 8 + 100)}}, s.finish())
}
