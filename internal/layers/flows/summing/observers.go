package summing

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// observer is what is known of an interface. It is learned anew in each period, as decisions are made.
type observer struct {
	// candidates are the addresses common to its records so far. Both are the same once one is left.
	candidates [2]uint64
	// witness is the number under which its last open row stands.
	witness uint32
}

func inPeriod(id uint64, w *window) uint64 { return id + uint64(w.period)*0x9e3779b97f4a7c16 } // even, so keys stay odd

// place returns which of a record's addresses its observer holds, narrowing what is known by that record.
// While that is open, it returns the number of a witness instead.
func (s *Summer) place(r *subject, id uint64) (at int, witness uint32) {
	w := r.window
	addresses := s.heldAddresses(r)
	s.observers.reserve(2)
	known := s.observers.at(inPeriod(id, w))
	seen := known.candidates != [2]uint64{}
	first := topology.Which(known.candidates, addresses[0]) >= 0
	second := topology.Which(known.candidates, addresses[1]) >= 0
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
		open := topology.Witness{Observer: id, Addresses: [2]uint64{addresses[r.caller], addresses[r.caller^1]}}
		last := int(known.witness)
		if last >= len(s.homes) || s.homes[last] != w.place || s.dictionary.Witnesses.Values[last] != open {
			known.witness = s.openWitness(w, open, seen)
		}
		return 0, known.witness
	}
	own := [2]uint64{addresses[at], addresses[at]}
	if seen && known.candidates[0] == known.candidates[1] && known.candidates != own {
		known = s.observers.at(topology.Mix(inPeriod(id, w), own[0]) | 1) // the address has passed to another node
	}
	if known.candidates != own {
		known.candidates = own
		w.holdings = append(w.holdings, topology.Holding{Observer: id, Address: own[0]})
	}
	return at, 0
}

// leaveOpen sets the witness of an observer that may have several addresses. What its records have had in common so far
// says nothing of the next, so only a decider can seat it.
func (s *Summer) leaveOpen(r *subject, id uint64) {
	addresses := s.heldAddresses(r)
	witness := &s.queue.next(r).witness
	witness.Observer = topology.WithSeveralAddresses(id)
	witness.Addresses[topology.AtCaller] = addresses[r.caller]
	witness.Addresses[topology.AtCallee] = addresses[r.caller^1]
}

func (s *Summer) heldAddresses(r *subject) [2]uint64 {
	return [2]uint64{s.book.held(r.Src, r.addresses[sender]), s.book.held(r.Dst, r.addresses[receiver])}
}

// openWitness numbers a witness. Most observers are placed by their second record, so the first is not worth indexing.
func (s *Summer) openWitness(w *window, witness topology.Witness, seen bool) uint32 {
	if !seen {
		return s.addWitness(w, witness)
	}
	return s.witnessNumber(w, witness)
}

func (s *Summer) witnessNumber(w *window, witness topology.Witness) uint32 {
	if witness == (topology.Witness{}) {
		return w.atEnds
	}
	return s.numberByKey(w, witnessKey(w.number, &witness), &witness)
}

func (s *Summer) numberByKey(w *window, key uint64, witness *topology.Witness) uint32 {
	s.witnesses.reserve(1)
	number := s.witnesses.at(key)
	if *number == 0 {
		*number = s.addWitness(w, *witness)
	}
	return *number
}

func witnessKey(w topology.Window, witness *topology.Witness) uint64 {
	flags := index(witness.Guest)<<2 | index(witness.Unplaced)<<1 | index(witness.Thinned)
	traits := uint64(w)<<32 | uint64(witness.Doubts)<<16 | uint64(flags)<<8 | uint64(witness.Vantage)
	key := topology.Mix(witness.Observer+traits, witness.Addresses[0]+witness.Family)
	if witness.Via != "" || witness.Addresses[1] != 0 {
		key = topology.Mix(key+xxh3.HashString(string(witness.Via)), witness.Addresses[1])
	}
	return key | 1
}

// end returns the end at which an open witness has since been found to stand, or -1.
func (s *Summer) end(witness *topology.Witness, w *window) int {
	if !witness.Open() || witness.Guest || topology.MayHoldSeveral(witness.Observer) {
		return -1
	}
	known := s.observers.at(inPeriod(witness.Observer, w))
	if known.candidates[0] != known.candidates[1] {
		return -1
	}
	return slices.Index(witness.Addresses[:], known.candidates[0])
}
