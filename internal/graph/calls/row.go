package calls

import (
	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Row is all of a call but its details, as plain numbers: its counters, and then these.
type Row [RowLength]uint64

const (
	weighedAt = len(counters{}) + iota
	weightAt
	// activeAt holds the first window in its high half, and the one after the last in its low half.
	activeAt
	// RowLength is how many numbers a Row has.
	RowLength
)

// RowOf returns the row of a stored call.
func RowOf(call *messages.Call) (row Row) {
	for i, counter := range storedCounters(call) {
		row[i] = *counter
	}
	row[weighedAt] = call.Weighed
	row[weightAt] = call.Weight
	row[activeAt] = uint64(call.ActiveFrom)<<32 | uint64(call.ActiveTo)
	return row
}

func (r *Row) active() topology.Span {
	return topology.Span{From: topology.Window(r[activeAt] >> 32), To: topology.Window(r[activeAt])}
}

// Add merges another row.
func (r *Row) Add(other *Row) {
	for i := range activeAt {
		r[i] = saturate.Add(r[i], other[i])
	}
	if other[activeAt] != 0 { // only metrics say when they were active
		active := r.active().Union(other.active())
		r[activeAt] = uint64(active.From)<<32 | uint64(active.To)
	}
}

// AddRow merges a row.
func (s *Stats) AddRow(row *Row) {
	for i, counter := range s.counters() {
		*counter = saturate.Add(*counter, row[i])
	}
	s.weighed = saturate.Add(s.weighed, row[weighedAt])
	s.weight = saturate.Add(s.weight, row[weightAt])
	s.Active = s.Active.Union(row.active())
}
