package aggregate

import (
	"iter"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Rows yields the rows of sums a few at a time, in memory that is reused. They index the sums' own lists.
func Rows(sums *messages.Sums) iter.Seq[[]Row] { return rowsOf(sums) }

// Namings yields the namings of sums, each with its holder.
func Namings(sums *messages.Sums) iter.Seq2[Naming, topology.Endpoint] {
	return func(yield func(Naming, topology.Endpoint) bool) {
		var holders topology.Interner[topology.Endpoint]
		for naming := range namingsOf(sums, &holders) {
			if !yield(naming, holders.Values[naming.Holder]) {
				return
			}
		}
	}
}

// SelectRows copies the rows that are wanted. The copy may be renamed without changing the original.
func SelectRows(sums *messages.Sums, wanted func(caller, callee uint32) bool) *messages.Sums {
	some := &messages.Sums{Endpoints: slices.Clip(sums.Endpoints)}
	ShareObservations(some, sums)
	for i, caller := range sums.Callers {
		if wanted(caller, sums.Callees[i]) {
			some.Answered = topology.PutSlots(some.Answered, len(some.Callers), topology.SlotsAt(sums.Answered, i))
			some.Callers = append(some.Callers, caller)
			some.Callees = append(some.Callees, sums.Callees[i])
			some.Observation = append(some.Observation, sums.Observation[i])
			some.Traits = append(some.Traits, sums.Traits[i])
			some.OtherPorts = append(some.OtherPorts, sums.OtherPorts[i])
			some.Counts = append(some.Counts, sums.Counts[topology.CountsEach*i:][:topology.CountsEach]...)
		}
	}
	return some
}
