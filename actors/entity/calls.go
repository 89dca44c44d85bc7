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
		sides, block := &messages.CallSheet{}, &messages.Calls{}
		if err := sides.UnmarshalVTUnsafe(at.encoded); err != nil {
			return err
		}
		if err := block.UnmarshalVTUnsafe([2][]byte{sides.Out, sides.In}[sideOf(m)]); err != nil {
			return err
		}
		return visit(at.window, block)
	})
}

func (e *entity) sumCalls(ctx context.Context, m *messages.GetCalls) (*messages.Calls, error) {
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
