package summing

import (
	"slices"

	"github.com/svcmap/svcmap/internal/flow"
	"github.com/svcmap/svcmap/internal/topology"
)

// observers holds the addresses that each interface may hold: those common to its records so far.
// Both are the same once one is left. It learns anew in each period, as the verdicts do.
type observers map[uint64][2]uint64

func inPeriod(observer uint64, period topology.Period) uint64 { return observer + uint64(period)<<32 }

// see narrows what is known of an observer by one record, and returns which of the record's addresses it holds.
func (o observers) see(w *window, observer uint64, addresses [2]uint64, seenAt flow.End) (at int, known bool) {
	key := inPeriod(observer, w.period)
	candidates, seen := o[key]
	settled := seen && candidates[0] == candidates[1]
	first, second := slices.Contains(candidates[:], addresses[0]), slices.Contains(candidates[:], addresses[1])
	switch {
	case seenAt != flow.Unknown:
		at = int(seenAt - flow.Src)
	case addresses[0] == addresses[1]:
	case !seen:
		o[key] = addresses
		return 0, false
	case first == second:
		return 0, false
	default:
		at = index(second)
	}
	if !settled {
		o[key] = [2]uint64{addresses[at], addresses[at]}
		w.Holdings = append(w.Holdings, topology.Holding{Observer: observer, Address: addresses[at]})
	}
	return at, true
}

func (o observers) address(observer uint64, period topology.Period) (address uint64, known bool) {
	candidates, seen := o[inPeriod(observer, period)]
	return candidates[0], seen && candidates[0] == candidates[1]
}
