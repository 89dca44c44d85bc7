package aggregate

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"net/netip"
	"unsafe"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// Key identifies a row of a Table. Caller, Callee and Observation index the table's Dictionary.
type Key struct {
	Caller, Callee, Observation uint32
	Port                        uint16
	Basis                       topology.Basis
	// Slot, unless zero, is one more than the number of the slot of the window in which the records started, or
	// of the first of its minute. It may have the flag Spreads.
	Slot uint8
}

// Row is the sum of the records with one key. It fills one cache line.
type Row struct {
	Key
	Ends topology.Ends
	PortUse
	// Times is set where an address of the row may yet get a name.
	Times Times
	// Answered holds the slots in which the callee showed a sign of life. As a set, it needs no row for each, and is the
	// same however many observers saw them.
	Answered topology.SlotSet
}

const rowBytes = int(unsafe.Sizeof(Row{}))

// Signs are facts about the records of a row that merge by OR.
type Signs uint8

// The signs.
const (
	CallerSent Signs = 1 << iota
	CalleeSent
	// Payload means that something more than a handshake was sent.
	Payload
)

// PortUse is what a later decision on direction needs to know of a row, in a form that merges.
type PortUse struct {
	// Least and Greatest bound the presumed caller's ports. With ByFirstSender they bound its times in seconds instead.
	Least, Greatest uint16
	// Spread has a bit set for each of those ports, by hash.
	Spread uint16
	Signs  Signs
}

// OnePort is the use of a single port.
func OnePort(port uint16, signs Signs) PortUse {
	return PortUse{Least: port, Greatest: port, Spread: 1 << (uint32(port) * 0x9e3779b1 >> 28), Signs: signs}
}

// Merge widens u by other. The zero PortUse is neutral on the left.
func (u *PortUse) Merge(other PortUse) {
	if u.Spread == 0 {
		u.Least = other.Least
	}
	u.Least = min(u.Least, other.Least)
	u.Greatest = max(u.Greatest, other.Greatest)
	u.Spread |= other.Spread
	u.Signs |= other.Signs
}

// Ports is a lower bound on the number of different ports.
func (u PortUse) Ports() int { return bits.OnesCount16(u.Spread) }

// Observation says who logged a row. The zero Observation means the ends, each known for which it is.
type Observation struct {
	// Via is the intermediary that logged the row and named the far end. With AtRelay it is an unnamed address, which
	// may yet turn out to be one.
	Via topology.Endpoint
	// Observer is set while it is open which of Addresses it holds. Its traffic stands at the caller's end meanwhile.
	// With AtRouter it is the router, and Addresses stands for the path and the course. Format 1 has no course.
	Observer  uint64
	Addresses [2]uint64
	// Family is set on the rows of one caller, callee, port and end whose records may repeat each other.
	Family  uint64
	Vantage topology.Vantage
	// Thinned says that a router does not show each connection: it samples packets, or exports no ports.
	Thinned bool
	// Unplaced says that the records name no end. Their traffic stands at the caller's, whichever that turns out to be.
	Unplaced bool
	// Guest says that the host of a container or virtual machine logged the row. Both Addresses are the guest's, and
	// the traffic stands at its end.
	Guest bool
	// Presumed says that the traffic stands at the end whose address all its observer's records had when it was summed.
	Presumed bool
	Doubts   flow.Doubts
}

// Open reports whether a decider must say where the observer stands.
func (w *Observation) Open() bool { return w.Observer != 0 && w.Vantage != topology.AtRouter }

// Crossing returns a router and its course, if the observation is one.
func (w *Observation) Crossing() (c Crossing, found bool) {
	return Crossing{Course: w.Addresses[1], Router: w.Observer}, w.Vantage == topology.AtRouter && w.Addresses[1] != 0
}

// Holding says that an observer holds an address, as HeldAddress gives it.
type Holding struct{ Observer, Address uint64 }

func (h Holding) compare(other Holding) int {
	return cmp.Or(cmp.Compare(h.Observer, other.Observer), cmp.Compare(h.Address, other.Address))
}

// HashAddress hashes an address with whatever else tells it from others. Results are stored, so it must never change.
func HashAddress(addr netip.Addr, setting uint64) uint64 {
	if addr.Is4() {
		bytes := addr.As4()
		return topology.Mix(uint64(binary.BigEndian.Uint32(bytes[:])), setting)
	}
	bytes := addr.As16()
	return topology.Mix(topology.Mix(binary.BigEndian.Uint64(bytes[:8]), binary.BigEndian.Uint64(bytes[8:])), setting)
}

const holderBits = 24

// HeldAddress joins the hashes of an address and of the node that held it. An address that passes to another node may
// keep its interface or get a new one, so an interface is known by the first part, and told from others by both.
func HeldAddress(address, node uint64) uint64 {
	return address>>holderBits<<holderBits | node&(1<<holderBits-1)
}

// anyHolder leaves out of a held address who held it.
func anyHolder(held uint64) uint64 { return HeldAddress(held, 0) }

// Which returns the index of the address in a pair, whoever held it, or -1.
func Which(pair [2]uint64, address uint64) int {
	for i, candidate := range pair {
		if (candidate^address)>>holderBits == 0 {
			return i
		}
	}
	return -1
}
