package decide

import (
	"iter"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Question is a kind of subject. Each has shards of its own. The values are stored.
type Question uint8

// The questions, in the order in which Consult asks them.
const (
	// Holders: who held an address, and is it a gateway's?
	Holders Question = iota
	// Aliases: under which names has a pair with an address been given?
	Aliases
	// Ports: which ports of a node listen, and so which way do its pairs go?
	Ports
	// Senders: which of two nodes sent first?
	Senders
	// Observers: which address does an observer hold, by its own records?
	Observers
	// Seats: which observers hold an address?
	Seats
	// Routers: which routers of a course are added?
	Routers
	// Presumptions: was an observer wrongly taken for a node?
	Presumptions
	Questions
)

func (q Question) String() string { return rulesOf[q].name }

// rules is the pure core of a question.
type rules struct {
	name string
	// merge adds the value and the detail of a fact that was sent to one that is known, which may be empty.
	merge func(known, sent *fact)
	// timed reports whether it is evidence which windows have a fact. Otherwise it counts only whether any has.
	timed func(*fact) bool
	// final reports whether nothing can change a fact or its answer any more, so that its senders need not be noted.
	final func(*fact) bool
	// decide answers the facts of the middle period. For a crowded subject it may return a summary.
	decide func(*horizon) summary
}

var rulesOf = [Questions]rules{
	Holders:      {"holders", mergeHolder, isNaming, never, decideHolders},
	Aliases:      {"aliases", mergeAliases, never, never, decideAliases},
	Ports:        {"ports", mergePorts, never, isProven, decidePorts},
	Senders:      {"senders", mergeUse, never, never, decideSenders},
	Observers:    {"observers", mergeFlags, never, never, decideObserver},
	Seats:        {"seats", mergeRole, mayClaim, never, decideSeats},
	Routers:      {"routers", mergeSample, always, never, decideRouters},
	Presumptions: {"presumptions", mergeFlags, never, never, decidePresumptions},
}

func never(*fact) bool  { return false }
func always(*fact) bool { return true }

func mergeFlags(known, sent *fact) { known.value |= sent.value }

// horizon is the facts of one subject in a period and the one on either side, sorted by key and then by period.
type horizon struct {
	period topology.Period
	book   *book
	lists  [3]factList
	facts  []dated
	// revised collects the facts that may have to be saved.
	revised []*fact
	// ports is for the use of one subject after another.
	ports listeners
	// outdated collects the facts whose answers have changed, with the windows that must hear of it.
	outdated map[*fact]windowSet
}

type dated struct {
	*fact
	period topology.Period
}

// gather sets the facts from the sorted lists of the three periods.
func (h *horizon) gather(lists [3]factList) {
	type part struct {
		facts  []fact
		period topology.Period
	}
	parts := make([]part, 0, 6)
	size := 0
	for i, list := range lists {
		for _, facts := range list {
			if len(facts) > 0 {
				parts = append(parts, part{facts, h.period + topology.Period(i) - 1})
				size += len(facts)
			}
		}
	}
	h.facts = slices.Grow(h.facts[:0], size)
	for range size {
		var next *part
		for i := range parts {
			if p := &parts[i]; len(p.facts) > 0 && (next == nil || p.facts[0].compare(&next.facts[0].key) < 0) {
				next = p
			}
		}
		h.facts = append(h.facts, dated{&next.facts[0], next.period})
		next.facts = next.facts[1:]
	}
}

// alike yields each run of facts that differ only in their period and their sender.
func alike(facts []dated) iter.Seq[[]dated] {
	return topology.Runs(facts, func(a, b dated) bool { return a.same(&b.key) })
}

// answer gives a fact its answer, if it is of the period being decided.
func (h *horizon) answer(f dated, answer uint32) {
	if f.period == h.period && f.answer != answer {
		h.revise(f.fact, answer, f.told(), f.windows)
	}
}

// revise changes an answer, for which only the affected windows need a notice.
func (h *horizon) revise(f *fact, answer uint32, told string, affected windowSet) {
	f.answer = answer
	if told != f.told() {
		h.book.textBytes -= f.textBytes()
		f.setText(f.detail(), told)
		h.book.textBytes += f.textBytes()
	}
	f.flags |= unsaved
	h.revised = append(topology.Roomy(h.revised), f)
	if f.flags&fresh == 0 && !affected.empty() {
		h.outdated[f] = affected
	}
}
