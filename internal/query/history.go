package query

import (
	"context"
	"errors"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// between picks the links from one located node to another.
func between(source, target topology.Endpoint) func(*topology.Link) bool {
	is := func(end, node topology.Endpoint) bool { return end.Name() == node.Name() || end.Node() == node.Name() }
	return func(link *topology.Link) bool { return is(link.Caller, source) && is(link.Callee, target) }
}

// edgeBetween returns nil if the view has no such edge.
func (q *inquiry) edgeBetween(source, target topology.Endpoint, view topology.View) (*servicemap.Edge, error) {
	// An address is opened only when it was asked for by name.
	q.OpenInternet = source != source.Bare() || target != target.Bare()
	list, err := q.edgesFrom([]string{source.Node()}, view, between(source, target), target.Name())
	if len(list.edges) == 0 {
		return nil, err
	}
	return &list.edges[0], err
}

// History returns an edge's traffic in each step of time that has any.
func (e *Engine) History(ctx context.Context, scope Scope, source, target string) (*servicemap.History, error) {
	q, ends, err := e.beginBetween(ctx, scope, source, target)
	if err != nil {
		return nil, err
	}
	history := &servicemap.History{Range: q.timeRange(), Source: source, Target: target}
	if history.Edge, err = q.edgeBetween(ends[0], ends[1], q.View); err != nil {
		return nil, err
	}
	of := seriesOf{callers: []string{ends[0].Node()}, peer: ends[1].Name(), wanted: between(ends[0], ends[1]), latency: true}
	points, err := q.series(of)
	if len(points) > 0 && err == nil {
		first, errFirst := q.zoom(points[:1], of)
		last, errLast := q.zoom(points[len(points)-1:], of)
		history.FirstSeen = &first[0].Time
		history.LastSeen = new(last[len(last)-1].To)
		err = errors.Join(errFirst, errLast)
		if now := e.Now(); !now.Before(last[len(last)-1].Time) && now.Before(*history.LastSeen) {
			*history.LastSeen = now.UTC()
		}
	}
	var next string
	history.Points, next = cut(q.Page, points, func(p *servicemap.Point) Key { return Key{Rank: uint64(p.Time.Unix())} })
	history.Status = q.status(next)
	return history, err
}

// zoom returns a lone point as the finest points that are kept of it.
func (q *inquiry) zoom(point []servicemap.Point, of seriesOf) ([]servicemap.Point, error) {
	closer := *q
	if closer.Span = topology.RangeOf(point[0].Time, point[0].To); closer.Span.To-closer.Span.From == 1 {
		return point, nil
	}
	of.latency = false
	points, err := closer.series(of)
	q.inherit(&closer)
	if len(points) == 0 {
		return point, err
	}
	return points, err
}

// Traffic returns the sums of a node's edges in and out, in each step of time that has any.
func (e *Engine) Traffic(ctx context.Context, scope Scope, id string) (*servicemap.ServiceTraffic, error) {
	q, node, err := e.beginAt(ctx, scope, id)
	if err != nil {
		return nil, err
	}
	q.showHopsFor(node)
	callers, err := q.peers(topology.In, q.View)([]topology.Endpoint{node})
	if err != nil {
		return nil, err
	}
	answer := &servicemap.ServiceTraffic{Range: q.timeRange(), Service: id}
	toNode := func(link *topology.Link) bool { return link.Callee.Node() == id }
	if answer.In, err = q.series(seriesOf{callers: idsOf(callers[0]), peer: id, wanted: toNode}); err != nil {
		return nil, err
	}
	answer.Out, err = q.series(seriesOf{callers: []string{id}, wanted: func(*topology.Link) bool { return true }})
	answer.Status = q.status("")
	return answer, err
}
