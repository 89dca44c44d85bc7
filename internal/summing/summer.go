// Package summing turns flow records into sums where they are read, with no allocation for each record.
// It decides what one record and the inventory settle, and keeps the rest in a form that merges.
package summing

import (
	"math"

	"github.com/svcmap/svcmap/internal/flow"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/topology"
	"github.com/svcmap/svcmap/messages"
)

// Rules says which records a Summer takes.
type Rules struct {
	// Feed names where the records come from, for the gaps in collection.
	Feed string
	// NeedTime skips records that carry no time.
	NeedTime bool
	// Latest is the latest start, in Unix seconds, that is not in the future. Zero means any.
	Latest int64
}

// Summer is a flow.Sink. What it has learned of interfaces and ports outlives a Drain, and only saves work.
type Summer struct {
	rules     Rules
	Tally     Tally
	book      *addressBook
	observers observers
	listeners listeners

	dictionary *topology.Dictionary
	windows    map[topology.Window]*window
	// recent spares the map for the windows in use.
	recent [64]*window
	// Scratch space for one batch.
	ends []recordEnds
	rows []pendingRow
}

type window struct {
	*topology.Totals
	number   topology.Window
	period   topology.Period
	coverage topology.Coverage
}

// recordEnds is the sender and the receiver of a record.
type recordEnds [2]*address

// pendingRow is a record's row, before it is added.
type pendingRow struct {
	topology.Row
	window *window
}

// New returns a Summer that has learned nothing.
func New(inv *inventory.Inventory) *Summer {
	dictionary := topology.NewDictionary()
	return &Summer{
		book: newAddressBook(inv, &dictionary.Endpoints), dictionary: dictionary,
		observers: observers{}, windows: map[topology.Window]*window{},
	}
}

// Follow sets the rules for the records to come. The feed may change only after a Drain.
func (s *Summer) Follow(rules Rules) {
	if rules.Latest == 0 {
		rules.Latest = math.MaxInt64
	}
	s.rules = rules
}

// Inventory is the inventory that the Summer names addresses by.
func (s *Summer) Inventory() *inventory.Inventory { return s.book.inventory }

// Accept adds records to the sums. It works in passes, so that the cache misses of several records overlap.
func (s *Summer) Accept(records []flow.Record) {
	s.book.reserve(4 * len(records))
	s.ends, s.rows = s.ends[:0], s.rows[:0]
	for i := range records {
		r := &records[i]
		s.ends = append(s.ends, recordEnds{s.book.slot(s.book.key(r, flow.Src)), s.book.slot(s.book.key(r, flow.Dst))})
	}
	for i := range records {
		if r := &records[i]; s.timely(r.Start) {
			s.rows = append(s.rows, pendingRow{window: s.window(r.Start)})
			s.describe(&s.rows[len(s.rows)-1], r, s.ends[i])
		}
	}
	for i := range s.rows {
		row := &s.rows[i]
		row.window.coverage.Heard++
		if rows := len(row.window.Rows); row.window.Add(&row.Row) == rows {
			s.listeners.note(row)
		}
	}
	s.Tally.Accepted += uint64(len(s.rows))
}

func (s *Summer) timely(start int64) bool {
	switch {
	case start > s.rules.Latest:
		s.Tally.skip(flow.Skip{Reason: flow.Future})
	case start <= 0 && s.rules.NeedTime:
		s.Tally.skip(flow.Skip{Reason: flow.NoTime})
	default:
		return true
	}
	return false
}

// Skip accounts for a record that a reader did not accept.
func (s *Summer) Skip(skip flow.Skip) {
	s.Tally.skip(skip)
	if skip.Start <= 0 || skip.Start > s.rules.Latest {
		return
	}
	switch skip.Reason {
	case flow.NoData:
		s.window(skip.Start).coverage.Heard++
	case flow.Lost:
		s.window(skip.Start).coverage.Lost++
	}
}

func (s *Summer) window(start int64) *window {
	number := topology.WindowAt(start)
	recent := &s.recent[number%topology.Window(len(s.recent))]
	if *recent != nil && (*recent).number == number {
		return *recent
	}
	if *recent = s.windows[number]; *recent == nil {
		*recent = &window{Totals: topology.NewTotals(s.dictionary, 0), number: number, period: number.Period()}
		s.windows[number] = *recent
	}
	return *recent
}

// Rows is about how many rows the Summer holds; a window costs as much as a few.
func (s *Summer) Rows() int {
	rows := 0
	for _, w := range s.windows {
		rows += len(w.Rows) + 8
	}
	return rows
}

// maxLearned bounds the addresses and interfaces that a Summer remembers.
const maxLearned = 1 << 20

// Worn reports whether the Summer has learned so much that a new one should take its place.
func (s *Summer) Worn() bool { return s.book.used > maxLearned || len(s.observers) > maxLearned }

// Part is the sums of one shard of one window.
type Part struct {
	Window topology.Window
	Shard  int
	Sums   *messages.Sums
}

// Drain gives each part of the sums to the function, and forgets them.
// The Summer tells what it learned only once, so it must not be used again unless these parts are stored.
func (s *Summer) Drain(shards int, take func(Part)) {
	clear(s.recent[:])
	clear(s.rows[:cap(s.rows)])
	for number, w := range s.windows {
		w.Cover(s.rules.Feed, w.coverage)
		w.SeatKnown(func(observer uint64) (uint64, bool) { return s.observers.address(observer, w.period) })
		for shard, sums := range w.Encode(shards) {
			if sums != nil {
				take(Part{Window: number, Shard: shard, Sums: sums})
			}
		}
		delete(s.windows, number)
	}
	s.dictionary.Witnesses = topology.NewDictionary().Witnesses
}
