// Package summing turns flow records into sums where they are read, with no allocation for each record.
// It decides what one record and the inventory settle, and keeps the rest in a form that merges.
package summing

import (
	"math"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/messages"
)

// Rules says which records a Summer takes.
type Rules struct {
	// Feed names where the records come from, for the gaps in collection.
	Feed string
	// NeedTime skips records that carry no time.
	NeedTime bool
	// Earliest and Latest bound the starts, in Unix seconds, that are neither too old nor in the future. Zero means any.
	Earliest, Latest int64
	// Bulk says that a large sum is likely to grow to FullRows.
	Bulk bool
	// OnlyEdges says that the only question will be the map of all time.
	OnlyEdges bool
	// Takes, if set, is asked about each line of another layer's log, with its time or zero. It accounts for those that it refuses.
	// Such a feed ends each whole line with a newline.
	Takes func(start int64) bool
}

// Summer is a flow.Sink. What it has learned of interfaces and ports outlives a Drain, and only saves work.
type Summer struct {
	rules     Rules
	Tally     Tally
	book      *addressBook
	observers cache[observer]
	claims    claims
	listeners listeners
	// namings holds, for an address with a name in a window, one more than its place in the window's namings. It
	// also has a mark for each overruled name that a window has noted.
	namings cache[uint32]
	// observations holds the numbers of the observations of each window.
	observations cache[uint32]
	queue        queue
	// earliest is the first start that the rules allow.
	earliest int64

	// All windows share one table. A row's observation number tells its window too, through windowOf.
	table      aggregate.Feeder
	dictionary *aggregate.Dictionary
	windows    map[topology.Window]*window
	// homes holds, for each observation, a place in opened. The collector would spend long on a pointer for each.
	homes  []uint32
	opened []*window
	// recent spares the map for the windows in use.
	recent [64]*window

	// keys is scratch space for one batch of records.
	keys []uint64
	// parts is that for one long connection.
	parts []flow.Record
}

type window struct {
	number topology.Window
	period topology.Period
	// place is its index in Summer.opened.
	place uint32
	// atEnds is the observation number of rows logged at a known end, and presumed that of rows at a presumed one, if any.
	atEnds, presumed uint32
	// The fields from heard to failed are as in messages.Coverage.
	heard, lost, byMinute uint64
	latest, answered      int64
	timely, failed        bool
	holdings              []aggregate.Holding
	namings               []aggregate.Naming
	rows                  []uint32
	agents                map[string]*messages.Heartbeat
	bindings              []string
}

// addressLead is how many records ahead the addresses are fetched.
const addressLead = 8

// FullRows is the size at which sums that can be cut should be drained.
const FullRows = 640_000

// New returns a Summer that has learned nothing.
func New(inv *inventory.Inventory) *Summer {
	dictionary := &aggregate.Dictionary{}
	s := &Summer{
		book: newAddressBook(inv, &dictionary.Endpoints), dictionary: dictionary, table: aggregate.Feeder{Table: aggregate.NewTable(0)},
		windows: map[topology.Window]*window{},
	}
	s.addObservation(&window{}, aggregate.Observation{}) // number 0 is never used
	return s
}

// Follow sets the rules for the records to come. The feed may change only after a Drain.
func (s *Summer) Follow(rules Rules) {
	if rules.Latest == 0 {
		rules.Latest = math.MaxInt64
	}
	s.rules = rules
	s.earliest = rules.Earliest
	if rules.Earliest <= 0 {
		s.earliest = math.MinInt64
		if rules.NeedTime {
			s.earliest = 1
		}
	}
}

// Use sets the inventory for the records to come. A live one changes every second, so the rest that was learned stays.
func (s *Summer) Use(inv *inventory.Inventory) {
	if inv != s.book.inventory {
		s.book.use(inv)
	}
}

// Accept adds records to the sums.
func (s *Summer) Accept(records []flow.Record) {
	next := 0
	for i := range records {
		if s.isLong(&records[i]) {
			s.accept(records[next:i])
			s.acceptLong(&records[i])
			next = i + 1
		}
	}
	s.accept(records[next:])
}

