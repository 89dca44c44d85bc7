package settler

import (
	"github.com/svcmap/svcmap/actors/shard"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

const (
	summarising = "summarise_samples"
	// summarisedAtOnce is how many windows one chore reads, which bounds how long live traffic waits for it.
	summarisedAtOnce = topology.WindowsPerPeriod / 6
)

// planSummaries has each shard note which samples it has counted, before they expire.
func (s *settler) planSummaries(u *rollup.Upkeep) *task {
	entry := u.SamplesExpired()
	if entry == nil {
		return nil
	}
	t := &task{
		kind:    shard.KindName(calls.IPC),
		periods: map[topology.Period]bool{entry.Period: true},
		finish:  func(e *rollup.Entry) { e.SpansGone = true },
	}
	span := entry.Period.Span()
	for from := span.From; from < span.To; from += summarisedAtOnce {
		chore := &messages.ExpireSpans{Start: uint32(from), End: uint32(from + summarisedAtOnce)}
		for n := range uint32(s.env.Shards) {
			t.chores = append(t.chores, shard.Call(&messages.WindowShard{Layer: uint32(calls.IPC), Shard: n}, chore))
		}
	}
	return t
}
