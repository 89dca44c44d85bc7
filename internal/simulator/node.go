// Package simulator makes flow logs, traces and metrics of seeded fleets whose true graph is known.
// It shares no logic with the code that it is used to check.
package simulator

import (
	"fmt"
	"net/netip"
)

// The kinds of node, as an inventory spells them.
const (
	kindService  = "service"
	kindDatabase = "database"
	kindQueue    = "queue"
	kindExternal = "external"
	kindBalancer = "load_balancer"
	kindGateway  = "api_gateway"
	kindProxy    = "proxy"
	kindNAT      = "nat_gateway"
)

// node is a service or an intermediary.
type node struct {
	name, kind          string
	owner, tier, domain string
	// port is the one it listens on.
	port  uint16
	hosts []host
	// routes holds the LISTENER=SERVICE pairs that the inventory declares.
	routes []string
	// from and until bound, in Unix seconds, when it holds its addresses. Zero is unbounded.
	from, until int64
	dualStack   bool
}

func (n *node) relays() bool {
	return n.kind == kindBalancer || n.kind == kindGateway || n.kind == kindProxy || n.kind == kindNAT
}

// host is one network interface. The addresses are kept as text because that is all they are used as.
type host struct {
	v4, v6, id string
}

// network hands out interfaces, and remembers the nodes that hold them.
type network struct {
	nodes      []*node
	interfaces uint32
	public     uint32
}

// add gives the node its interfaces: external nodes get public addresses, the rest private ones.
func (w *network) add(n *node, hosts int) *node {
	for range hosts {
		h := w.newHost()
		if n.kind == kindExternal {
			h.v4 = publicAddress(w.public)
			w.public++
		}
		n.hosts = append(n.hosts, h)
	}
	w.nodes = append(w.nodes, n)
	return n
}

func (w *network) newHost() host {
	w.interfaces++
	i := w.interfaces
	id := mix(uint64(i))
	return host{
		v4: fmt.Sprintf("10.%d.%d.%d", i/250/256, i/250%256, 4+i%250),
		v6: netip.AddrFrom16([16]byte{0: 0xfd, 1: 0x12, 2: 0x34, 8: 0x80, 13: byte(i >> 16), 14: byte(i >> 8), 15: byte(i)}).String(),
		id: fmt.Sprintf("eni-0%016x", id),
	}
}

// maxPublic is how many addresses publicAddress has.
const maxPublic = 250

// publicAddress is in a range reserved for documentation.
func publicAddress(i uint32) string { return fmt.Sprintf("203.0.113.%d", 1+i) }
