package decide

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
)

const (
	// manyPorts is how many different ports make it plain that the port they all talked to listens.
	manyPorts = 6
	// proof outweighs any number of partners that a source port has by chance.
	proof = 1 << 10
	// certain is the most partners that are counted. It fits above the ports in a fact's value.
	certain = 1<<(64-useBits) - 1
)

// socket is a port of a node.
type socket struct {
	node uint64
	port uint16
}

// listener is the evidence that a port listens.
type listener struct {
	// partners is at least how many sockets it talked to, plus proof for each link that leaves no doubt.
	partners int32
	// severalPorts tells whether the partners had different ports, and repeatPeer whether two are one node's.
	severalPorts, repeatPeer bool
}

// tally makes a listener from sums, so that a link can be taken out again.
type tally struct {
	// plural counts the links with several partners, and known those whose direction was not presumed.
	links, plural, known int32
	partners             int64
	// ports and squares add up the partners' ports, and nodes is the exclusive or of their nodes.
	ports, squares, nodes uint64
}

// listeners holds the ports of one node. Go's maps are faster with keys of 32 bits than of 16.
type listeners map[uint32]tally

func (all listeners) at(port uint16) listener {
	const knownPartners = 4 * proof
	t := all[uint32(port)]
	plural := t.plural+t.known > 0
	return listener{
		partners:     int32(min(t.partners+knownPartners*int64(bit(t.known > 0)), certain)),
		severalPorts: plural || uint64(t.links)*t.squares != t.ports*t.ports, // else their variance is zero
		repeatPeer:   plural || t.links == 2 && t.nodes == 0,
	}
}

// count adds a link of the node once, or with times at -1 takes it out.
func (all listeners) count(t traits, peer uint64, packed portUse, times int32) {
	use := packed.unpack()
	switch {
	case packed == 0:
	case !t.presumed():
		sum := all[uint32(t.port())]
		sum.known += times
		all[uint32(t.port())] = sum
	case use.Signs&aggregate.Payload == 0:
		// A scanner's one port repeats too, but carries no payload.
	case use.Ports() >= manyPorts:
		if t&atCaller == 0 {
			all.add(t.port(), socket{}, proof, times)
		}
	case t&atCaller == 0:
		all.add(t.port(), socket{peer, use.Least}, max(use.Ports(), 1+int(bit(use.Least != use.Greatest))), times)
	default:
		all.add(use.Least, socket{peer, t.port()}, 1, times)
		if use.Greatest != use.Least {
			all.add(use.Greatest, socket{peer, t.port()}, 1, times)
		}
	}
}

// add counts partners of one node.
func (all listeners) add(port uint16, partner socket, count int, times int32) {
	t := all[uint32(port)]
	t.links += times
	t.plural += times * int32(bit(count > 1))
	t.partners += int64(times) * int64(count)
	t.ports += uint64(times) * uint64(partner.port)
	t.squares += uint64(times) * uint64(partner.port) * uint64(partner.port)
	t.nodes ^= partner.node
	all[uint32(port)] = t
}

// outweighs reports whether the higher port of a link repeats more surely than the lower, which has so many partners.
// The thresholds keep two calls that drew the same source port by chance from looking like a server.
func (l listener) outweighs(partners int32, lower uint16, use aggregate.PortUse) bool {
	single := use.Least == use.Greatest
	if !l.severalPorts || l.partners <= partners || !mayBeOutweighed(lower, use) {
		return false
	}
	return l.partners > 2 ||
		single && lower >= topology.FirstUnprivilegedPort && (l.repeatPeer || lower >= topology.FirstEphemeralPort)
}

// contests reports whether both ports of a link plainly listen, and their numbers speak for the lower. Elsewhere it
// is most likely a balancer's, which may call from the port that it listens on.
func (l listener) contests(partners int32, lower uint16, use aggregate.PortUse) bool {
	return use.Least == use.Greatest && usualPort(lower) && use.Least >= topology.FirstRarePort &&
		l.severalPorts && min(l.partners, partners) >= topology.ProvingPorts
}

// mayBeOutweighed reports whether the lower port of a link can be the caller's. NFS clients call from privileged ports,
// but a UDP client that asks DNS and NTP from one socket does not listen.
func mayBeOutweighed(lower uint16, use aggregate.PortUse) bool {
	return lower >= topology.FirstUnprivilegedPort ||
		use.Least == use.Greatest && use.Greatest < topology.FirstEphemeralPort
}

// eitherMayListen reports whether the numbers of a link's two ports say nothing but which is the lower.
func eitherMayListen(lower uint16, use aggregate.PortUse) bool {
	higher := use.Least
	if lower < topology.FirstUnprivilegedPort || higher != use.Greatest || usualPort(lower) {
		return false
	}
	return lower >= topology.FirstRarePort || higher < topology.FirstEphemeralPort || usualPort(higher)
}

// usualPort reports whether a widely used server listens on this unprivileged port by default.
func usualPort(port uint16) bool {
	switch port {
	case 1433, 1521, 1883, 2049, 2181, 2379, 2380, 3000, 3306, 3389, 4222, 4317, 4318, 5000, 5432, 5671, 5672, 6379,
		6443, 8000, 8080, 8081, 8200, 8443, 8500, 8888, 9000, 9042, 9090, 9092, 9093, 9100, 9200, 9300, 10250,
		11211, 26257, 27017, 50051, 51820, 61616:
		return true
	}
	return false
}
