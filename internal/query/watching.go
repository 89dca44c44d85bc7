package query

import (
	"context"
	"errors"
	"time"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// Resolved returns the resolved map of a span, with the properties at a time. It fails as Graph does.
func (e *Engine) Resolved(ctx context.Context, span topology.Range, at time.Time, timed bool) (*servicemap.Map, error) {
	return e.Graph(ctx, Scope{Span: span, At: at, View: topology.Resolved, brief: !timed})
}

// HasEdge reports whether the resolved map of a span has an edge. It fails if the answer would be partial.
func (e *Engine) HasEdge(ctx context.Context, span topology.Range, source, target string) (bool, error) {
	history, err := e.History(ctx, Scope{Span: span, At: e.Now(), View: topology.Resolved}, source, target)
	switch unknown := (*UnknownError)(nil); {
	case errors.As(err, &unknown):
		return false, nil
	case err != nil:
		return false, err
	case history.Partial != nil:
		return false, errors.New(history.Partial.Reasons[0])
	}
	return history.Edge != nil, nil
}
