package entity

import (
	"cmp"
	"context"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Select builds a selection that is read window by window, and cached so. The span must be short.
func Select(span topology.Range, side topology.Side, view topology.View) *messages.Selection {
	return &messages.Selection{
		From: uint32(span.From), To: uint32(span.To), Side: uint32(side), View: uint32(view), StoredFrom: uint32(span.From), StoredTo: uint32(span.To),
	}
}

func sideOf(m *messages.Selection) topology.Side { return topology.Side(m.GetSide() & 1) }

// slotsOf is empty for whole windows.
func slotsOf(m *messages.Selection) calls.Slots {
	return calls.Slots{From: calls.Slot(m.GetFromSlot()), To: calls.Slot(m.GetToSlot())}
}

// cuts reports whether some slots leave out a part of one of their windows.
func cuts(slots calls.Slots, w topology.Window) bool {
	return slots.Len() > 0 && !slots.Whole().Contains(w)
}

func storedOf(m *messages.Selection) topology.Range {
	return topology.Range{From: topology.Window(m.GetStoredFrom()), To: topology.Window(m.GetStoredTo())}
}

// eachSheet visits the selected side of each sheet, in the order of time.
func (e *entity) eachSheet(ctx context.Context, s *sheets, m *messages.Selection, visit func(topology.Window, *cells)) error {
	_, err := e.eachDecoded(ctx, s, m, func(at *sheet) error {
		visit(at.window, at.sides[sideOf(m)])
		return nil
	})
	return err
}

func (e *entity) eachDecoded(
	ctx context.Context, s *sheets, m *messages.Selection, visit func(*sheet) error,
) (read uint64, err error) {
	return e.eachStored(ctx, s, m, func(at *sheet) error {
		if err := s.decode(at, sideOf(m)); err != nil {
			return err
		}
		return visit(at)
	})
}

// eachStored also returns the stored bytes behind the sheets. Those that are cached count too, so that whether a query
// is refused does not depend on the queries before it.
func (e *entity) eachStored(
	ctx context.Context, s *sheets, m *messages.Selection, visit func(*sheet) error,
) (read uint64, err error) {
	if len(m.GetCuts()) > 0 {
		return e.eachStep(ctx, s, m, visit)
	}
	span := topology.Range{From: topology.Window(m.GetFrom()), To: topology.Window(m.GetTo())}
	if m.GetRolledTo() > m.GetFrom() {
		if read, err = e.eachRolled(ctx, s, m, visit); err != nil {
			return 0, err
		}
		span.From = topology.Window(m.RolledTo)
	}
	if err := e.load(ctx, s, span, storedOf(m)); err != nil {
		return 0, err
	}
	list := s.within(span)
	for i := range list {
		if err := visit(&list[i]); err != nil {
			return 0, err
		}
		read += cmp.Or(list[i].fullBytes, storedBytes(list[i].encoded))
	}
	return read, nil
}

// storedBytes is what reading a sheet or a block counts as: its size, and about that of its key.
func storedBytes(value []byte) uint64 {
	const key = 64
	if len(value) == 0 {
		return 0
	}
	return key + uint64(len(value))
}
