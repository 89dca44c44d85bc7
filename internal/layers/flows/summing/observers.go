package summing

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// observer is what is known of an interface. It is learned anew in each period, as decisions are made.
type observer struct {
	// candidates are the addresses common to its records so far. Both are the same once one is left.
	candidates [2]uint64
	// observation is the number under which its last open row stands.
	observation uint32
}

func inPeriod(id uint64, w *window) uint64 { return id + uint64(w.period)*0x9e3779b97f4a7c16 } // even, so keys stay odd

// place returns which of a record's addresses its observer holds, narrowing what is known by that record.
// While that is open, it returns the number of an observation instead.
func (s *Summer) place(r *subject, id uint64) (at int, observation uint32) {
	w := r.window
	addresses := s.heldAddresses(r)
	s.observers.reserve(2)
	known := s.observers.at(inPeriod(id, w))
	seen := known.candidates != [2]uint64{}
	first := aggregate.Which(known.candidates, addresses[0]) >= 0
	second := aggregate.Which(known.candidates, addresses[1]) >= 0
	switch {
	case r.SeenAt != flow.Unknown:
		at = int(r.SeenAt - flow.Src)
	case addresses[0] == addresses[1]:
	case first != second:
		at = index(second)
	default:
		if !seen {
			known.candidates = addresses
		}
		open := aggregate.Observation{Observer: id, Addresses: [2]uint64{addresses[r.caller], addresses[r.caller^1]}}
		last := int(known.observation)
		if last >= len(s.homes) || s.homes[last] != w.place || s.dictionary.Observations.Values[last] != open {
			known.observation = s.openObservation(w, open, seen)
		}
		return 0, known.observation
	}
	own := [2]uint64{addresses[at], addresses[at]}
	if seen && known.candidates[0] == known.candidates[1] && known.candidates != own {
		known = s.observers.at(topology.Mix(inPeriod(id, w), own[0]) | 1) // the address has passed to another node
	}
	if known.candidates != own {
		known.candidates = own
		w.holdings = append(w.holdings, aggregate.Holding{Observer: id, Address: own[0]})
	}
	return at, 0
}

// unseated is observation for an observer that may have several addresses. What its records have had in common so far
// says nothing of the next, so its row stays open for a decider, unless there are too many such rows.
func (s *Summer) unseated(row *aggregate.Row, r *subject, id uint64) int {
	id = aggregate.WithSeveralAddresses(id)
	if at := s.presumedEnd(r, id); at >= 0 {
		row.Observation = s.presumedObservation(r.window)
		return at ^ r.caller
	}
	addresses := s.heldAddresses(r)
	observation := &s.queue.next(r).observation
	observation.Observer = id
	observation.Addresses[topology.AtCaller] = addresses[r.caller]
	observation.Addresses[topology.AtCallee] = addresses[r.caller^1]
	return topology.AtCaller
}

func (s *Summer) heldAddresses(r *subject) [2]uint64 {
	return [2]uint64{s.book.held(r.Src, r.addresses[sender]), s.book.held(r.Dst, r.addresses[receiver])}
}

// openObservation numbers an observation. Most observers are placed by their second record, so the first is not worth indexing.
func (s *Summer) openObservation(w *window, observation aggregate.Observation, seen bool) uint32 {
	if !seen {
		return s.addObservation(w, observation)
	}
	return s.observationNumber(w, observation)
}

func (s *Summer) observationNumber(w *window, observation aggregate.Observation) uint32 {
	if observation == (aggregate.Observation{}) {
		return w.atEnds
	}
	return s.numberByKey(w, observationKey(w.number, &observation), &observation)
}

func (s *Summer) numberByKey(w *window, key uint64, observation *aggregate.Observation) uint32 {
	s.observations.reserve(1)
	number := s.observations.at(key)
	if *number == 0 {
		*number = s.addObservation(w, *observation)
	}
	return *number
}

func observationKey(w topology.Window, observation *aggregate.Observation) uint64 {
	flags := index(observation.Guest)<<2 | index(observation.Unplaced)<<1 | index(observation.Thinned)
	traits := uint64(w)<<32 | uint64(observation.Doubts)<<16 | uint64(flags)<<8 | uint64(observation.Vantage)
	key := topology.Mix(observation.Observer+traits, observation.Addresses[0]+observation.Family)
	if observation.Via != "" || observation.Addresses[1] != 0 {
		key = topology.Mix(key+xxh3.HashString(string(observation.Via)), observation.Addresses[1])
	}
	return key | 1
}

// end returns the end at which an open observation has since been found to stand, or -1.
func (s *Summer) end(observation *aggregate.Observation, w *window) int {
	if !observation.Open() || observation.Guest {
		return -1
	}
	known := s.observers.at(inPeriod(observation.Observer, w))
	if known.candidates[0] != known.candidates[1] {
		return -1
	}
	return slices.Index(observation.Addresses[:], known.candidates[0])
}
