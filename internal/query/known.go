package query

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/base/spelling"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// KnownNames is the ids of all nodes, described or ever seen, and the names of all sources of data.
type KnownNames struct {
	names []string
	// ids gives the node's id for each of its other names.
	ids func(name string) string
}

// KnownNames fails rather than leave any out.
func (e *Engine) KnownNames(ctx context.Context) (*KnownNames, error) {
	q, err := e.beginStrictly(ctx, Scope{Span: topology.Range{To: topology.LastWindow}})
	if err != nil {
		return nil, err
	}
	kinds, err := q.known()
	if err != nil {
		return nil, err
	}
	names := slices.Collect(maps.Keys(kinds))
	for feed := range q.layers[calls.Network].manifest.Heard {
		if feed != rollup.AnyFeed {
			names = append(names, feed)
		}
	}
	for _, layer := range calls.CallLayers() {
		names = append(names, "layer:"+layer.String())
	}
	return &KnownNames{names: names, ids: q.names.Meant}, nil
}

// Has ignores letter case.
func (k *KnownNames) Has(name string) bool {
	return slices.ContainsFunc(k.names, func(known string) bool { return strings.EqualFold(known, name) })
}

// Suggest returns what an unknown name may have meant.
func (k *KnownNames) Suggest(name string) []string {
	if id := k.ids(name); id != name {
		return []string{id}
	}
	return spelling.Suggest(name, slices.Values(k.names))
}
