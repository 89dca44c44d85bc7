package oldtopology

const (
	// manyPorts is how many different ports make it plain that the port they all talked to listens.
	manyPorts = 6
	// proof outweighs any number of partners that a source port has by chance.
	proof = 1 << 10
)

// socket is a port of a node.
type socket struct {
	node uint32
	port uint16
}

// listener is the evidence that a socket listens.
type listener struct {
	// partners is at least how many sockets it talked to, plus proof for each row that leaves no doubt.
	partners int32
	first    socket
	// severalPorts and repeatPeer tell whether the partners had different ports, and whether one node had several.
	severalPorts, repeatPeer bool
}

type listeners map[socket]listener

func findListeners(rows []Row) listeners {
	found := make(listeners, len(rows)/2)
	for i := range rows {
		row := &rows[i]
		lower := socket{row.Callee, row.Port}
		switch {
		case row.Basis < ByLowerPort:
			found.add(lower, socket{}, 4*proof)
		case row.Basis != ByLowerPort || row.Signs&Payload == 0:
			// A scanner's one port repeats too, but carries no payload.
		case row.ports() >= manyPorts:
			found.add(lower, socket{}, proof)
		default:
			found.add(lower, socket{row.Caller, row.Least}, max(row.ports(), 1+int(bit(row.Least != row.Greatest))))
			found.add(socket{row.Caller, row.Least}, lower, 1)
			if row.Greatest != row.Least {
				found.add(socket{row.Caller, row.Greatest}, lower, 1)
			}
		}
	}
	return found
}

// add counts partners of one node. Past two partners, only severalPorts matters, so the order of rows does not.
func (all listeners) add(at, partner socket, count int) {
	l := all[at]
	if l.partners == 0 {
		l.first = partner
	}
	l.repeatPeer = count > 1 || l.partners > 0 && partner.node == l.first.node
	l.severalPorts = l.severalPorts || count > 1 || partner.port != l.first.port
	l.partners = min(l.partners+int32(count), 1<<30)
	all[at] = l
}

// outweighs reports whether the higher port of a row repeats more surely than the lower.
// The thresholds keep two calls that drew the same source port by chance from looking like a server.
func (l listener) outweighs(lower listener, row *Row) bool {
	single := row.Least == row.Greatest
	switch {
	case !l.severalPorts || l.partners <= lower.partners:
		return false
	case row.Port < FirstUnprivilegedPort:
		// NFS clients call from privileged ports, but a UDP client that asks DNS and NTP from one socket does not listen.
		return single && row.Greatest < FirstEphemeralPort && l.partners > 2
	default:
		return l.partners > 2 || single && (l.repeatPeer || row.Port >= FirstEphemeralPort)
	}
}
