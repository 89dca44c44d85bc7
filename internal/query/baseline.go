package query

import (
	"context"
	"errors"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// ErrNoBaseline is a comparison with no time.
var ErrNoBaseline = errors.New("the earlier range is empty; give before_from and before_to")

// Baseline is what a map is compared with.
type Baseline struct {
	// Span and Slots are as in a Scope.
	Span  topology.Range
	Slots calls.Slots
	// Adjacent makes it end where the later range starts, and AsLong makes it as long. Only the data says where that is.
	Adjacent, AsLong bool
	// Factor is how many times higher or lower an edge's rates or latency must be to count as changed.
	Factor float64
}

// beginEarlier starts the inquiry about the baseline of a scope, whose own inquiry is the later one.
func (e *Engine) beginEarlier(ctx context.Context, scope Scope, later *inquiry, baseline Baseline) (*inquiry, error) {
	laterSpan := scope.Span
	laterSlots := later.Slots.Cutting(laterSpan)
	wanted := baseline.Slots.Cutting(baseline.Span)
	if baseline.Adjacent {
		wanted.To = laterSlots.From
	}
	if baseline.AsLong {
		wanted.From = wanted.To - min(calls.Slot(laterSlots.Len()), wanted.To)
	}
	if wanted.Len() == 0 {
		return nil, ErrNoBaseline
	}
	scope.namedWith = laterSpan
	scope.Span = wanted.Windows()
	scope.Slots = wanted
	earlier, err := e.begin(ctx, scope)
	if err != nil || !baseline.AsLong || earlier.Slots.Cutting(scope.Span) == wanted {
		return earlier, err
	}
	// It has only whole windows, so it gets as many of those as the later range touches.
	scope.Slots = calls.Slots{}
	scope.Span = baseline.Span
	return e.begin(ctx, scope)
}