// accept asks for memory some records before it needs it.
func (s *Summer) accept(records []flow.Record) {
	s.keys = s.book.prepare(s.keys, records)
	known := len(s.table.Rows)
	if s.rules.Bulk && known > FullRows/32 {
		// One step to the full size, whose pages cost nothing until they are used, leaves no garbage behind.
		s.table.Reserve(FullRows + FullRows/64)
	}
	var r subject
	for i := range records {
		if ahead := 2 * (i + addressLead); ahead < len(s.keys) {
			s.book.fetch(s.keys[ahead], s.keys[ahead+1])
		}
		r.Record = &records[i]
		if r.Start > s.rules.Latest || r.Start < s.earliest {
			s.skipUntimely(r.Start)
			continue
		}
		r.window = s.window(r.Start)
		r.window.hear(r.Start)
		r.addresses[sender] = s.book.at(s.keys[2*i])
		r.addresses[receiver] = s.book.at(s.keys[2*i+1])
		row := s.table.Next()
		s.describe(row, &r)
		row.Slot = 0
		row.Answered = 0
		row.Times = (aggregate.Times{})
		if r.Timely && r.Start > 0 {
			s.noteTime(row, &r)
		}
		if r.nameless || r.namelessRelay {
			s.stamp(row, &r)
		}
		if r.Labels != nil {
			s.noteNames(&r, s.keys[2*i:])
		}
		if r.queued {
			s.enqueue(row)
		} else {
			s.table.Push()
		}
		s.Tally.Accepted++
	}
	s.flushQueue()
	if len(s.homes) > manyObservations {
		s.narrowClaims()
	}
	for i := known; i < len(s.table.Rows); i++ {
		if row := &s.table.Rows[i]; s.listeners.proves(row, s.windowOf(row.Observation)) {
			s.book.traits[row.Caller].listens = true
		}
	}
}

func (s *Summer) skipUntimely(start int64) {
	switch {
	case start > s.rules.Latest:
		s.Tally.Skip(flow.Skip{Reason: flow.Future})
	case start <= 0:
		s.Tally.Skip(flow.Skip{Reason: flow.NoTime})
	default:
		s.Tally.Skip(flow.Skip{Reason: flow.TooOld})
	}
}

// Skip accounts for a record that a reader did not accept.
func (s *Summer) Skip(skip flow.Skip) {
	s.Tally.Skip(skip)
	if skip.Start <= 0 || skip.Start < s.earliest || skip.Start > s.rules.Latest {
		return
	}
	switch skip.Reason {
	case flow.NoData:
		s.window(skip.Start).hear(skip.Start)
		s.window(skip.Start).byMinute++
		if skip.Agent != nil {
			s.window(skip.Start).hearAgent(skip.Agent, skip.Start)
		}
	case flow.Lost:
		s.window(skip.Start).lost++
	}
}

func (w *window) hear(at int64) {
	w.heard++
	w.latest = max(w.latest, at)
}

func (w *window) hearAgent(status *flow.AgentStatus, at int64) {
	if w.agents == nil {
		w.agents = map[string]*messages.Heartbeat{}
	}
	if heartbeat := (&messages.Heartbeat{Time: at, Interval: status.Interval}); topology.Later(heartbeat, w.agents[status.Name]) {
		w.agents[status.Name] = heartbeat
	}
	w.bindings = append(w.bindings, status.Bindings...)
}

func (s *Summer) window(start int64) *window {
	number := topology.WindowAt(start)
	recent := &s.recent[number%topology.Window(len(s.recent))]
	if *recent != nil && (*recent).number == number {
		return *recent
	}
	if *recent = s.windows[number]; *recent == nil {
		*recent = s.open(number)
	}
	return *recent
}

func (s *Summer) open(number topology.Window) *window {
	w := &window{number: number, period: number.Period(), place: uint32(len(s.opened))}
	w.atEnds = s.addObservation(w, aggregate.Observation{})
	s.windows[number] = w
	s.opened = append(s.opened, w)
	return w
}

func (s *Summer) windowOf(observation uint32) *window { return s.opened[s.homes[observation]] }

func (s *Summer) addObservation(w *window, observation aggregate.Observation) uint32 {
	s.homes = append(topology.Roomy(s.homes), w.place)
	return s.dictionary.Observations.Append(observation)
}

// Rows is about how many rows the Summer holds; a window costs as much as a few.
func (s *Summer) Rows() int {
	return len(s.table.Rows) + s.namings.used/2 + s.dictionary.Samples.Len()/4 + 8*len(s.windows)
}

// maxLearned bounds the addresses and interfaces that a Summer remembers.
const maxLearned = 1 << 20

// Worn reports whether the Summer has learned so much that a new one should take its place.
func (s *Summer) Worn() bool {
	observers := s.observers.used + s.claims.byObserver.used
	return max(s.book.used, len(s.book.traits), observers, s.listeners.peerPorts.used) > maxLearned ||
		cap(s.table.Rows) > 2*FullRows
}
