package traces

import (
	"errors"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Totals is what some spans show of one window.
type Totals struct {
	Calls           calls.Table
	Spans, Unpaired uint64
	// Uncertain counts the spans that were left out, because they may have been counted before.
	Uncertain uint64
}

// Change is how a merge alters a window.
type Change struct{ added, retracted Totals }

// Changes holds those of each window.
type Changes map[topology.Window]*Change

func (c Changes) at(w topology.Window) *Change {
	if c[w] == nil {
		c[w] = &Change{added: Totals{Calls: calls.Table{}}, retracted: Totals{Calls: calls.Table{}}}
	}
	return c[w]
}

// Apply makes the change. Additions come first, since they repeat most of what is retracted.
func (t *Totals) Apply(c *Change) {
	for key, stats := range c.added.Calls {
		t.Calls.At(key).Merge(stats)
	}
	t.Calls.Retract(c.retracted.Calls)
	t.Uncertain += c.added.Uncertain
	t.Spans += c.added.Spans
	t.Unpaired += c.added.Unpaired
	t.Spans -= min(t.Spans, c.retracted.Spans)
	t.Unpaired -= min(t.Unpaired, c.retracted.Unpaired)
}

// Encode returns the stored form, which shares its memory.
func (t *Totals) Encode() *messages.SpanTotals {
	return &messages.SpanTotals{Calls: t.Calls.Block(), Spans: t.Spans, Unpaired: t.Unpaired, Uncertain: t.Uncertain}
}

// DecodeTotals undoes Encode. Nil gives empty ones.
func DecodeTotals(stored *messages.SpanTotals) (Totals, error) {
	t := Totals{Calls: calls.Table{}, Spans: stored.GetSpans(), Unpaired: stored.GetUnpaired(), Uncertain: stored.GetUncertain()}
	return t, t.Calls.AddBlock(stored.GetCalls(), false)
}

// Encode returns the stored form, which shares its memory.
func (c *Change) Encode() *messages.SpanChange {
	return &messages.SpanChange{Added: c.added.Encode(), Retracted: c.retracted.Encode()}
}

// DecodeChange undoes Encode.
func DecodeChange(stored *messages.SpanChange) (*Change, error) {
	added, errAdded := DecodeTotals(stored.Added)
	retracted, errRetracted := DecodeTotals(stored.Retracted)
	return &Change{added: added, retracted: retracted}, errors.Join(errAdded, errRetracted)
}
