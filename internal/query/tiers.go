package query

import (
	"context"
	"slices"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// TierInversions returns the edges on which a node depends on one of a higher tier number, the most critical callers
// first. Only callers up to maxTier count, unless that is negative.
func (e *Engine) TierInversions(ctx context.Context, scope Scope, maxTier int) (*servicemap.Map, error) {
	q, list, err := e.beginWithEdges(ctx, scope)
	if err == nil {
		err = q.learn(endpointsOf(list.kinds))
	}
	if err != nil {
		return nil, err
	}
	tiers := make(map[string]int, len(list.kinds))
	unranked := 0
	for node := range endpointsOf(list.kinds) {
		tiers[node.Name()] = servicemap.TierOf(q.subject(node).property("tier")...)
		if tiers[node.Name()] == servicemap.NoTier {
			unranked++
		}
	}
	if unranked > 0 {
		q.note("Nodes with no number for a tier were not judged: %d of %d.", unranked, len(tiers))
	}
	list.edges = slices.DeleteFunc(list.edges, func(edge servicemap.Edge) bool {
		caller := tiers[edge.Source]
		callee := tiers[edge.Target]
		return callee == servicemap.NoTier || callee <= caller || maxTier >= 0 && caller > maxTier
	})
	return list.page(func(edge *servicemap.Edge) Key {
		return Key{Rank: uint64(tiers[edge.Source]), First: edge.Source, Second: edge.Target}
	})
}
