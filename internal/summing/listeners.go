package summing

import (
	"slices"

	"github.com/svcmap/svcmap/internal/topology"
)

// A port that has been the higher one with this many different ports listens. Each connection to it would otherwise
// cost a row. The verdict needs far fewer to say the same, so it does not matter when a source finds out.
const provingPorts = 24

const suspectSlots = 1 << 14

// listeners spots ports that listen though their callers' ports are lower. It learns anew in each period.
type listeners struct {
	// Each slot holds a vote, which only a port that recurs more often than all others there together can win.
	suspects []suspect
	proven   map[uint64]struct{}
}

type suspect struct {
	socket uint64
	ports  [provingPorts - 1]uint16
	count  uint16
}

func socket(endpoint uint32, port uint16, w *window) uint64 {
	return topology.Mix(uint64(endpoint)<<16|uint64(port), uint64(w.period))
}

func (l *listeners) has(socket uint64) bool {
	_, proven := l.proven[socket]
	return proven
}

// proves takes the first record of a row, and reports whether that proved its higher port to listen.
func (l *listeners) proves(row *topology.Row, w *window) bool {
	if row.Basis != topology.ByLowerPort || row.Port < topology.FirstUnprivilegedPort || row.Signs&topology.Payload == 0 {
		return false
	}
	if l.suspects == nil {
		l.suspects, l.proven = make([]suspect, suspectSlots), map[uint64]struct{}{}
	}
	higher := socket(row.Caller, row.Least, w)
	s := &l.suspects[higher>>32%suspectSlots]
	switch {
	case s.socket != higher && s.count > 1:
		s.count--
	case s.socket != higher:
		s.socket, s.ports[0], s.count = higher, row.Port, 1
	case slices.Contains(s.ports[:s.count], row.Port):
	case int(s.count) < len(s.ports):
		s.ports[s.count] = row.Port
		s.count++
	default:
		l.proven[higher], *s = struct{}{}, suspect{}
		return true
	}
	return false
}
