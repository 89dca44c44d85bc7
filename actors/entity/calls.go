package entity

import (
	"context"
	"fmt"

	"github.com/svcmap/svcmap/internal/calls"
	"github.com/svcmap/svcmap/internal/topology"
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

// eachCalls visits the selected side of each sheet of a layer, in the order of windows.
func (e *entity) eachCalls(ctx context.Context, layer uint32, m *messages.Selection, visit func(topology.Window, *messages.Calls) error) error {
	s, err := e.sheetsOf(layer)
	if err != nil {
		return err
	}
	return e.each(ctx, s, spanOf(m), func(at *sheet, _ bool) error {
		block, err := callsOf(at, sideOf(m))
		if err != nil {
			return err
		}
		return visit(at.window, block)
	})
}

// callsOf decodes one side of a sheet. The names share the sheet's bytes, which never change.
func callsOf(at *sheet, side topology.Side) (*messages.Calls, error) {
	sides, block := &messages.CallSheet{}, &messages.Calls{}
	if err := sides.UnmarshalVTUnsafe(at.encoded); err != nil {
		return nil, err
	}
	return block, block.UnmarshalVTUnsafe([2][]byte{topology.Out: sides.Out, topology.In: sides.In}[side])
}

func (s *sheets) decodeKeys(from *sheet, side topology.Side) error {
	block, err := callsOf(from, side)
	if err != nil {
		return err
	}
	keys := &s.keys[side]
	known, decoded := len(keys.Values), &cells{links: make([]uint32, len(block.List))}
	for i, call := range block.List {
		decoded.links[i] = keys.ID(calls.KeyOf(call))
	}
	s.keep(from, side, decoded, len(keys.Values)-known)
	return nil
}

func (e *entity) callKeys(ctx context.Context, m *messages.GetCalls) (*messages.Calls, error) {
	s, err := e.sheetsOf(m.Layer)
	if err != nil {
		return nil, err
	}
	keys, found := &s.keys[sideOf(m.Selection)], calls.Table{}
	var seen []bool
	err = e.eachSheet(ctx, s, m.Selection, func(_ topology.Window, sheet *cells) {
		seen = append(seen, make([]bool, len(keys.Values)-len(seen))...)
		for _, n := range sheet.links {
			if !seen[n] {
				seen[n] = true
				found.At(keys.Values[n])
			}
		}
	})
	return found.Block(), err
}

func (e *entity) sumCalls(ctx context.Context, m *messages.GetCalls) (*messages.Calls, error) {
	if m.KeysOnly {
		return e.callKeys(ctx, m)
	}
	total := calls.Table{}
	err := e.eachCalls(ctx, m.Layer, m.Selection, func(_ topology.Window, block *messages.Calls) error { return total.AddBlock(block, m.Brief) })
	return total.Block(), err
}

func (e *entity) callSeries(ctx context.Context, m *messages.GetCallSeries) (*messages.CallSeries, error) {
	series, total := &messages.CallSeries{}, calls.Table{}
	var current topology.Window
	finish := func() {
		if len(total) > 0 {
			series.Windows, series.Calls = append(series.Windows, uint32(current)), append(series.Calls, total.Block())
			clear(total)
		}
	}
	err := e.eachCalls(ctx, m.Layer, m.Selection, func(w topology.Window, block *messages.Calls) error {
		if w != current {
			finish()
			current = w
		}
		return total.AddBlock(block, true)
	})
	finish()
	return series, err
}
