package entity

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/svcmap/svcmap/internal/calls"
	"github.com/svcmap/svcmap/internal/layout"
	"github.com/svcmap/svcmap/internal/topology"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// sheets caches an entity's stored sheets: all of those in one span, and any that may not be durable yet.
type sheets struct {
	layer calls.Layer
	// round is the last one that changed them.
	round uint64
	// list is sorted by window and origin.
	list   []sheet
	loaded topology.Span
	// links numbers the links of each side once, so that a query sums windows without hashing.
	links [2]topology.LinkIndex
	// keys does so in a call layer.
	keys   [2]topology.Interner[calls.Key]
	weight int
}

type sheet struct {
	window topology.Window
	origin string
	// round is zero for a sheet that came from the store.
	round   uint64
	encoded []byte
	// sides holds each side once a query has needed it.
	sides [2]*cells
}

// cells is one side of a sheet: numbered links, and their counts as in messages.Links or calls.AppendCounts.
type cells struct {
	links  []uint32
	counts []uint64
	// detailed is set in a call layer if the sheet holds more than counts.
	detailed bool
}

const linkWeight = 256

func (s *sheet) weight() int {
	weight := 80 + len(s.encoded)
	for _, side := range s.sides {
		if side != nil {
			weight += 48 + 4*cap(side.links) + 8*cap(side.counts)
		}
	}
	return weight
}

func (s *sheets) find(w topology.Window, origin string) (int, bool) {
	low, high := 0, len(s.list)
	for low < high {
		middle := (low + high) / 2
		if at := &s.list[middle]; cmp.Or(cmp.Compare(at.window, w), cmp.Compare(at.origin, origin)) < 0 {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, low < len(s.list) && s.list[low].window == w && s.list[low].origin == origin
}

// put adds a sheet. One from the store never replaces one in memory, which is at least as new.
func (s *sheets) put(next sheet) {
	i, found := s.find(next.window, next.origin)
	switch {
	case !found:
		s.list = slices.Insert(s.list, i, next)
	case next.round == 0:
		return
	default:
		s.weight -= s.list[i].weight()
		s.list[i] = next
	}
	s.weight += next.weight()
}

// forgetUnasked drops the durable sheets that no query has asked for.
func (s *sheets) forgetUnasked(settled uint64) {
	s.list = slices.DeleteFunc(s.list, func(old sheet) bool {
		forget := old.round <= settled && !s.loaded.Contains(old.window)
		if forget {
			s.weight -= old.weight()
		}
		return forget
	})
}

// within returns the sheets of a span, with one side decoded.
func (e *entity) within(ctx context.Context, span topology.Span, side topology.Side) ([]sheet, error) {
	if span.From >= span.To {
		return nil, nil
	}
	if err := e.load(ctx, &e.sheets, span); err != nil {
		return nil, err
	}
	from, _ := e.sheets.find(span.From, "")
	to, _ := e.sheets.find(span.To, "")
	list := e.sheets.list[from:to]
	for i := range list {
		if list[i].sides[side] == nil {
			if err := e.sheets.decode(&list[i], side); err != nil {
				return nil, err
			}
		}
	}
	return list, nil
}

func (e *entity) load(ctx context.Context, s *sheets, span topology.Span) error {
	if span.To < s.loaded.From || span.From > s.loaded.To || s.loaded.From == s.loaded.To {
		s.loaded = topology.Span{From: span.From, To: span.From}
		s.forgetUnasked(e.env.Progress.Settled())
	}
	for _, missing := range [2]topology.Span{{From: span.From, To: s.loaded.From}, {From: s.loaded.To, To: span.To}} {
		if missing.From >= missing.To {
			continue
		}
		err := e.scan(ctx, s.layer, missing, func(stored sheet) error {
			s.put(stored)
			return nil
		})
		if err != nil {
			return err
		}
	}
	s.loaded = topology.Span{From: min(span.From, s.loaded.From), To: max(span.To, s.loaded.To)}
	return nil
}

func (e *entity) scan(ctx context.Context, layer calls.Layer, span topology.Span, visit func(sheet) error) error {
	first := layout.Sheet(layer, e.node, span.From, "")
	keys := sinks.Range{From: first.Key, To: layout.Sheet(layer, e.node, span.To, "").Key}
	return first.Scan(ctx, e.env.Store, keys, func(entry sinks.Entry) error {
		w, origin := layout.SheetOf(e.node, entry.Key)
		return visit(sheet{window: w, origin: origin, encoded: entry.Value})
	})
}

// each visits the sheets of a span in order. Those of a long span are not cached, and the visitor is told so.
func (e *entity) each(ctx context.Context, s *sheets, span topology.Span, visit func(at *sheet, cached bool) error) error {
	if span.From >= span.To {
		return nil
	}
	cached := span.To <= span.From+CachedWindows
	if cached {
		if err := e.load(ctx, s, span); err != nil {
			return err
		}
	}
	next, _ := s.find(span.From, "")
	passUpTo := func(end int) (err error) {
		for ; next < end && err == nil; next++ {
			err = visit(&s.list[next], cached)
		}
		return err
	}
	if !cached {
		// The sheets in memory are at least as new as the stored ones.
		err := e.scan(ctx, s.layer, span, func(stored sheet) error {
			place, inMemory := s.find(stored.window, stored.origin)
			if err := passUpTo(place); err != nil || inMemory {
				return err
			}
			return visit(&stored, false)
		})
		if err != nil {
			return err
		}
	}
	end, _ := s.find(span.To, "")
	return passUpTo(end)
}

// spareBlocks holds the columns that decoding needs only for a moment.
var spareBlocks = sync.Pool{New: func() any { return &messages.Links{} }}

// spareCells holds those of sheets that were streamed.
var spareCells = sync.Pool{New: func() any { return &cells{} }}

func (s *sheets) decode(from *sheet, side topology.Side) error {
	if s.layer != calls.Network {
		return s.decodeKeys(from, side)
	}
	block, _ := spareBlocks.Get().(*messages.Links)
	defer spareBlocks.Put(block)
	decoded, _ := spareCells.Get().(*cells)
	block.Selves, block.Peers, block.Traits, block.Details = block.Selves[:0], block.Peers[:0], block.Traits[:0], nil
	block.Counts = decoded.counts[:0]
	// The names share the sheet's bytes, which never change.
	unmarshal := (&messages.SheetOut{Links: block}).UnmarshalVTUnsafe
	if side == topology.In {
		unmarshal = (&messages.SheetIn{Links: block}).UnmarshalVTUnsafe
	}
	if err := unmarshal(from.encoded); err != nil {
		return err
	}
	index := &s.links[side]
	known := len(index.Links)
	decoded.links, decoded.counts = slices.Grow(decoded.links[:0], len(block.Peers)), block.Counts
	for flow := range topology.Flows(block, side) {
		decoded.links = append(decoded.links, index.Number(&flow.Link))
	}
	s.keep(from, side, decoded, len(index.Links)-known)
	return nil
}

func (s *sheets) keep(at *sheet, side topology.Side, decoded *cells, newLinks int) {
	s.weight -= at.weight()
	at.sides[side] = decoded
	s.weight += at.weight() + linkWeight*newLinks
}
