package query

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/fact"
	"github.com/svcmap/svcmap/internal/servicemap"
)

const windowsPerDay = 24 * 60 * 60 / topology.WindowSeconds

// Unused lists the nodes that nobody but probes called in the range. Callers that Scope.Hide matches are probes too.
func (e *Engine) Unused(ctx context.Context, scope Scope) (*servicemap.UnusedServices, error) {
	stored, err := e.Extent(ctx)
	if err != nil {
		return nil, err
	}
	scope.Slots = calls.Slots{} // the range and the time before it must meet
	search := &usageSearch{engine: e, ctx: ctx, scope: scope, kinds: map[string]topology.Kind{}, last: map[string]lastUse{}}
	past := topology.Range{From: min(stored.From, scope.Span.From), To: scope.Span.From}
	if stored.From == stored.To {
		past.From = past.To
	}
	search.scope.namedWith = topology.Range{From: past.From, To: scope.Span.To}
	q, now, err := search.read(scope.Span, nil)
	if err != nil {
		return nil, err
	}
	_, before, err := search.read(past, nil)
	if err != nil {
		return nil, err
	}
	if err := q.learn(endpointsOf(search.kinds)); err != nil {
		return nil, err
	}
	answer := &servicemap.UnusedServices{Range: q.timeRange()}
	idle := slices.DeleteFunc(search.examined(q, &answer.Examined), func(id string) bool { return len(now.callers[id]) > 0 })
	idle, next := cut(q.Page, idle, func(id *string) Key { return Key{First: *id} })
	if err := search.narrow(past, before, idle); err != nil {
		return nil, err
	}
	answer.Unused = make([]servicemap.UnusedService, len(idle))
	for i, id := range idle {
		answer.Unused[i] = servicemap.UnusedService{
			Node: q.subject(endpointOf(id, search.kinds[id])).node(), LastSeen: search.last[id].day, LastCallers: distinct(search.last[id].callers),
			Probes: distinct(now.probes[id]), Unexplained: distinct(now.unexplained[id]), StillCalls: now.callees[id],
		}
	}
	q.Filter = scope.Filter
	q.Hide = scope.Hide
	answer.Status = q.status(next)
	answer.Observed = observedShare(answer.Range, answer.Gaps, e.Now())
	return answer, nil
}

// usageSearch reads one range after another. It is strict, since a caller that cannot be asked would pass for none.
type usageSearch struct {
	engine *Engine
	ctx    context.Context
	scope  Scope
	// kinds holds every node that was met.
	kinds map[string]topology.Kind
	last  map[string]lastUse
}

type lastUse struct {
	day     string
	callers []string
}

// read looks at the edges of some callers or, with none, of all.
func (s *usageSearch) read(span topology.Range, callers []string) (*inquiry, usage, error) {
	scope := s.scope
	scope.Span = span
	scope.Filter = nil
	scope.Hide = nil
	q, err := s.engine.beginStrictly(s.ctx, scope)
	if err == nil && callers == nil {
		var known map[string]topology.Kind
		known, err = q.known()
		maps.Copy(known, s.kinds)
		s.kinds = known
		if err == nil {
			callers, err = q.callers()
		}
	}
	if err != nil {
		return nil, usage{}, err
	}
	list, err := q.edgesFrom(callers, topology.Resolved, nil)
	if err == nil {
		err = q.learn(endpointsOf(list.kinds))
	}
	monitors := func(id string) bool { return s.monitors(q, q.subject(endpointOf(id, list.kinds[id]))) }
	return q, usageOf(list.edges, list.kinds, monitors), err
}

func (s *usageSearch) monitors(q *inquiry, node subject) bool {
	declared := node.meets(Condition{Property: "role", Values: []string{"monitoring", "probe"}})
	return declared || q.monitors(node.endpoint.Name()) || node.meetsAny(s.scope.Hide)
}

// examined lists the nodes that could be retired, and counts them.
func (s *usageSearch) examined(q *inquiry, count *int) (ids []string) {
	for id, kind := range s.kinds {
		if node := q.subject(endpointOf(id, kind)); retirable(id, kind) && !s.monitors(q, node) && s.scope.lists(node) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	*count = len(ids)
	return ids
}

func retirable(id string, kind topology.Kind) bool {
	return !kind.Unnamed() && kind != topology.External && !fact.IsMachine(id)
}

// narrow finds the last day of use of those nodes that were used in the span, by halving it at midnight. It reads
// only sums, and only those of their callers.
func (s *usageSearch) narrow(span topology.Range, within usage, ids []string) error {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return len(within.callers[id]) == 0 || s.last[id].day != "" })
	if len(ids) == 0 {
		return nil
	}
	first := span.From / windowsPerDay
	last := (span.To - 1) / windowsPerDay
	if first == last {
		for _, id := range ids {
			s.last[id] = lastUse{span.From.Start().UTC().Format(time.DateOnly), within.callers[id]}
		}
		return nil
	}
	midnight := (first + last + 1) / 2 * windowsPerDay
	for _, half := range []topology.Range{{From: midnight, To: span.To}, {From: span.From, To: midnight}} {
		var callers []string
		for _, id := range ids {
			if s.last[id].day == "" {
				callers = append(callers, within.behind(id)...)
			}
		}
		if len(callers) == 0 {
			break
		}
		_, used, err := s.read(half, distinct(callers))
		if err == nil {
			err = s.narrow(half, used, ids)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func distinct(names []string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(names)))...)
}

// observedShare takes gaps that are sorted by their starts, and may overlap. It rounds down.
func observedShare(whole servicemap.Range, gaps []servicemap.Gap, now time.Time) float64 {
	if now.Before(whole.To) {
		whole.To = now
	}
	length := whole.To.Sub(whole.From)
	observed := length
	counted := whole.From
	for _, gap := range gaps {
		if gap.From.After(counted) {
			counted = gap.From
		}
		if gap.To.After(counted) {
			observed -= gap.To.Sub(counted)
			counted = gap.To
		}
	}
	return math.Floor(1e4*max(observed, 0).Seconds()/max(length.Seconds(), 1)) / 1e4
}
