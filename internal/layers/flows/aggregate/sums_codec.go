package aggregate

import (
	"iter"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// SumsEncoder writes rows with a dictionary of only the endpoints and observations that they use.
type SumsEncoder struct {
	Sums                    *messages.Sums
	from                    *Dictionary
	endpoints, observations renumbering
	names                   map[uint32]uint64
}

// NewSumsEncoder returns an encoder for about this many rows.
func NewSumsEncoder(from *Dictionary, rows int) *SumsEncoder {
	return &SumsEncoder{
		from:         from,
		endpoints:    newRenumbering(len(from.Endpoints.Values), 2*rows),
		observations: newRenumbering(len(from.Observations.Values), rows),
		Sums:         reusedSums(rows),
	}
}

// Recycle offers the memory of sums that nothing refers to any more.
func Recycle(sums *messages.Sums) { sums.ReturnToVTPool() }

func reusedSums(rows int) *messages.Sums {
	s := messages.SumsFromVTPool()
	if rows > cap(s.Callers) || rows > cap(s.Counts)/topology.CountsEach {
		rows += rows / 4 // the next may be a little larger
		s.Callers = make([]uint32, 0, rows)
		s.Callees = make([]uint32, 0, rows)
		s.Observation = make([]uint32, 0, rows)
		s.Traits = make([]uint32, 0, rows)
		s.OtherPorts = make([]uint64, 0, rows)
		s.Counts = make([]uint64, 0, topology.CountsEach*rows)
	}
	return s
}

// storedRowBytes is about what a row takes in the store.
const storedRowBytes = 30

// DecodeSums reads the stored form. Whoever has the last use of the sums may Recycle them.
func DecodeSums(stored []byte) (*messages.Sums, error) {
	sums := reusedSums(len(stored) / storedRowBytes)
	err := sums.UnmarshalVT(stored)
	for i, endpoint := range sums.Endpoints {
		sums.Endpoints[i] = topology.Storable(endpoint)
	}
	sums.Counts = topology.Refit(sums.Counts, 2*len(sums.Callers), topology.Counters)
	upgradeObservations(sums)
	return sums, err
}

// rowsOf yields the rows of sums a few at a time, in memory that is reused.
func rowsOf(sums *messages.Sums) iter.Seq[[]Row] {
	return func(yield func([]Row) bool) {
		var rows [batchRows]Row
		for first := 0; first < len(sums.Callers); first += len(rows) {
			some := rows[:min(len(rows), len(sums.Callers)-first)]
			for n := range some {
				i := first + n
				row := &some[n]
				row.Caller = sums.Callers[i]
				row.Callee = sums.Callees[i]
				row.Observation = sums.Observation[i]
				row.unpack(sums.Traits[i], sums.OtherPorts[i])
				row.Ends = topology.EndsAt(sums.Counts, i)
				row.Answered = topology.SlotsAt(sums.Answered, i)
			}
			if !yield(some) {
				return
			}
		}
	}
}

// AddHolding adds what was learned of an observer.
func (e *SumsEncoder) AddHolding(h Holding) {
	e.Sums.Holdings = append(e.Sums.Holdings, h.Observer, h.Address)
}

// Add adds a row, as logged by this observation.
func (e *SumsEncoder) Add(row *Row, observation uint32) {
	sums := e.Sums
	traits, otherPorts := row.pack()
	sums.Answered = topology.PutSlots(sums.Answered, len(sums.Callers), row.Answered)
	sums.Callers = append(sums.Callers, e.endpoint(row.Caller))
	sums.Callees = append(sums.Callees, e.endpoint(row.Callee))
	sums.Observation = append(sums.Observation, e.observation(observation))
	sums.Traits = append(sums.Traits, traits)
	sums.OtherPorts = append(sums.OtherPorts, otherPorts)
	sums.Counts = topology.AppendEnds(sums.Counts, &row.Ends)
}

// AddSample adds an observation's sample, if it has one, whether or not it has rows.
func (e *SumsEncoder) AddSample(observation uint32) {
	if len(e.from.Samples.of(observation)) > 0 {
		e.observation(observation)
	}
}

func (e *SumsEncoder) endpoint(id uint32) uint32 {
	number, added := e.endpoints.number(id)
	if added {
		e.Sums.Endpoints = append(topology.Roomy(e.Sums.Endpoints), string(e.from.Endpoints.Values[id]))
	}
	return number - 1
}

func (e *SumsEncoder) observation(id uint32) uint32 {
	if id == 0 {
		return 0
	}
	number, added := e.observations.number(id)
	if added {
		AppendObservation(e.Sums, &e.from.Observations.Values[id], e.from.Samples.of(id))
	}
	return number
}

// renumbering gives ids new numbers from 1, in the order of their first use.
// A few rows of a large dictionary go through a map, so that the cost follows the rows.
type renumbering struct {
	dense  []uint32
	sparse map[uint32]uint32
	last   uint32
}

func newRenumbering(ids, uses int) renumbering {
	if ids > 64*uses {
		return renumbering{sparse: map[uint32]uint32{}}
	}
	return renumbering{dense: make([]uint32, ids)}
}

func (r *renumbering) number(id uint32) (number uint32, added bool) {
	if r.sparse != nil {
		if number = r.sparse[id]; number == 0 {
			r.last++
			r.sparse[id] = r.last
			return r.last, true
		}
		return number, false
	}
	if added = r.dense[id] == 0; added {
		r.last++
		r.dense[id] = r.last
	}
	return r.dense[id], added
}

func (r *Row) pack() (traits uint32, otherPorts uint64) {
	return uint32(r.Port) | uint32(r.Basis)<<16 | uint32(r.Signs)<<20 | uint32(r.Times.until)<<23,
		uint64(r.Least) | uint64(r.Greatest)<<16 | uint64(r.Spread)<<32 | uint64(r.Times.left)<<48 | uint64(r.Slot)<<57
}

func (r *Row) unpack(traits uint32, otherPorts uint64) {
	r.Port = uint16(traits)
	r.Basis = topology.Basis(traits >> 16 & 0xf)
	r.Slot = uint8(otherPorts >> 57)
	r.PortUse = PortUse{
		Least: uint16(otherPorts), Greatest: uint16(otherPorts >> 16), Spread: uint16(otherPorts >> 32), Signs: Signs(traits >> 20 & 7),
	}
	r.Times = Times{left: uint16(otherPorts >> 48 & secondMask), until: uint16(traits >> 23)}
}
