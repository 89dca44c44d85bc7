package query

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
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
	list, err := q.edgesFrom([]string{source.Node()}, view, between(source, target))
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
	series := func(q *inquiry) ([]servicemap.Point, error) {
		return q.series([]string{ends[0].Node()}, ends[1].Name(), between(ends[0], ends[1]))
	}
	points, err := series(q)
	if len(points) > 0 && err == nil {
		first, errFirst := q.zoom(points[:1], series)
		last, errLast := q.zoom(points[len(points)-1:], series)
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
func (q *inquiry) zoom(point []servicemap.Point, series func(*inquiry) ([]servicemap.Point, error)) ([]servicemap.Point, error) {
	closer := *q
	if closer.Span = topology.SpanOf(point[0].Time, point[0].To); closer.Span.To-closer.Span.From == 1 {
		return point, nil
	}
	points, err := series(&closer)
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
	callers, err := q.neighbours(topology.In, q.View)([]topology.Endpoint{node})
	if err != nil {
		return nil, err
	}
	answer := &servicemap.ServiceTraffic{Range: q.timeRange(), Service: id}
	if answer.In, err = q.series(idsOf(callers[0]), id, func(link *topology.Link) bool { return link.Callee.Node() == id }); err != nil {
		return nil, err
	}
	answer.Out, err = q.series([]string{id}, "", func(*topology.Link) bool { return true })
	answer.Status = q.status("")
	return answer, err
}

// series sums the callers' wanted links and calls by step of time. They all lead to peer, unless that is empty.
func (q *inquiry) series(callers []string, peer string, wanted func(*topology.Link) bool) ([]servicemap.Point, error) {
	var flows map[uint32]topology.Counts
	cuts := q.steps()
	seen, err := q.callSeries(callers, cuts, wanted, func() (err error) {
		flows, err = q.flowSeries(callers, cuts, peer, wanted)
		return err
	})
	windows := slices.AppendSeq(slices.AppendSeq(slices.Collect(maps.Keys(flows)), maps.Keys(seen[calls.IPC])), maps.Keys(seen[calls.Trace]))
	slices.Sort(windows)
	points := make([]servicemap.Point, 0, len(windows))
	for _, w := range slices.Compact(windows) {
		point := servicemap.Point{Time: topology.Window(w).Start(), To: topology.Window(w + 1).Start()}
		if i, found := slices.BinarySearch(cuts, w); found {
			point.To = topology.Window(cuts[i+1]).Start()
		}
		if counts, found := flows[w]; found {
			point.Network = new(servicemap.Traffic(counts))
		}
		for _, layer := range calls.CallLayers() {
			if sum := seen[layer][w]; sum != nil {
				*blockOf(layer, &point.IPC, &point.Trace) = showCounts(sum)
			}
		}
		points = append(points, point)
	}
	return points, err
}

func (q *inquiry) flowSeries(callers []string, cuts []uint32, peer string, wanted func(*topology.Link) bool) (map[uint32]topology.Counts, error) {
	request := &messages.GetSeries{Selection: inSteps(q.selection(topology.Out, q.View), cuts), Peer: peer}
	sums := map[uint32]topology.Counts{}
	var flows []topology.Flow
	err := read(q, actors.Each(callers, request), func(replies []*messages.Series) error {
		for _, series := range replies {
			for n, w := range series.GetWindows() {
				flows = topology.AppendFlows(flows[:0], series.Links[n], topology.Out)
				for i, counts := range topology.CountOnce(flows) {
					if wanted(&flows[i].Link) {
						counts.Add(sums[w])
						sums[w] = counts
					}
				}
			}
		}
		return nil
	})
	return sums, err
}
