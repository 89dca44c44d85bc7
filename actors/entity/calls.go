package entity

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// sheetsOf returns the cache of a layer. Most entities need only the network's.
func (e *entity) sheetsOf(layer uint32) (*sheets, error) {
	switch {
	case calls.Layer(layer) == calls.Network:
		return &e.sheets, nil
	case layer >= calls.Layers:
		return nil, fmt.Errorf("unknown layer %d", layer)
	case e.calls[layer] == nil:
		e.calls[layer] = &sheets{layer: calls.Layer(layer)}
	}
	return e.calls[layer], nil
}

// callSums adds up one side of a call layer's sheets, key by key.
type callSums struct {
	keys *topology.Interner[calls.Key]
	side topology.Side
	// brief leaves out latency, endpoints and examples.
	brief bool
	// onlyLatency leaves out the other details.
	onlyLatency bool
	// slots is empty for whole windows.
	slots calls.Slots

	byKey []*calls.Stats
}

func (s *sheets) newCallSums(m *messages.Selection, brief bool) *callSums {
	return &callSums{keys: &s.keys[sideOf(m)], side: sideOf(m), brief: brief, slots: slotsOf(m)}
}

func (s *callSums) at(n uint32) *calls.Stats {
	if int(n) >= len(s.byKey) {
		s.byKey = append(s.byKey, make([]*calls.Stats, len(s.keys.Values)-len(s.byKey))...)
	}
	if s.byKey[n] == nil {
		s.byKey[n] = &calls.Stats{}
	}
	return s.byKey[n]
}

func (s *callSums) add(at *sheet) error {
	if cuts(s.slots, at.window) {
		return s.addNarrowed(at)
	}
	sheet := at.sides[s.side]
	counts := sheet.counts
	for _, n := range sheet.links {
		counts = s.at(n).AddCounts(counts)
	}
	if s.brief || !sheet.detailed {
		return nil
	}
	return s.addDetails(at)
}

// addDetails decodes the sheet again, since its histograms would take several times its size in the cache.
func (s *callSums) addDetails(at *sheet) error {
	block, err := calls.SideOf(at.encoded, s.side)
	calls.DropPulses(block)
	for i, call := range block.GetList() {
		s.at(at.sides[s.side].links[i]).AddDetails(call)
	}
	return err
}

// addNarrowed adds the part of a sheet that lies in the slots. Nothing of that is cached, since they move with the clock.
func (s *callSums) addNarrowed(at *sheet) error {
	block, err := calls.SideOf(at.encoded, s.side)
	if err != nil {
		return err
	}
	if s.brief {
		calls.DropDetails(block)
	}
	block, err = calls.Narrow(block, s.slots)
	calls.DropPulses(block)
	for _, call := range block.List {
		s.at(s.keys.ID(calls.KeyOf(call))).AddCall(call, s.brief)
	}
	return err
}

func (s *callSums) take() (*messages.Calls, bool) {
	block := &messages.Calls{}
	for n, stats := range s.byKey {
		if stats == nil {
			continue
		}
		if s.onlyLatency {
			stats.Endpoints = nil
			stats.Examples = nil
			stats.FailedExamples = nil
		}
		block.List = append(block.List, calls.Encode(s.keys.Values[n], stats))
	}
	clear(s.byKey)
	return block, len(block.List) > 0
}

// decodeKeys numbers the calls of a sheet. Their counts take more room than all else, and a diagnosis needs none.
func (s *sheets) decodeKeys(from *sheet, side topology.Side, counted bool) error {
	keys := &s.keys[side]
	known := len(keys.Values)
	spare, _ := spareCells.Get().(*cells)
	defer spareCells.Put(spare)
	*spare = cells{links: spare.links[:0], counts: spare.counts[:0]}
	err := calls.EachCall(from.encoded, side, func(call *messages.Call) {
		spare.links = append(spare.links, keys.ID(calls.KeyOf(call)))
		if counted {
			spare.counts = calls.AppendCounts(spare.counts, call)
		}
		details := len(call.Bins) + len(call.Endpoints) + len(call.Examples) + len(call.FailedExamples)
		spare.detailed = spare.detailed || details > 0 || call.First > 0
	})
	if err != nil {
		return err
	}
	for n := known; n < len(keys.Values); n++ {
		keys.Values[n] = keys.Values[n].Clone() // or it would keep the sheet from being freed
	}
	decoded := &cells{links: slices.Clone(spare.links), counts: slices.Clone(spare.counts), detailed: spare.detailed, uncounted: !counted}
	s.keep(from, side, decoded, len(keys.Values)-known)
	return nil
}

// spareCells holds the columns of a sheet until their length is known.
var spareCells = sync.Pool{New: func() any { return &cells{} }}

func (e *entity) sumCalls(ctx context.Context, m *messages.GetCalls) (*messages.Calls, error) {
	s, err := e.sheetsOf(m.Layer)
	if err != nil {
		return nil, err
	}
	if !m.Brief || sideOf(m.Selection) == topology.In {
		s.needWhole(m.Selection)
	}
	block, read, err := sumRange(ctx, e, s, m.Selection, s.newCallSums(m.Selection, m.Brief))
	block.ReadBytes = read
	return block, err
}

func (e *entity) callSeries(ctx context.Context, m *messages.GetCallSeries) (*messages.CallSeries, error) {
	s, err := e.sheetsOf(m.Layer)
	if err != nil {
		return nil, err
	}
	s.needWhole(m.Selection)
	steps := s.newCallSums(m.Selection, !m.Latency)
	steps.onlyLatency = true
	sums, err := sumSeries(ctx, e, s, m.Selection, steps)
	return &messages.CallSeries{Windows: sums.windows, Calls: sums.blocks, ReadBytes: sums.read}, err
}
