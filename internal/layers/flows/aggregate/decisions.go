package aggregate

import (
	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Decisions is what the deciders have told one window. Apply applies it. The zero value has been told
// nothing, and leaves each row as its source presumed it.
type Decisions struct {
	holders   map[topology.Endpoint]*messages.Holders
	gateways  map[string]bool
	turns     map[uint64]Turn
	seats     map[Sighting]Seat
	standings map[Crossing]Standing
	refuted   map[topology.Endpoint]bool
	// tenures counts those of all holders.
	tenures int
}

// set keeps only values that are not zero, which few are.
func set[K, V comparable](all *map[K]V, key K, value V) {
	var zero V
	switch {
	case value == zero:
		delete(*all, key)
	case *all == nil:
		*all = map[K]V{key: value}
	default:
		(*all)[key] = value
	}
}

// Bytes estimates the memory held.
func (d *Decisions) Bytes() int {
	small := len(d.gateways) + len(d.seats) + len(d.standings) + len(d.refuted)
	return 250*len(d.holders) + 150*d.tenures + 50*small + 24*len(d.turns)
}

// Holders says who held an address. It is nil where nothing has named it.
func (d *Decisions) Holders(address topology.Endpoint) *messages.Holders { return d.holders[address] }

// SetHolders replaces Holders.
func (d *Decisions) SetHolders(address topology.Endpoint, holders *messages.Holders) {
	d.tenures += countTenures(holders) - countTenures(d.holders[address])
	set(&d.holders, address, holders)
}

// Candidates lists each node that this or an earlier decision may have put in the place of an address.
func (d *Decisions) Candidates(address topology.Endpoint) []string {
	return d.holders[address].GetCandidates()
}

// SetGateway says whether an address has stood in for callees outside, as a NAT gateway's does.
func (d *Decisions) SetGateway(address topology.Endpoint, gateway bool) {
	set(&d.gateways, address.Name(), gateway)
}

// BareHash tells the nodes of pairs apart. Results are stored, so it must never change.
func BareHash(endpoint topology.Endpoint) uint64 { return xxh3.HashString(string(endpoint.Bare())) }

// PairHash stands for the rows with one port and basis between two nodes. Results are stored.
func PairHash(caller, callee uint64, port uint16, basis topology.Basis) uint64 {
	return topology.Mix(caller+uint64(port)<<16+uint64(basis), callee)
}

// Turn is the decision on a presumed direction. Zero means that the presumption stands. The values are stored.
type Turn uint8

// Reversed is set in a Turn whose presumed callee is the caller.
const Reversed Turn = 1

// TurnTo gives a pair another basis. To ByLowerPort, it says that the direction is in doubt.
func TurnTo(basis topology.Basis) Turn { return Turn(basis) << 1 }

func (t Turn) basis() topology.Basis { return topology.Basis(t >> 1) }

// Turn returns the decision for a PairHash.
func (d *Decisions) Turn(pair uint64) Turn { return d.turns[pair] }

// SetTurn replaces Turn.
func (d *Decisions) SetTurn(pair uint64, turn Turn) { set(&d.turns, pair, turn) }

// Sighting is an observer that logged traffic between two held addresses, which are in ascending order.
type Sighting struct {
	Observer  uint64
	Addresses [2]uint64
}

// Sighting is that of an open observation.
func (w *Observation) Sighting() Sighting {
	return Sighting{w.Observer, [2]uint64{min(w.Addresses[0], w.Addresses[1]), max(w.Addresses[0], w.Addresses[1])}}
}

// Seat is where the observer of a sighting stands. The values are stored.
type Seat uint8

// The seats.
const (
	AtEither Seat = iota
	AtFirst
	AtSecond
	Between
	// Rivalled is added to a seat in which another observer logs the same traffic.
	Rivalled
)

// SetSeat seats the observer of a sighting.
func (d *Decisions) SetSeat(sighting Sighting, seat Seat) { set(&d.seats, sighting, seat) }

// seat goes by the order of the observation's own addresses.
func (d *Decisions) seat(observation *Observation) Seat {
	seat := d.seats[observation.Sighting()]
	at := seat &^ Rivalled
	if (at == AtFirst || at == AtSecond) && anyHolder(observation.Addresses[0]) > anyHolder(observation.Addresses[1]) {
		return seat ^ AtFirst ^ AtSecond
	}
	return seat
}

// Crossing is a course, which is the traffic from one address to another, at one router.
type Crossing struct{ Course, Router uint64 }

// Standing is the decision on a crossing. Zero means that its traffic is added to that of the course's other routers.
type Standing uint8

// The bits of a Standing. They are stored.
const (
	// InSeries is a router that saw again what the added ones did. It counts only if it saw more than all those.
	InSeries Standing = 1 << iota
	// Doubted means that no set of routers is known to have seen each connection once.
	Doubted
)

// SetStanding gives a router its standing on a course.
func (d *Decisions) SetStanding(crossing Crossing, standing Standing) {
	set(&d.standings, crossing, standing)
}
