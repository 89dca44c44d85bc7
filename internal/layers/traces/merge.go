package traces

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/svcmap/svcmap/internal/base/hugepage"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// BlockSpans is about how many spans are read back to find one late span's trace. Each block repeats the shapes of its
// spans, which in a smaller one take more room than the spans do.
const BlockSpans = 8192

var spareSpans = sync.Pool{New: func() any { return new([]Span) }}

// Merge adds new spans to those that are stored. Its work follows the new spans and the traces that they belong to:
// what those traces showed before is retracted, and what they show now is added.
type Merge struct {
	// OnlyEdges leaves out the requests that each service served, which no map shows.
	OnlyEdges bool

	set Set
	// arrived holds the sorted keys of the new spans, which come first in the set. The recalled ones follow.
	arrived []uint64
	hashes  []uint32
	// doubtful holds the new spans that Screen could not judge.
	doubtful []Span
}

// Run is the spans of one bucket that a merge found to be new.
type Run struct {
	// Blocks holds the spans by the number of their block. A trace is never cut.
	Blocks map[uint32][]byte
	// Keys says which block holds each trace.
	Keys Keys

	open   []Span
	number uint32
}

// Merged is the outcome of a merge.
type Merged struct {
	Runs    map[Bucket]*Run
	Changes Changes
	// NextBlock is the first number that no block has.
	NextBlock uint32
}

// NewMerge takes the new spans as blocks.
func NewMerge(blocks [][]byte) (*Merge, error) {
	m := &Merge{}
	spans := 0
	for _, block := range blocks {
		spans += SpansIn(block)
	}
	spare, _ := spareSpans.Get().(*[]Span)
	m.set.Spans = (*spare)[:0]
	if cap(*spare) < spans+spans/4 { // with room for those that are recalled
		m.set.Spans = hugepage.Make[Span](spans + spans/2)[:0]
	}
	for _, block := range blocks {
		if err := m.set.Decode(block, nil); err != nil {
			return nil, err
		}
	}
	m.sortArrived()
	return m, nil
}

func (m *Merge) sortArrived() {
	m.arrived = m.set.sortedKeys(0)
	m.hashes = m.hashes[:0]
	for _, key := range m.arrived {
		if len(m.hashes) == 0 || m.hashes[len(m.hashes)-1] != hashOf(key) {
			m.hashes = append(m.hashes, hashOf(key))
		}
	}
}

// Buckets lists those whose stored spans may bear on the new ones.
func (m *Merge) Buckets() []Bucket {
	buckets := map[Bucket]bool{}
	previous := ^Bucket(0)
	for i := range m.arrived {
		if bucket := BucketAt(m.set.Spans[i].Start); bucket != previous {
			for b, last := bucket.Around(); b <= last; b++ {
				buckets[b] = true
			}
			previous = bucket
		}
	}
	return slices.Sorted(maps.Keys(buckets))
}

// Find notes the blocks that may hold a trace of the new spans.
func (m *Merge) Find(keys Keys, blocks map[uint32]bool) { keys.find(m.hashes, blocks) }

// Recall takes, from a stored block, the spans of the new spans' traces.
func (m *Merge) Recall(block []byte) error {
	return m.set.Decode(block, func(trace TraceID) bool {
		_, wanted := slices.BinarySearch(m.hashes, hashOf(trace.Hash()))
		return wanted
	})
}

// Finish pairs the spans, and ends the merge. New blocks are numbered from nextBlock.
func (m *Merge) Finish(nextBlock uint32) *Merged {
	set := &m.set
	w := &runWriter{set: set, Merged: Merged{Runs: map[Bucket]*Run{}, Changes: Changes{}, NextBlock: nextBlock}}
	added := m.newTally(w.Changes, false)
	retracted := m.newTally(w.Changes, true)
	var p pairer
	var before, after []Span
	for arrived, recalled := m.arrived, set.sortedKeys(len(m.arrived)); len(arrived) > 0; {
		hash := hashOf(arrived[0])
		before, recalled = set.gather(before[:0], recalled, hash)
		before = set.distinct(before)
		after, arrived = set.gather(append(after[:0], before...), arrived, hash)
		if after = set.distinct(after); !w.keepNew(before, after) {
			continue
		}
		retracted.count(&p, before)
		added.count(&p, after)
	}
	added.finish()
	retracted.finish()
	m.countDoubtful(w.Changes)
	for _, run := range w.Runs {
		w.seal(run)
	}
	spareSpans.Put(new(set.Spans))
	set.Spans = nil
	return new(w.Merged)
}

type runWriter struct {
	Merged
	set     *Set
	encoder Encoder
	// run is that of bucket, which the last span was in.
	run    *Run
	bucket Bucket
}

// keepNew stores the spans that were not there before, or not like this, and reports whether there are any.
func (w *runWriter) keepNew(before, after []Span) (found bool) {
	for i := range after {
		span := &after[i]
		for len(before) > 0 && !w.set.same(&before[0], span) && cmp.Or(w.set.order(&before[0], span), cmp.Compare(before[0].Start, span.Start)) < 0 {
			before = before[1:]
		}
		switch {
		case len(before) == 0 || !w.set.same(&before[0], span):
			w.keep(span)
		case before[0] == *span:
			continue
		default:
			amended := *span
			shape := *w.set.Shapes.At(span.Shape)
			shape.Flags |= Amends
			amended.Shape = w.set.Shapes.Add(shape)
			w.keep(&amended)
		}
		found = true
	}
	return found
}

func (w *runWriter) keep(span *Span) {
	if bucket := BucketAt(span.Start); w.run == nil || bucket != w.bucket {
		if w.Runs[bucket] == nil {
			w.Runs[bucket] = &Run{Blocks: map[uint32][]byte{}}
		}
		w.run = w.Runs[bucket]
		w.bucket = bucket
	}
	run := w.run
	if len(run.open) == 0 || run.open[len(run.open)-1].Trace != span.Trace {
		if len(run.open) >= BlockSpans {
			w.seal(run)
		}
		if len(run.open) == 0 {
			run.number = w.NextBlock
			w.NextBlock++
		}
		run.Keys = append(topology.Roomy(run.Keys), keyOf(span.Trace, int(run.number)))
	}
	run.open = append(topology.Roomy(run.open), *span)
}

func (w *runWriter) seal(run *Run) {
	run.Blocks[run.number] = w.encoder.Encode(&w.set.Shapes, run.open)
	run.open = run.open[:0]
}
