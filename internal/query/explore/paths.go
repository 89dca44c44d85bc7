package explore

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// Paths returns the paths that requests took through a service, or one endpoint of it, the commonest first.
func (e *Explorer) Paths(ctx context.Context, service, endpoint string, limit int) (*servicemap.RequestPaths, error) {
	return e.paths(ctx, maxRows, service, endpoint, limit)
}

func (e *Explorer) paths(ctx context.Context, rows int, service, endpoint string, limit int) (*servicemap.RequestPaths, error) {
	set, all, err := e.load(ctx, rows, e.mentions(service, endpoint))
	if err != nil {
		return nil, err
	}
	t := e.grow(set)
	answer := &servicemap.RequestPaths{Service: service, Endpoint: endpoint, Traces: t.number, Sampled: !all, Paths: []servicemap.RequestPath{}}
	through := func(s servicemap.Step) bool {
		return s.Service == service && (endpoint == "" || s.Endpoint == endpoint)
	}
	for _, b := range t.branches {
		if steps := b.steps(); b.ended > 0 && slices.ContainsFunc(steps, through) {
			answer.Paths = append(answer.Paths, servicemap.RequestPath{Steps: steps, Traces: b.ended, Errors: b.failed, Example: b.example.String()})
		}
	}
	slices.SortFunc(answer.Paths, func(a, b servicemap.RequestPath) int {
		return cmp.Or(cmp.Compare(b.Traces, a.Traces), slices.CompareFunc(a.Steps, b.Steps, func(a, b servicemap.Step) int {
			return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Endpoint, b.Endpoint))
		}), cmp.Compare(a.Example, b.Example))
	})
	answer.Total = len(answer.Paths)
	answer.Paths = answer.Paths[:min(len(answer.Paths), limit)]
	return answer, nil
}

// Upstream returns the nodes from which a traced request reached the service, and reports whether all traces were read.
// A node that can reach it on the map and is not among them may never send it any work.
func (e *Explorer) Upstream(ctx context.Context, service string) (nodes map[string]bool, all bool, err error) {
	paths, err := e.paths(ctx, quickRows, service, "", math.MaxInt)
	if err != nil {
		return nil, false, err
	}
	nodes = map[string]bool{}
	for _, path := range paths.Paths {
		reached := false
		for _, step := range slices.Backward(path.Steps) {
			if step.Service == service {
				reached = true
			} else if reached {
				nodes[step.Service] = true
			}
		}
	}
	return nodes, !paths.Sampled, nil
}
