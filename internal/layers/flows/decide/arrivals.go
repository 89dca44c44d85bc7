package decide

import (
	"iter"
	"slices"
	"sync"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// arrivals collects new facts, so that each subject's list is rebuilt once for all of them.
type arrivals struct {
	subjects topology.Interner[uint64]
	facts    []fact
	// of holds the number of each fact's subject.
	of []uint32
}

var spareArrivals = sync.Pool{New: func() any { return &arrivals{} }}

func newArrivals() *arrivals { return spareArrivals.Get().(*arrivals) }

func (a *arrivals) recycle() {
	clear(a.facts)
	*a = arrivals{facts: a.facts[:0], of: a.of[:0]}
	spareArrivals.Put(a)
}

func (a *arrivals) add(subject uint64, f *fact) {
	a.facts = append(topology.Roomy(a.facts), *f)
	a.of = append(topology.Roomy(a.of), a.subjects.ID(subject))
}

// bySubject yields the sorted facts of each subject, in memory that is reused. Those with one key are folded into the
// first, in the order of their arrival.
func (a *arrivals) bySubject(fold func(known, later *fact)) iter.Seq2[uint64, []fact] {
	return func(yield func(uint64, []fact) bool) {
		ends := make([]uint32, len(a.subjects.Values)+1)
		for _, subject := range a.of {
			ends[subject+1]++
		}
		for i := 1; i < len(ends); i++ {
			ends[i] += ends[i-1]
		}
		places := make([]uint32, len(a.facts))
		for i, subject := range a.of {
			places[ends[subject]] = uint32(i)
			ends[subject]++
		}
		var list []fact
		var first uint32
		for number, subject := range a.subjects.Values {
			own := places[first:ends[number]]
			list = a.sorted(slices.Grow(list[:0], len(own)), own, fold)
			first = ends[number]
			if !yield(subject, list) {
				return
			}
		}
	}
}

func (a *arrivals) sorted(list []fact, places []uint32, fold func(known, later *fact)) []fact {
	slices.SortFunc(places, func(i, j uint32) int {
		if order := a.facts[i].compare(&a.facts[j].key); order != 0 {
			return order
		}
		return int(i) - int(j)
	})
	for _, i := range places {
		if last := len(list) - 1; last >= 0 && list[last].compare(&a.facts[i].key) == 0 {
			fold(&list[last], &a.facts[i])
		} else {
			list = append(list, a.facts[i])
		}
	}
	return list
}
