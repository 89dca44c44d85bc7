package decide

import "github.com/svcmap/svcmap/internal/graph/topology"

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
	first    socket
	// severalPorts and repeatPeer tell whether the partners had different ports, and whether one node had several.
	severalPorts, repeatPeer bool
}

// listeners holds the ports of one node.
type listeners map[uint16]listener

// count takes in a link of the node.
func (all listeners) count(t traits, peer uint64, use topology.PortUse) {
	switch {
	case !t.presumed():
		all.add(t.port(), socket{}, 4*proof)
	case use.Signs&topology.Payload == 0:
		// A scanner's one port repeats too, but carries no payload.
	case use.Ports() >= manyPorts:
		if t&atCaller == 0 {
			all.add(t.port(), socket{}, proof)
		}
	case t&atCaller == 0:
		all.add(t.port(), socket{peer, use.Least}, max(use.Ports(), 1+int(bit(use.Least != use.Greatest))))
	default:
		all.add(use.Least, socket{peer, t.port()}, 1)
		if use.Greatest != use.Least {
			all.add(use.Greatest, socket{peer, t.port()}, 1)
		}
	}
}

// add counts partners of one node. Past two partners, only severalPorts matters, so the order of links does not.
func (all listeners) add(port uint16, partner socket, count int) {
	l := all[port]
	if l.partners == 0 {
		l.first = partner
	}
	l.repeatPeer = count > 1 || l.partners > 0 && partner.node == l.first.node
	l.severalPorts = l.severalPorts || count > 1 || partner.port != l.first.port
	l.partners = min(l.partners+int32(count), certain)
	all[port] = l
}

// outweighs reports whether the higher port of a link repeats more surely than the lower, which has so many partners.
// The thresholds keep two calls that drew the same source port by chance from looking like a server.
func (l listener) outweighs(partners int32, lower uint16, use topology.PortUse) bool {
	single := use.Least == use.Greatest
	switch {
	case !l.severalPorts || l.partners <= partners:
		return false
	case lower < topology.FirstUnprivilegedPort:
		// NFS clients call from privileged ports, but a UDP client that asks DNS and NTP from one socket does not listen.
		return single && use.Greatest < topology.FirstEphemeralPort && l.partners > 2
	default:
		return l.partners > 2 || single && (l.repeatPeer || lower >= topology.FirstEphemeralPort)
	}
}

// eitherMayListen reports whether the numbers of a link's two ports say nothing but which is the lower.
func eitherMayListen(lower uint16, use topology.PortUse) bool {
	const firstRarePort = 10000 // few servers listen from here up, and balancers and gateways call from there
	higher := use.Least
	if lower < topology.FirstUnprivilegedPort || higher != use.Greatest || usualPort(lower) {
		return false
	}
	return lower >= firstRarePort || higher < topology.FirstEphemeralPort || usualPort(higher)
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
