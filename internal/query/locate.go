package query

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"net/netip"
	"slices"

	"github.com/svcmap/svcmap/internal/base/spelling"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/catalog"
)

// UnknownError says that no node has an id.
type UnknownError struct {
	ID          string
	Suggestions []string
}

func (e *UnknownError) Error() string {
	hint := spelling.Hint(e.Suggestions)
	return fmt.Sprintf("%q is not in the inventory, and had no traffic in this range%s", e.ID, hint)
}

// known returns the nodes that may have had traffic in the range, and those that are described now.
func (q *inquiry) known() (map[string]topology.Kind, error) {
	kinds, err := q.nodes()
	return q.withDescribed(kinds), err
}

func (q *inquiry) withDescribed(kinds map[string]topology.Kind) map[string]topology.Kind {
	for _, service := range q.env.Directory.Inventory().Services() {
		kinds[service.Name] = cmp.Or(service.Kind, q.names.Kind(service.Name))
	}
	for _, name := range q.env.Directory.Names() {
		if _, found := kinds[name]; !found {
			kinds[name] = topology.Service
		}
	}
	return kinds
}

// locate returns the endpoint that stands for a node, or an *UnknownError.
func (q *inquiry) locate(id string) (topology.Endpoint, error) {
	if service := q.env.Directory.Inventory().Service(id); service != nil {
		return endpointOf(id, cmp.Or(service.Kind, q.names.Kind(id))), nil
	}
	stored := slices.Values(q.names.Stored(calls.Network, []string{id}))
	kinds, err := q.someNodes(func(catalog.Listing) iter.Seq[string] { return stored })
	if kind, found := q.withDescribed(kinds)[id]; found || err != nil {
		return endpointOf(id, kind), err
	}
	if proper := q.names.Meant(id); proper != id {
		return "", &UnknownError{ID: id, Suggestions: []string{proper}}
	}
	if address, err := netip.ParseAddr(id); err == nil {
		return "", &UnknownError{ID: id, Suggestions: append([]string{}, q.env.Directory.Inventory().HoldersOf(address)...)}
	}
	if kinds, err = q.known(); err != nil {
		return "", err
	}
	return "", &UnknownError{ID: id, Suggestions: suggest(id, kinds)}
}

// beginAt starts an inquiry about one node.
func (e *Engine) beginAt(ctx context.Context, scope Scope, id string) (*inquiry, topology.Endpoint, error) {
	q, err := e.begin(ctx, scope)
	if err != nil {
		return nil, "", err
	}
	node, err := q.locate(id)
	return q, node, err
}

// showHopsFor switches to the physical view if a node is an intermediary, which resolved edges pass by.
func (q *inquiry) showHopsFor(nodes ...topology.Endpoint) {
	for _, node := range nodes {
		if node.Kind().Intermediary() && q.View == topology.Resolved {
			q.View = topology.Physical
			q.note("%s is an intermediary, so these are physical hops.", node.Name())
		}
	}
}

// beginBetween starts an inquiry about two nodes, which may be public addresses that OpenInternet shows.
func (e *Engine) beginBetween(ctx context.Context, scope Scope, source, target string) (q *inquiry, ends [2]topology.Endpoint, err error) {
	if q, err = e.begin(ctx, scope); err != nil {
		return nil, ends, err
	}
	for i, id := range [2]string{source, target} {
		if ends[i], err = q.locate(id); err == nil {
			continue
		}
		if address, invalid := netip.ParseAddr(id); q.OpenInternet && invalid == nil && !address.IsPrivate() {
			ends[i] = endpointOf(address.String(), topology.Internet)
		} else {
			return nil, ends, err
		}
	}
	q.showHopsFor(ends[:]...)
	return q, ends, nil
}

// suggest returns the ids that are most like a mistyped one.
func suggest(typed string, kinds map[string]topology.Kind) []string {
	return spelling.Suggest(typed, maps.Keys(kinds))
}
