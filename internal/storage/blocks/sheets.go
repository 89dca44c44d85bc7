package blocks

import (
	"context"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
)

// UncompactedSheet reads an entry of layout.Sheets.
func UncompactedSheet(entry sinks.Entry) (node string, sheet rollup.Sheet) {
	node, sheet.Window, sheet.Origin = layout.SheetOf(entry.Key)
	if string(entry.Value) != layout.Retracted {
		sheet.Encoded = entry.Value
	}
	return node, sheet
}

// Uncompacted returns, in order, a node's sheets that are not yet in blocks. An empty one takes back what a block holds.
func (s *Store) Uncompacted(ctx context.Context, layer calls.Layer, node string, span topology.Range) (sheets []rollup.Sheet, err error) {
	first := layout.Sheet(layer, node, span.From, "")
	keys := sinks.Range{From: first.Key, To: layout.Sheet(layer, node, span.To, "").Key}
	err = first.Scan(ctx, s.hot, keys, func(entry sinks.Entry) error {
		_, sheet := UncompactedSheet(entry)
		sheets = append(sheets, sheet)
		return nil
	})
	return sheets, err
}

// Windows returns, in order, all of a node's five-minute sheets in a span. It looks for blocks only within compacted.
func (s *Store) Windows(ctx context.Context, layer calls.Layer, node string, span, compacted topology.Range) ([]rollup.Sheet, error) {
	// The uncompacted ones come first, so that one which is compacted meanwhile is found in its block.
	uncompacted, err := s.Uncompacted(ctx, layer, node, span)
	if err != nil {
		return nil, err
	}
	var units []rollup.Unit
	for unit := range rollup.Windows.Units(span.Within(compacted)) {
		units = append(units, unit)
	}
	stored, err := s.Fetch(ctx, layer, node, units)
	if err != nil {
		return nil, err
	}
	var sheets []rollup.Sheet
	for _, unit := range units {
		some, err := rollup.SheetsIn(layer, stored[unit], span)
		if err != nil {
			return nil, err
		}
		sheets = append(sheets, some...)
	}
	if len(sheets) == 0 {
		return uncompacted, nil
	}
	return rollup.Overlay(sheets, uncompacted), nil
}
