package query

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/graph/traverse"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

const (
	// indirectDepth is how far Explain looks for a path in place of a missing edge.
	indirectDepth = 3
	maxLinks      = 200
)

// Explain says why one node is shown to call another, or what there is in place of that edge.
func (e *Engine) Explain(ctx context.Context, scope Scope, source, target string) (*servicemap.Explanation, error) {
	q, ends, err := e.beginBetween(ctx, scope, source, target)
	if err != nil {
		return nil, err
	}
	x := &servicemap.Explanation{Range: q.timeRange(), Source: source, Target: target}
	for _, part := range []func(*servicemap.Explanation, topology.Endpoint, topology.Endpoint) error{
		q.explainEdges, q.explainLinks, q.explainHops, q.explainAbsence,
	} {
		if err := part(x, ends[0], ends[1]); err != nil {
			return nil, err
		}
	}
	x.Names = slices.Concat(q.joinsOf(source), q.joinsOf(target))
	x.Status = q.status("")
	x.Summary = summarise(x)
	return x, nil
}

func (q *inquiry) explainEdges(x *servicemap.Explanation, source, target topology.Endpoint) (err error) {
	if x.Edge, err = q.edgeBetween(source, target, q.View); err != nil {
		return err
	}
	if source != target {
		if x.Reversed, err = q.edgeBetween(target, source, q.View); err != nil {
			return err
		}
	}
	blocked, err := q.edgeBetween(source, target, topology.Denials)
	if blocked != nil {
		x.Denied = &denials([]servicemap.Edge{*blocked})[0]
	}
	return err
}

func (q *inquiry) explainLinks(x *servicemap.Explanation, source, target topology.Endpoint) error {
	x.Links = []servicemap.Link{}
	err := q.readLinks([]string{source.Node()}, q.selection(topology.Out, q.View), func(blocks []*messages.Links) error {
		flows := topology.AppendFlows(nil, blocks[0], topology.Out)
		wanted := between(source, target)
		for i, counts := range topology.CountOnce(flows) {
			if wanted(&flows[i].Link) {
				x.Links = append(x.Links, showLink(&flows[i], counts))
			}
		}
		return q.explainFits(x, flows, source.Node(), target.Node())
	})
	slices.SortFunc(x.Links, func(a, b servicemap.Link) int {
		return cmp.Or(cmp.Compare(b.Counted.Bytes, a.Counted.Bytes), cmp.Compare(a.Port, b.Port), slices.Compare(a.Via, b.Via),
			cmp.Compare(a.SourceZone, b.SourceZone), cmp.Compare(a.TargetZone, b.TargetZone))
	})
	if len(x.Links) > maxLinks {
		q.note("These are the %d busiest of %d links.", maxLinks, len(x.Links))
		x.Links = x.Links[:maxLinks]
	}
	return err
}

func (q *inquiry) explainHops(x *servicemap.Explanation, source, target topology.Endpoint) error {
	var ways [][]string
	for _, link := range x.Links {
		ways = append(ways, slices.Concat([]string{source.Node()}, link.Via, []string{target.Node()}))
	}
	q.OpenInternet = false
	list, err := q.edgesOn(ways, topology.Physical)
	x.Hops = list.edges
	place := func(hop servicemap.Edge) int {
		return slices.Index(slices.Concat([]string{source.Node()}, x.Edge.Via), hop.Source)
	}
	if x.Edge != nil {
		slices.SortStableFunc(x.Hops, func(a, b servicemap.Edge) int { return cmp.Compare(place(a), place(b)) })
	}
	return err
}

func (q *inquiry) explainAbsence(x *servicemap.Explanation, source, target topology.Endpoint) error {
	if x.Edge != nil || source != source.Bare() {
		return nil
	}
	steps, err := traverse.Walk(source, indirectDepth, q.neighbours(topology.Out, q.View))
	if errors.Is(err, ErrTooCostly) {
		q.note("The range is too long to look for a path through other nodes.")
		return nil
	}
	if i := slices.IndexFunc(steps, func(s traverse.Step) bool { return s.ID() == target.Name() && !s.Superseded }); i > 0 {
		x.Indirect = steps.AppendPath(nil, i)
		slices.Reverse(x.Indirect)
	}
	return err
}
