package entity

import (
	"context"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Select builds a selection that is read window by window, and cached so. The span must be short.
func Select(span topology.Span, side topology.Side, view topology.View) *messages.Selection {
	return &messages.Selection{
		From: uint32(span.From), To: uint32(span.To), Side: uint32(side), View: uint32(view), StoredFrom: uint32(span.From), StoredTo: uint32(span.To),
	}
}

func sideOf(m *messages.Selection) topology.Side { return topology.Side(m.GetSide() & 1) }

func storedOf(m *messages.Selection) topology.Span {
	return topology.Span{From: topology.Window(m.GetStoredFrom()), To: topology.Window(m.GetStoredTo())}
}

// eachSheet visits the selected side of each sheet, in the order of time.
func (e *entity) eachSheet(ctx context.Context, s *sheets, m *messages.Selection, visit func(topology.Window, *cells)) error {
	return e.eachDecoded(ctx, s, m, func(at *sheet) error {
		visit(at.window, at.sides[sideOf(m)])
		return nil
	})
}

func (e *entity) eachDecoded(ctx context.Context, s *sheets, m *messages.Selection, visit func(*sheet) error) error {
	decoded := func(at *sheet) error {
		if err := s.decode(at, sideOf(m)); err != nil {
			return err
		}
		return visit(at)
	}
	if len(m.GetCuts()) > 0 {
		return e.eachStep(ctx, s, m, decoded)
	}
	span := topology.Span{From: topology.Window(m.GetFrom()), To: topology.Window(m.GetTo())}
	if m.GetRolledTo() > m.GetFrom() {
		sum, err := e.rolled(ctx, s, m)
		if err == nil {
			err = decoded(sum)
		}
		span.From = topology.Window(m.RolledTo)
		if err != nil {
			return err
		}
	}
	if err := e.load(ctx, s, span, storedOf(m)); err != nil {
		return err
	}
	list := s.within(span)
	for i := range list {
		if err := decoded(&list[i]); err != nil {
			return err
		}
	}
	return nil
}
