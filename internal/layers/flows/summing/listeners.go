package summing

import (
	"math/bits"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
)

// So many different ports show that a peer draws them at random: of those on which servers commonly listen, and of the rest.
const (
	drawnCommonPorts = 8
	drawnRarePorts   = 2
)

const (
	suspectSlots = 1 << 14
	lowerBits    = 1 << 21
)

// listeners spots ports that listen though their callers' ports are lower. Each connection to them would otherwise
// cost a row. It learns anew in each period.
type listeners struct {
	// Each slot holds a vote, which only a port that recurs more often than all others there together can win.
	suspects []suspect
	ports    map[uint64][]uint16
	proven   map[uint64]struct{}
	// peerPorts holds, for a proven socket and a peer, the spread of the peer's common ports, and that of its rare ones.
	peerPorts cache[uint16]
	// lower has a bit, by hash, for each socket that has been the lower one of a row, and so may listen too.
	lower    []uint64
	lowerSet int
	// unused turns all this off.
	unused bool
}

// suspect is small, because each new row looks at one. Its further ports are kept apart.
type suspect struct {
	tag          uint32
	first, count uint16
}

func socket(endpoint uint32, port uint16, w *window) uint64 {
	return topology.Mix(uint64(endpoint)<<16|uint64(port), uint64(w.period))
}

// settles reports whether the higher socket is known to listen, and the peer to call it from ports like this one. That
// takes several: a few may be the peer's own listening ports, whether or not its other callers have been read yet.
func (l *listeners) settles(higher uint64, peer uint32, port uint16, w *window) bool {
	if _, proven := l.proven[higher]; !proven || l.unused {
		return false
	}
	common := port < topology.FirstRarePort
	l.peerPorts.reserve(1)
	spread := l.peerPorts.at(topology.Mix(higher, uint64(peer)<<1|topology.Bit(common)) | 1)
	*spread |= aggregate.OnePort(port, 0).Spread
	needed := drawnRarePorts
	if common {
		needed = drawnCommonPorts
	}
	lower := socket(peer, port, w)
	return bits.OnesCount16(*spread) >= needed && l.lower[lower%lowerBits/64]&(1<<(lower%64)) == 0
}

func (l *listeners) noteLower(socket uint64) {
	if l.lower == nil || l.lowerSet > lowerBits/8 { // a full filter would settle nothing
		*l = listeners{
			suspects: make([]suspect, suspectSlots), ports: map[uint64][]uint16{},
			proven: map[uint64]struct{}{}, lower: make([]uint64, lowerBits/64),
		}
	}
	word := &l.lower[socket%lowerBits/64]
	bit := uint64(1) << (socket % 64)
	*word, l.lowerSet = *word|bit, l.lowerSet+index(*word&bit == 0)
}

// proves takes the first record of a row, and reports whether that proved its higher port to listen.
func (l *listeners) proves(row *aggregate.Row, w *window) bool {
	if l.unused {
		return false
	}
	if row.Basis != topology.ByLowerPort || row.Port < topology.FirstUnprivilegedPort || row.Signs&aggregate.Payload == 0 {
		return false
	}
	l.noteLower(socket(row.Callee, row.Port, w))
	higher := socket(row.Caller, row.Least, w)
	slot := higher % suspectSlots
	switch s, tag := &l.suspects[slot], uint32(higher>>32); {
	case s.tag != tag && s.count > 1:
		s.count--
	case s.tag != tag || s.count == 0:
		*s = suspect{tag: tag, first: row.Port, count: 1}
	case s.first == row.Port || slices.Contains(l.ports[slot][:s.count-1], row.Port):
	case s.count+1 < topology.ProvingPorts:
		l.ports[slot] = append(l.ports[slot][:s.count-1], row.Port)
		s.count++
	default:
		l.proven[higher] = struct{}{}
		*s = suspect{}
		return true
	}
	return false
}
