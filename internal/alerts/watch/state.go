// Package watch is the logic of the watches: the rules, the alerts that they raise, and the queue of deliveries.
// It has no I/O, clock or goroutine.
package watch

import (
	"cmp"
	"encoding/hex"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/messages"
)

// State is all that the watches remember.
type State struct {
	Head *messages.WatchHead
	// Edges and Firing are keyed by what they are about, Resolved and Silences by id.
	Edges            Table[*messages.WatchedEdge]
	Firing, Resolved Table[*messages.Alert]
	Queue            Table[*messages.Delivery]
	Silences         Table[*messages.Silence]
	// sighted holds the new edges of the last evaluation. It is not stored: its loss only delays them.
	sighted map[string]bool
	// backlogSince is the last evaluation that left no new edge waiting, and zero while none waits. It is not stored.
	backlogSince int64
	// waiting holds since when each node's alert has disagreed with the diagnosis. Its loss only delays them.
	waiting map[string]int64
}

// NewsSince is the time, in Unix milliseconds, up to which all new edges have been looked up. History must be asked as
// of then, or an edge that waits would come to count as its own past.
func (s *State) NewsSince() int64 { return cmp.Or(s.backlogSince, s.Head.Evaluated) }

// NewState returns the state of a first start.
func NewState() *State {
	return &State{
		Head: &messages.WatchHead{Watched: 1}, Edges: newTable[*messages.WatchedEdge](),
		Firing: newTable[*messages.Alert](), Resolved: newTable[*messages.Alert](),
		Queue: newTable[*messages.Delivery](), Silences: newTable[*messages.Silence](),
	}
}

// Table is rows that know which of them have changed, so that only those are written.
type Table[Row any] struct {
	Rows    map[string]Row
	Changed map[string]bool
}

func newTable[Row any]() Table[Row] {
	return Table[Row]{Rows: map[string]Row{}, Changed: map[string]bool{}}
}

func (t Table[Row]) put(key string, row Row) {
	t.Rows[key] = row
	t.Changed[key] = true
}

func (t Table[Row]) remove(key string) {
	delete(t.Rows, key)
	t.Changed[key] = true
}

// digest is a short name for some texts of any length.
func digest(parts ...string) string {
	sum := xxh3.HashString128(strings.Join(parts, "\x00")).Bytes()
	return hex.EncodeToString(sum[:10])
}
