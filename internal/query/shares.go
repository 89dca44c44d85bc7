package query

import (
	"context"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// Shares returns each caller's share of a node's traffic, in up to so many steps of time.
// It is strict, since a caller that cannot be asked would pass for one that has left.
func (e *Engine) Shares(ctx context.Context, scope Scope, id string, steps int) (*servicemap.CallerShares, error) {
	scope.strict = true
	q, node, err := e.beginAt(ctx, scope, id)
	if err != nil {
		return nil, err
	}
	q.showHopsFor(node)
	spans := q.evenSteps(steps)
	edges, kinds, err := q.edgesInto(node, spans)
	if err == nil {
		err = q.learn(endpointsOf(kinds))
	}
	if err != nil {
		return nil, err
	}
	answer := &servicemap.CallerShares{Range: q.timeRange(), Service: id}
	callers := divide(answer, spans, edges)
	if answer.Remaining < answer.Total {
		last := answer.Steps[len(answer.Steps)-1]
		q.note("A caller that runs less often than every %s may only seem to have left.", last.To.Sub(last.From))
	}
	sortByKey(callers, shareKey)
	callers, next := cut(q.Page, callers, shareKey)
	for i := range callers {
		callers[i].Node = q.subject(endpointOf(callers[i].ID, kinds[callers[i].ID])).node()
	}
	answer.Callers = callers
	answer.Status = q.status(next)
	return answer, nil
}

// evenSteps cuts the part of the range that has data into at most n spans, as evenly as the blocks that are kept allow.
func (q *inquiry) evenSteps(n int) (spans []topology.Range) {
	data := q.coverage.heard.Within(q.Span).Extent()
	cuts := q.steps()
	if cuts != nil {
		data = topology.Range{From: topology.Window(cuts[0]), To: topology.Window(cuts[len(cuts)-1])}
	}
	// From the end and rounding down, so that the last step, which tells who still calls, is never a short one.
	for to := data.To; to > data.From; n-- {
		from := data.From + topology.Window(int(to-data.From)*(n-1)/n)
		if i, exact := slices.BinarySearch(cuts, uint32(from)); cuts != nil && !exact {
			from = topology.Window(cuts[i-1])
		}
		spans = append(spans, topology.Range{From: from, To: to})
		to = from
	}
	slices.Reverse(spans)
	return spans
}

// edgesInto returns each span's edges from other nodes to this one, and the kinds of their ends.
func (q *inquiry) edgesInto(node topology.Endpoint, spans []topology.Range) ([][]servicemap.Edge, map[string]topology.Kind, error) {
	peers, err := q.peers(topology.In, q.View)([]topology.Endpoint{node})
	if err != nil {
		return nil, nil, err
	}
	callers := idsOf(peers[0])
	edges := make([][]servicemap.Edge, len(spans))
	kinds := map[string]topology.Kind{}
	for i, span := range spans {
		step := *q
		step.Span = span
		list, err := step.edgesFrom(callers, q.View, func(link *topology.Link) bool {
			return link.Callee.Node() == node.Node() && link.Caller.Node() != node.Node()
		}, node.Node())
		if err != nil {
			return nil, nil, err
		}
		edges[i] = list.edges
		maps.Copy(kinds, list.kinds)
	}
	return edges, kinds, nil
}

// measureOf prefers requests, but only where they leave no caller out, or there are no bytes.
func measureOf(edges []servicemap.Edge) (string, func(*servicemap.Edge) uint64) {
	uncounted := slices.ContainsFunc(edges, func(edge servicemap.Edge) bool { return requestsOf(&edge) == 0 })
	if uncounted && slices.ContainsFunc(edges, func(edge servicemap.Edge) bool { return traffic(&edge).Bytes > 0 }) {
		return servicemap.OfBytes, func(edge *servicemap.Edge) uint64 { return traffic(edge).Bytes }
	}
	return servicemap.OfRequests, requestsOf
}

// divide fills in the answer's measure, steps and counts, and returns all its callers.
func divide(answer *servicemap.CallerShares, spans []topology.Range, edges [][]servicemap.Edge) []servicemap.CallerShare {
	measure, amount := measureOf(slices.Concat(edges...))
	answer.Measure = measure
	answer.Steps = make([]servicemap.ShareStep, len(spans))
	callers := []servicemap.CallerShare{}
	places := map[string]int{}
	for i, span := range spans {
		step := &answer.Steps[i]
		asked := answer.Within(servicemap.Range{From: span.From.Start(), To: span.To.Start()})
		step.From = asked.From
		step.To = asked.To
		answer.Remaining = len(edges[i])
		for _, edge := range edges[i] {
			step.Amount = saturate.Add(step.Amount, amount(&edge))
		}
		for _, edge := range edges[i] {
			if _, met := places[edge.Source]; !met {
				places[edge.Source] = len(callers)
				callers = append(callers, servicemap.CallerShare{
					Node: servicemap.Node{ID: edge.Source}, Inferred: true, Shares: make([]servicemap.Share, len(spans)),
				})
			}
			caller := &callers[places[edge.Source]]
			its := amount(&edge)
			caller.Inferred = caller.Inferred && edge.Inferred
			caller.Shares[i] = servicemap.Share{Called: true, Amount: its, Share: float64(its) / float64(max(step.Amount, 1))}
			if measure == servicemap.OfRequests {
				caller.Shares[i].UncertainRequests = edge.Calls().Doubt()
			}
		}
	}
	answer.Total = len(callers)
	return callers
}

// shareKey ranks by the steps since the last call, and then by the share of that step.
func shareKey(caller *servicemap.CallerShare) Key {
	const whole = 1 << 32
	since := 0
	for !caller.Shares[len(caller.Shares)-1-since].Called {
		since++
	}
	rest := 1 - caller.Shares[len(caller.Shares)-1-since].Share
	return Key{Rank: uint64(since)*2*whole + uint64(rest*whole), First: caller.ID}
}
