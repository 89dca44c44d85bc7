package counters

import (
	"cmp"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/messages"
)

// Summary is what remains of samples that have expired: the times for which each series has been counted.
type Summary struct {
	series    map[uint64]*summarised
	forgotten rollup.Runs
	// byKin is made when a store takes the summary.
	byKin map[uint64][]stretch
}

type summarised struct {
	kin       uint64
	stretches []stretch
}

// stretch is samples of a series with no gap that Lookback does not bridge.
type stretch struct {
	first int64
	last  point
}

// NewSummary returns an empty one.
func NewSummary() *Summary { return &Summary{series: map[uint64]*summarised{}} }

func (s *Summary) of(id uint64) *summarised {
	if s.series[id] == nil {
		s.series[id] = &summarised{}
	}
	return s.series[id]
}

// AddStored adds a stored summary. Neither the order nor a repeat changes the result.
func (s *Summary) AddStored(stored *messages.SampleSummary) error {
	n := len(stored.Ids)
	if len(stored.Kins) != n || len(stored.Firsts) != n || len(stored.Lasts) != n || len(stored.LastValues) != n {
		return errDamaged
	}
	for i, id := range stored.Ids {
		series := s.of(id)
		series.kin = max(series.kin, stored.Kins[i])
		series.stretches = extend(series.stretches, stretch{stored.Firsts[i], point{stored.Lasts[i], stored.LastValues[i]}})
	}
	for _, span := range rollup.DecodeRuns(stored.Forgotten) {
		s.forgotten = s.forgotten.With(span)
	}
	return nil
}

// AddSamples adds a block of a window's log.
func (s *Summary) AddSamples(block *messages.Samples) error {
	if !sound(block) {
		return errDamaged
	}
	members := make([]*summarised, len(block.Ids))
	for i, id := range block.Ids {
		members[i] = s.of(id)
		if len(block.Families[i]) > 0 && members[i].kin == 0 {
			described := &messages.Family{}
			if described.UnmarshalVT(block.Families[i]) != nil {
				return errDamaged
			}
			members[i].kin = kinOf(described)
		}
	}
	for i, index := range block.Family {
		sample := stretch{block.Times[i], point{block.Times[i], uint64(block.Values[i])}}
		members[index].stretches = extend(members[index].stretches, sample)
	}
	return nil
}

// extend adds a stretch to a list, and joins it with those that it overlaps or nearly meets.
func extend(stretches []stretch, added stretch) []stretch {
	apart := stretches[:0]
	for _, other := range stretches {
		if !bridged(other.last.at, added.first) || !bridged(added.last.at, other.first) {
			apart = append(apart, other)
			continue
		}
		added.first = min(added.first, other.first)
		if cmp.Or(cmp.Compare(other.last.at, added.last.at), cmp.Compare(other.last.value, added.last.value)) > 0 {
			added.last = other.last
		}
	}
	return append(apart, added)
}

func bridged(earlier, later int64) bool { return ipc.WindowOf(later) <= ipc.WindowOf(earlier)+Lookback }

// Empty reports whether the summary holds no series.
func (s *Summary) Empty() bool { return len(s.series) == 0 }

// Encode returns the stored form.
func (s *Summary) Encode() *messages.SampleSummary {
	stored := &messages.SampleSummary{Forgotten: s.forgotten.Encode()}
	for _, id := range slices.Sorted(maps.Keys(s.series)) {
		for _, each := range s.series[id].stretches {
			stored.Ids = append(stored.Ids, id)
			stored.Kins = append(stored.Kins, s.series[id].kin)
			stored.Firsts = append(stored.Firsts, each.first)
			stored.Lasts = append(stored.Lasts, each.last.at)
			stored.LastValues = append(stored.LastValues, each.last.value)
		}
	}
	return stored
}

// Recall tells the store of a period's expired samples, before any window in reach of it is counted. Nil drops them.
func (store *SeriesStore) Recall(p topology.Period, s *Summary) {
	if s == nil || s.Empty() && len(s.forgotten) == 0 {
		delete(store.summaries, p)
		return
	}
	s.byKin = map[uint64][]stretch{}
	for _, series := range s.series {
		if series.kin != 0 {
			s.byKin[series.kin] = append(s.byKin[series.kin], series.stretches...)
		}
	}
	store.summaries[p] = s
}
