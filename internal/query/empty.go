package query

import (
	"context"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// WhyEmpty says why a map has no edge, though its range has records. It says nothing of a range that has none.
func (e *Engine) WhyEmpty(ctx context.Context, scope Scope) (reasons []string, err error) {
	if len(scope.Filter)+len(scope.Hide) > 0 {
		return []string{"none passes --filter and --hide"}, nil
	}
	chosen := scope
	scope.Layers = nil
	scope.Page = Page{Limit: 1}
	coverage, err := e.Coverage(ctx, scope)
	if err != nil {
		return nil, err
	}
	for _, layer := range coverage.Layers {
		if layer.Edges > 0 && len(chosen.Layers) > 0 {
			return []string{"--layers leaves out the layers that have edges"}, nil
		}
	}
	for _, layer := range coverage.Layers {
		if layer.Windows == 0 || layer.Edges > 0 { // it has some in the rest of the windows
			continue
		}
		reason, err := e.lackOf(ctx, scope, &layer)
		if err != nil {
			return nil, err
		}
		reasons = append(reasons, reason)
	}
	return reasons, nil
}

func (e *Engine) lackOf(ctx context.Context, scope Scope, layer *servicemap.LayerCoverage) (string, error) {
	switch {
	case layer.Layer == calls.IPC.String():
		return "no counter of calls between two services rose; a server takes a first sample for a baseline, " +
			"and a callee's metrics make an edge only if they name the caller", nil
	case layer.Counters["unpaired_spans"] > 0:
		return "the other halves of the calls are missing, and the spans name no peer; add the other services' spans", nil
	case layer.Layer == calls.Trace.String():
		return "no span is a call from one service to another", nil
	}
	scope.View = topology.Denials
	_, denials, err := e.beginWithEdges(ctx, scope)
	if err != nil || len(denials.edges) == 0 {
		return "no flow record shows a connection", err
	}
	return "the attempts to connect were blocked or refused; svcmap denied or --denied lists them", nil
}
