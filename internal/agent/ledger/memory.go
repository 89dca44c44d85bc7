package ledger

import (
	"net/netip"
	"time"
)

// call is what has been decided of a connection.
type call struct {
	// ends are the true ones. If directed, the caller is first.
	ends [2]netip.AddrPort
	// gateway is the address that stood for one of them, if any.
	gateway netip.Addr
	// seat is the index of the end at which this machine is, or neither.
	seat     int8
	protocol uint8
	directed bool
	// failure is set only in the key of a sum.
	failure Failure
	// guest is set if the end at the seat is a container or a virtual machine.
	guest bool
	// byProcess is set if the machine names its processes. An end that it does not house has at most a DNS name.
	byProcess, housesCallee bool
	names                   [2]Process
}

// connection is a call that may be seen under several tuples, its legs.
type connection struct {
	call
	translated, hidden, named bool
	// counted is the number of the one leg that counts for each direction, once that has been seen.
	counted [2]uint8
	// timedOut is the start of a handshake that has been reported as getting no answer.
	timedOut time.Time
}

// longestHandshake is how long Linux repeats a SYN by default, and a little more.
const longestHandshake = 135 * time.Second

// repeatedBy reports whether a sighting is more of a handshake that has been reported.
func (c *connection) repeatedBy(s *Sighting) bool {
	return s.Failure != 0 && !c.timedOut.IsZero() && s.Start.Sub(c.timedOut) < longestHandshake
}

// leg is a connection as one tuple shows it.
type leg struct {
	*connection
	// number starts at 1, and caller is the index in the tuple of the connection's first end.
	number, caller uint8
}

// memory keeps connections while they are idle. When it is full, those that have been idle longest go.
type memory struct {
	recent, older map[Tuple]leg
	size          int
}

func (m *memory) get(t Tuple) (leg, bool) {
	found, known := m.recent[t]
	if !known {
		if found, known = m.older[t]; known {
			m.recent[t] = found
		}
	}
	return found, known
}

func (m *memory) put(t Tuple, l leg) { m.recent[t] = l }

func (m *memory) forget(t Tuple) {
	delete(m.recent, t)
	delete(m.older, t)
}

// age is called between readings, so that all of a reading's connections are known while it is summed.
func (m *memory) age() {
	if len(m.recent) >= m.size {
		m.recent, m.older = map[Tuple]leg{}, m.recent
	}
}
