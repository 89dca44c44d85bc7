// Package decide answers the questions that need more than one window: who held an address, who called, and who logged
// it. It has no I/O, clock or goroutine.
//
// A window turns its rows into facts, each about one subject of one question, and sends them to the subject's Shard.
// That merges them with those of all other windows, answers each from the facts of its subject alone, and remembers the
// answer. When later facts change an answer, the windows that sent that fact get a notice, and consult again.
//
// Shards never ask each other. Where a decision needs several subjects, Consult carries the answers of one step into
// the facts of the next. No step's answers depend on a later step's, so notices die out.
package decide

import (
	"cmp"
	"iter"
	"math/bits"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// fact is one item of evidence about a subject, in one period. Each question says what its fields hold.
type fact struct {
	key
	value uint64
	// windows lists those that have sent the fact and need its answer.
	windows windowSet
	// answer is the one that they were given, and that still holds.
	answer uint32
	// text is nil in most facts. It is shared, so it never changes.
	text *text
}

// key tells the facts of a subject apart, which are sorted by it.
type key struct {
	a, b uint64
	// node and lane say where notices go: to the rows of this raw node, in this lane.
	node uint64
	tag  uint32
	lane uint16
	// flags is no part of the key, and only stands here to save room.
	flags flags
}

type flags uint8

const (
	// withdrawn is set in a fact that is sent by windows to which it no longer applies.
	withdrawn flags = 1 << iota
	// unsaved and fresh last for one update: the fact has changed, and it was not known before.
	unsaved
	fresh
)

// A fact with everyLane and wholeWindow is one whose senders are not known.
const (
	everyLane   = 1<<16 - 1
	wholeWindow = 0
)

// text is the evidence and the answer that do not fit in numbers.
type text struct{ detail, told string }

func (f *fact) detail() string {
	if f.text == nil {
		return ""
	}
	return f.text.detail
}

func (f *fact) told() string {
	if f.text == nil {
		return ""
	}
	return f.text.told
}

func (f *fact) setText(detail, told string) {
	f.text = nil
	if detail != "" || told != "" {
		f.text = &text{detail: detail, told: told}
	}
}

// blank facts say nothing, unless they take back what another said.
func (f *fact) blank() bool {
	return f.value == 0 && f.text == nil && f.windows.empty()
}

// same reports whether two facts are about the same thing, whoever sent them.
func (k *key) same(other *key) bool { return k.tag == other.tag && k.a == other.a && k.b == other.b }

func (k *key) compare(other *key) int {
	switch {
	case k.tag != other.tag:
		return cmp.Compare(k.tag, other.tag)
	case k.a != other.a:
		return cmp.Compare(k.a, other.a)
	case k.b != other.b:
		return cmp.Compare(k.b, other.b)
	case k.lane != other.lane:
		return cmp.Compare(k.lane, other.lane)
	}
	return cmp.Compare(k.node, other.node)
}

// windowSet holds windows of one period.
type windowSet [3]uint32

func only(w topology.Window) (s windowSet) {
	i := w % topology.WindowsPerPeriod
	s[i/32] = 1 << (i % 32)
	return s
}

func (s windowSet) empty() bool { return s == windowSet{} }

func (s windowSet) with(other windowSet) windowSet {
	return windowSet{s[0] | other[0], s[1] | other[1], s[2] | other[2]}
}

func (s windowSet) without(other windowSet) windowSet {
	return windowSet{s[0] &^ other[0], s[1] &^ other[1], s[2] &^ other[2]}
}

// in yields the windows in order, as those of a period.
func (s windowSet) in(p topology.Period) iter.Seq[topology.Window] {
	return func(yield func(topology.Window) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(p.Range().From + topology.Window(32*i+bits.TrailingZeros32(word))) {
					return
				}
			}
		}
	}
}

func bit(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}
