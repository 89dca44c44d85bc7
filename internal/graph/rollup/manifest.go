package rollup

import (
	"cmp"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// AnyFeed stands for all the feeds of a layer.
const AnyFeed = ""

// Manifest says what is stored of one layer. It is small enough for every query to read.
type Manifest struct {
	// Entries is in order.
	Entries []Entry
	// Heard holds, by feed, the windows on which it reported, and Lost those in which it dropped records.
	Heard, Lost map[string]Runs
	// Unslotted holds the windows with data that is kept only for the whole of them: that of format 1, and most flows.
	Unslotted Runs
	// Timely holds the windows with flows whose time is good to a slot. Only those can show a failure to a diagnosis.
	Timely Runs
	// Failed holds those of them with a failed attempt, and AnsweredTo is the slot after the latest sign of life in any.
	Failed     Runs
	AnsweredTo calls.Slot
	// ReportedTo is the slot after the latest that any feed has reported on.
	ReportedTo calls.Slot
	// Agents holds the latest report of each agent, whose feed has AgentFeed before that name.
	Agents map[string]*messages.Heartbeat
	// Gateways holds the endpoints of NAT and transit gateways, whose hops any window's direct links may explain.
	Gateways []string
	// Task names the maintenance that is under way. Unchanged holds those of its periods that have had no sheet since.
	Task      uint64
	Unchanged []topology.Period
	// Expiry is set while lanes stand still for one. Expiries counts those that were done.
	Expiry   *messages.Expiry
	Expiries uint64
	// NodesVersion changes with the lists of nodes. It is stored beside the manifest.
	NodesVersion uint64
}

// Entry is the state of a period that has data.
type Entry struct {
	Period topology.Period
	// Touched is when it last changed, in Unix seconds.
	Touched int64
	// Finest is the finest level that has all its traffic, and Held the finest that may have any. They differ shortly
	// before a level is deleted, and after a late record for a level that has been.
	Finest, Held Level
	// Uncompacted is set until its sheets are in blocks, and SpansGone once its spans have expired or its samples have a summary.
	Uncompacted, SpansGone bool
	// Files is set while the cold tier may have files of it, and Cold once those hold all its five-minute blocks.
	Files, Cold bool
	// Late is set once it has had a record after its windows were deleted.
	Late bool
}

// The bits of a stored state, above two levels of four bits each.
const (
	uncompactedBit = 1 << (8 + iota)
	coldBit
	spansGoneBit
	filesBit
	lateBit
)

// DecodeManifest reads the stored form. Nil is an empty manifest.
func DecodeManifest(encoded []byte) (*Manifest, error) {
	stored := &messages.Manifest{}
	if err := stored.UnmarshalVT(encoded); err != nil {
		return nil, err
	}
	if len(stored.Touched) != len(stored.Periods) || len(stored.States) != len(stored.Periods) {
		return nil, ErrDamaged
	}
	s := &Manifest{
		Entries: make([]Entry, len(stored.Periods)), Heard: map[string]Runs{}, Lost: map[string]Runs{},
		Agents: stored.Agents, Gateways: stored.Gateways, Task: stored.Task, Expiry: stored.Expiry, Expiries: stored.Expiries,
	}
	for _, p := range stored.Unchanged {
		s.Unchanged = append(s.Unchanged, topology.Period(p))
	}
	for i, state := range stored.States {
		s.Entries[i] = Entry{
			Period: topology.Period(stored.Periods[i]), Touched: stored.Touched[i], Finest: min(Level(state&0xf), Months), Held: min(Level(state>>4&0xf), Months),
			Uncompacted: state&uncompactedBit != 0, Cold: state&coldBit != 0, SpansGone: state&spansGoneBit != 0, Files: state&filesBit != 0,
			Late: state&lateBit != 0,
		}
	}
	for feed, runs := range stored.Heard {
		s.Heard[feed] = DecodeRuns(runs)
	}
	for feed, runs := range stored.Lost {
		s.Lost[feed] = DecodeRuns(runs)
	}
	s.Timely = DecodeRuns(stored.Timely)
	s.Failed = DecodeRuns(stored.Failed)
	s.AnsweredTo = calls.Slot(stored.AnsweredTo)
	s.ReportedTo = calls.Slot(stored.ReportedTo)
	s.Unslotted = DecodeRuns(cmp.Or(stored.Unslotted, stored.Heard[AnyFeed]))
	return s, nil
}

// Encode returns the stored form.
func (s *Manifest) Encode() *messages.Manifest {
	stored := &messages.Manifest{
		Heard: map[string]*messages.Runs{}, Lost: map[string]*messages.Runs{},
		Agents: s.Agents, Gateways: s.Gateways, Task: s.Task, Expiry: s.Expiry, Expiries: s.Expiries,
		Unslotted: s.Unslotted.Encode(), Timely: s.Timely.Encode(), ReportedTo: uint32(s.ReportedTo),
		Failed: s.Failed.Encode(), AnsweredTo: uint32(s.AnsweredTo),
	}
	for _, p := range s.Unchanged {
		stored.Unchanged = append(stored.Unchanged, uint32(p))
	}
	for _, e := range s.Entries {
		state := uint32(e.Finest) | uint32(e.Held)<<4 | bit(e.Uncompacted, uncompactedBit) | bit(e.Cold, coldBit) | bit(e.SpansGone, spansGoneBit) | bit(e.Files, filesBit)
		state |= bit(e.Late, lateBit)
		stored.Periods = append(stored.Periods, uint32(e.Period))
		stored.Touched = append(stored.Touched, e.Touched)
		stored.States = append(stored.States, state)
	}
	for feed, runs := range s.Heard {
		stored.Heard[feed] = runs.Encode()
	}
	for feed, runs := range s.Lost {
		stored.Lost[feed] = runs.Encode()
	}
	return stored
}

func bit(set bool, value uint32) uint32 {
	if set {
		return value
	}
	return 0
}

func (s *Manifest) find(p topology.Period) (int, bool) {
	return slices.BinarySearchFunc(s.Entries, p, func(e Entry, p topology.Period) int { return cmp.Compare(e.Period, p) })
}

// Within returns the entries of the periods that a span touches. They may be changed in place.
func (s *Manifest) Within(span topology.Range) []Entry {
	if span.Empty() {
		return nil
	}
	first, _ := s.find(span.From.Period())
	end, _ := s.find((span.To - 1).Period() + 1)
	return s.Entries[first:end]
}

// Touch notes that a period has new uncompacted sheets, and reports whether that changed the manifest. The time is kept only
// as finely as is needed, so that most rounds change nothing.
func (s *Manifest) Touch(p topology.Period, now time.Time, precision time.Duration) bool {
	i, found := s.find(p)
	if !found {
		s.Entries = slices.Insert(s.Entries, i, Entry{Period: p})
	}
	e := &s.Entries[i]
	interrupted := s.interrupt(p)
	if e.Uncompacted && !interrupted && now.Sub(time.Unix(e.Touched, 0)).Abs() < max(precision, time.Second) {
		return false
	}
	late := e.Late || e.Held > Windows
	*e = Entry{Period: p, Touched: now.Unix(), Finest: e.Finest, Files: e.Files, Uncompacted: true, Late: late}
	return true
}

// interrupt takes a period off the maintenance that is under way, and reports whether it was on.
func (s *Manifest) interrupt(p topology.Period) bool {
	calledOff := !s.Expiry.GetBegun() && ExpirySpan(s.Expiry).Contains(p.Range().From)
	if calledOff {
		s.Expiry = nil
	}
	i := slices.Index(s.Unchanged, p)
	if i >= 0 {
		s.Unchanged = slices.Delete(s.Unchanged, i, i+1)
	}
	return calledOff || i >= 0
}

// ExpirySpan is the windows that an expiry deletes. That of nil is empty.
func ExpirySpan(e *messages.Expiry) topology.Range {
	return topology.Range{From: topology.Window(e.GetStart()), To: topology.Window(e.GetEnd())}
}

// NoteGateway reports whether the gateway was new.
func (s *Manifest) NoteGateway(endpoint string) bool {
	known := slices.Contains(s.Gateways, endpoint)
	if !known {
		s.Gateways = append(s.Gateways, endpoint)
	}
	return !known
}

// Hear notes that a feed reported on a window, and reports whether that changed the manifest.
func (s *Manifest) Hear(feed string, w topology.Window, lost bool) bool {
	add := func(sets map[string]Runs) bool {
		known := sets[feed].Has(w)
		if !known {
			sets[feed] = sets[feed].With(topology.Range{From: w, To: w + 1})
		}
		return !known
	}
	newlyLost := lost && add(s.Lost)
	return add(s.Heard) || newlyLost
}

// NoteUnslotted reports whether the window was not known to be so.
func (s *Manifest) NoteUnslotted(w topology.Window) bool { return note(&s.Unslotted, w) }

// NoteTimely does likewise with what a feed reports of such flows.
func (s *Manifest) NoteTimely(w topology.Window, reported *messages.Coverage) (news bool) {
	news = reported.Timely && note(&s.Timely, w)
	news = reported.Failed && note(&s.Failed, w) || news
	if slot := calls.SlotAt(reported.Answered); reported.Answered > 0 && slot >= s.AnsweredTo {
		s.AnsweredTo = slot + 1
		news = true
	}
	return news
}

func note(runs *Runs, w topology.Window) bool {
	news := !runs.Has(w)
	if news {
		*runs = runs.With(topology.Range{From: w, To: w + 1})
	}
	return news
}

// HearAt notes the time of a record in Unix seconds, and reports whether that changed the manifest. Zero is no time.
func (s *Manifest) HearAt(at int64) bool {
	news := at > 0 && calls.SlotAt(at) >= s.ReportedTo
	if news {
		s.ReportedTo = calls.SlotAt(at) + 1
	}
	return news
}

// Stored is the span outside which there are no blocks. Period 0, which holds what has no time, is never compacted.
func (s *Manifest) Stored() topology.Range {
	entries := s.Within(topology.Range{From: topology.WindowsPerPeriod, To: topology.LastWindow})
	if len(entries) == 0 {
		return topology.Range{}
	}
	return topology.Range{From: entries[0].Period.Range().From, To: entries[len(entries)-1].Period.Range().To}
}

// Uncompacted counts the periods that are yet to be compacted.
func (s *Manifest) Uncompacted() (n int) {
	for _, e := range s.Within(s.Stored()) {
		if e.Uncompacted {
			n++
		}
	}
	return n
}

// Cooling counts the periods that are old enough for the cold tier, and not yet wholly in it.
func (s *Manifest) Cooling(after Age, now time.Time) (n int) {
	for _, e := range s.Within(s.Stored()) {
		if e.cooling(after, now) {
			n++
		}
	}
	return n
}

func (e *Entry) cooling(after Age, now time.Time) bool {
	return !e.Cold && e.Finest == Windows && after.passed(e.Period.Range().To.Start(), now)
}

// Widen moves the ends of a span outwards to where the kept blocks end. It also returns the coarsest level that made it.
func (s *Manifest) Widen(span topology.Range) (wider topology.Range, by Level) {
	if span.Empty() {
		return span, Windows
	}
	wider = span
	for _, end := range [2]topology.Window{span.From, span.To - 1} {
		level := s.FinestAt(end)
		if bucket := level.Bucket(end); !span.Covers(bucket) {
			wider = wider.Union(bucket)
			by = max(by, level)
		}
	}
	return wider, by
}

// FinestAt is the finest level at which a window's traffic can be told from that around it.
func (s *Manifest) FinestAt(w topology.Window) (finest Level) {
	for _, e := range s.Within(Months.Bucket(w)) {
		if e.Finest > finest && e.Finest.Unit(e.Period.Range().From) == e.Finest.Unit(w) {
			finest = e.Finest
		}
	}
	return finest
}

// RolledTo is the end of the last part of the span that is in blocks, or else its start.
func (s *Manifest) RolledTo(span topology.Range) topology.Window {
	for _, e := range slices.Backward(s.Within(span)) {
		if !e.Uncompacted || e.Finest > Windows {
			return min(max(e.Period.Range().To, e.Finest.Bucket(e.Period.Range().From).To), span.To)
		}
	}
	return span.From
}

// Lists names the lists that together hold the nodes of the periods that a span touches.
func (s *Manifest) Lists(span topology.Range) (units []Unit) {
	for _, piece := range Cover(Periods(span), s.Stored(), nil) {
		units = append(units, piece.Unit)
	}
	for _, e := range s.Within(span) {
		if unit := Hours.Unit(e.Period.Range().From); e.Uncompacted && !slices.Contains(units, unit) {
			units = append(units, unit)
		}
	}
	return units
}
