package query

import (
	"context"

	"github.com/svcmap/svcmap/actors/spans"
	"github.com/svcmap/svcmap/internal/query/explore"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func (q *inquiry) explorer() *explore.Explorer {
	return &explore.Explorer{Archive: spans.Archive(q.env), Span: q.Span, Slots: q.Slots, Name: q.names.ID}
}

// RequestPaths returns the paths that traced requests took through a service, or through one endpoint of it.
func (e *Engine) RequestPaths(ctx context.Context, scope Scope, id, endpoint string) (*servicemap.RequestPaths, error) {
	q, _, err := e.beginAt(ctx, scope, id)
	if err != nil {
		return nil, err
	}
	paths, err := q.explorer().Paths(ctx, id, endpoint, scope.Page.Limit)
	if err != nil {
		return nil, err
	}
	q.noteSampling(paths.Sampled)
	paths.Range = q.timeRange()
	paths.Status = q.status("")
	return paths, nil
}

// TraceExamples returns traces that hold a call from one node to another.
func (e *Engine) TraceExamples(ctx context.Context, scope Scope, source, target string) (*servicemap.TraceExamples, error) {
	q, _, err := e.beginAt(ctx, scope, target)
	if err != nil {
		return nil, err
	}
	examples, err := q.explorer().Examples(ctx, source, target, scope.Page.Limit)
	if err != nil {
		return nil, err
	}
	q.noteSampling(examples.Sampled)
	examples.Range = q.timeRange()
	examples.Status = q.status("")
	return examples, nil
}

func (q *inquiry) noteSampling(sampled bool) {
	if sampled {
		q.note("There are too many traces to read them all, so this is a sample; a shorter range reads more of them.")
	}
}
