package entity

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// sheets caches an entity's stored sheets of one span.
type sheets struct {
	layer calls.Layer
	// list is sorted by window and origin.
	list   []sheet
	loaded topology.Range
	rolled []*rolledSum
	// links numbers the links of each side once, so that a query sums windows without hashing.
	links [2]topology.LinkIndex
	// keys does so in a call layer.
	keys   [2]topology.Interner[calls.Key]
	weight int
	// wantedWhole is set once a question has needed more than lean sheets have.
	wantedWhole bool
}

type sheet struct {
	window  topology.Window
	origin  string
	encoded []byte
	// fullBytes is the stored size of a sheet that has been made calls.Lean, and otherwise zero.
	fullBytes uint64
	// sides holds each side once a query has needed it.
	sides [2]*cells
}

// cells is one side of a sheet: numbered links, and their counts as in messages.Links or calls.AppendCounts.
type cells struct {
	links  []uint32
	counts []uint64
	// answered and spreads are as in messages.Links.
	answered []uint32
	spreads  [][]byte
	// detailed is set in a call layer if the sheet holds more than counts.
	detailed bool
	// uncounted is set if the counts have not been decoded.
	uncounted bool
}

const linkWeight = 256

func (s *sheet) weight() int {
	weight := 80 + len(s.encoded)
	for _, side := range s.sides {
		if side != nil {
			weight += 112 + 4*(cap(side.links)+cap(side.answered)) + 24*cap(side.spreads) + 8*cap(side.counts)
		}
	}
	return weight
}

func (s *sheets) find(w topology.Window, origin string) (int, bool) {
	low := 0
	high := len(s.list)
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

// put adds a sheet, and returns the one that was in its place, if any.
func (s *sheets) put(next sheet) (before sheet) {
	if i, found := s.find(next.window, next.origin); found {
		before = s.list[i]
		s.weight -= before.weight()
		s.list[i] = next
	} else {
		s.list = slices.Insert(s.list, i, next)
	}
	s.weight += next.weight()
	return before
}

// restart drops the cached sheets, so that another span can be loaded.
func (s *sheets) restart(at topology.Window) {
	for i := range s.list {
		s.weight -= s.list[i].weight()
	}
	s.list = nil
	s.loaded = topology.Range{From: at, To: at}
}

// dropBefore keeps the sheets from a window on, unless that would leave none.
func (s *sheets) dropBefore(w topology.Window) {
	if !s.loaded.Contains(w) {
		return
	}
	kept, _ := s.find(w, "")
	for i := range s.list[:kept] {
		s.weight -= s.list[i].weight()
	}
	s.list = slices.Delete(s.list, 0, kept)
	s.loaded.From = w
}

// makeLean keeps of a call layer's sheet only what the watches read.
func (s *sheets) makeLean(at *sheet) {
	if at.fullBytes > 0 {
		return
	}
	if lean, err := calls.Lean(at.encoded); err == nil { // a question will meet the damage
		s.weight -= at.weight()
		at.fullBytes = storedBytes(at.encoded)
		at.encoded = lean
		at.sides[topology.In] = nil
		s.weight += at.weight()
	}
}

// needWhole has the sheets loaded again if a lean one is among those that a selection reads.
func (s *sheets) needWhole(m *messages.Selection) {
	s.wantedWhole = true
	span := topology.Range{From: topology.Window(m.GetFrom()), To: topology.Window(m.GetTo())}
	if slices.ContainsFunc(s.within(span), func(at sheet) bool { return at.fullBytes > 0 }) {
		s.restart(span.From)
	}
}

// within returns the cached sheets of a span.
func (s *sheets) within(span topology.Range) []sheet {
	from, _ := s.find(span.From, "")
	to, _ := s.find(span.To, "")
	return s.list[from:max(from, to)]
}

// load caches the sheets of a span. No block lies outside stored.
func (e *entity) load(ctx context.Context, s *sheets, span, stored topology.Range) error {
	if span.Empty() || s.loaded.Covers(span) {
		return nil
	}
	if span.To < s.loaded.From || span.From > s.loaded.To || s.loaded.Empty() {
		s.restart(span.From)
	}
	// A period is not compacted before it is over.
	stored.To = min(stored.To, topology.WindowAt(e.env.Now().Unix()).Period().Range().From)
	if e.env.OneRun {
		stored = topology.Range{}
	}
	for _, missing := range [2]topology.Range{{From: span.From, To: s.loaded.From}, {From: s.loaded.To, To: span.To}} {
		if missing.Empty() {
			continue
		}
		found, err := e.env.Blocks.Windows(ctx, s.layer, e.node, missing, stored)
		if err != nil {
			s.restart(span.From) // a sheet outside the loaded span would miss its updates
			return err
		}
		for _, at := range found {
			s.put(sheet{window: at.Window, origin: at.Origin, encoded: at.Encoded})
		}
	}
	s.loaded = s.loaded.Union(span)
	return nil
}

// spareBlocks holds the columns that decoding needs only for a moment.
var spareBlocks = sync.Pool{New: func() any { return &messages.Links{} }}

func (s *sheets) decode(from *sheet, side topology.Side) error {
	if from.sides[side] != nil && !from.sides[side].uncounted {
		return nil
	}
	if s.layer != calls.Network {
		return s.decodeKeys(from, side, true)
	}
	block, _ := spareBlocks.Get().(*messages.Links)
	defer spareBlocks.Put(block)
	block.Selves = block.Selves[:0]
	block.Peers = block.Peers[:0]
	block.Traits = block.Traits[:0]
	block.Details = nil
	block.Counts = nil
	block.Answered = nil
	block.Spreads = nil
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
	block.Counts = topology.Refit(block.Counts, 2*len(block.Peers), topology.Counters)
	decoded := &cells{
		links: make([]uint32, 0, len(block.Peers)), counts: block.Counts, answered: block.Answered, spreads: block.Spreads,
	}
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
