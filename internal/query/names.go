package query

import (
	"cmp"
	"iter"
	"maps"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/inventory/names"
	"github.com/svcmap/svcmap/internal/storage/catalog"
)

type nodesKey struct {
	layer             calls.Layer
	periods           topology.Range
	version, expiries uint64
	// lists is a hash of those that are read. A lane writes a period's list before the manifest names it.
	lists uint64
}

type namesKey struct {
	nodes     [calls.Layers]nodesKey
	inventory *inventory.Inventory
	// untraced is names.Seen.Untraced, joined.
	untraced string
}

func (q *inquiry) nodesKey(l calls.Layer, span topology.Range) nodesKey {
	manifest := q.layers[l].manifest
	key := nodesKey{layer: l, periods: rollup.Periods(span), version: manifest.NodesVersion, expiries: manifest.Expiries}
	for _, unit := range manifest.Lists(span) {
		key.lists = topology.Mix(key.lists+1, uint64(unit.Level+1)<<32|uint64(unit.Start))
	}
	return key
}

// listingOf returns a layer's nodes that had traffic in the periods that a span touches. It must not be changed.
func (q *inquiry) listingOf(l calls.Layer, span topology.Range) (catalog.Listing, error) {
	return q.engine.nodes.get(q.nodesKey(l, span), func() (catalog.Listing, error) {
		return catalog.ListingOf(q.ctx, q.env.Store, l, q.layers[l].manifest.Lists(span))
	})
}

func (q *inquiry) nodesOf(l calls.Layer, span topology.Range) (map[string]topology.Kind, error) {
	listing, err := q.listingOf(l, span)
	return listing.Kinds, err
}

// nodes returns those that may have had traffic in the range, in the layers that are shown.
func (q *inquiry) nodes() (map[string]topology.Kind, error) {
	return q.someNodes(func(listing catalog.Listing) iter.Seq[string] { return maps.Keys(listing.Kinds) })
}

// someNodes is like nodes, but takes of the network layer's only those whose stored names are picked.
func (q *inquiry) someNodes(pick func(catalog.Listing) iter.Seq[string]) (kinds map[string]topology.Kind, err error) {
	kinds = map[string]topology.Kind{}
	if q.layers[calls.Network].live {
		var listing catalog.Listing
		if listing, err = q.listingOf(calls.Network, q.Span); err != nil && q.doWithout(calls.Network, err) {
			err = nil
		}
		for stored := range pick(listing) {
			if kind, listed := listing.Kinds[stored]; listed {
				kinds[stored] = kind
			}
		}
		q.names.RenameNodes(kinds)
	}
	for _, l := range calls.CallLayers() {
		if q.layers[l].live {
			q.names.AddNodes(l, kinds)
		}
	}
	return kinds, err
}

// bindingsOf returns a layer's bindings in the periods that a span touches, and the one on either side. So a service that
// died before a period began is still known by its names. They must not be changed.
func (q *inquiry) bindingsOf(l calls.Layer, span topology.Range) ([]calls.Binding, error) {
	span = horizonOf(span)
	return q.engine.bindings.get(q.nodesKey(l, span), func() ([]calls.Binding, error) {
		return catalog.BindingsIn(q.ctx, q.env.Store, l, q.layers[l].manifest.Lists(span))
	})
}

func horizonOf(span topology.Range) topology.Range {
	if span.Empty() {
		return span
	}
	return span.From.Period().Horizon().Union((span.To - 1).Period().Horizon())
}

// needsMatching is false where flow records alone name the nodes, which spares reading their list.
func (q *inquiry) needsMatching() bool {
	return len(q.layers[calls.IPC].heard)+len(q.layers[calls.Trace].heard) > 0 ||
		len(q.layers[calls.Network].manifest.Agents) > 0 || q.env.Directory.Inventory().HasWrittenAliases()
}

// matchNames matches those of all the layers, shown or not, so that a node has one id whichever are asked for.
func (q *inquiry) matchNames(failures *[calls.Layers]error, untraced []string) *names.Names {
	span := q.Span.Union(q.namedWith)
	key := namesKey{inventory: q.env.Directory.Inventory(), untraced: strings.Join(untraced, "\x00")}
	for l := range calls.Layer(calls.Layers) {
		key.nodes[l] = q.nodesKey(l, span)
	}
	names, _ := q.engine.names.get(key, func() (_ *names.Names, failed error) {
		seen := &names.Seen{Inventory: key.inventory, Untraced: untraced}
		for l := range calls.Layer(calls.Layers) {
			var errNodes, errBindings error
			seen.Span = seen.Span.Union(q.layers[l].manifest.Heard[rollup.AnyFeed].Within(rollup.Periods(span)).Extent())
			seen.Nodes[l], errNodes = q.nodesOf(l, span)
			seen.Bindings[l], errBindings = q.bindingsOf(l, span)
			failures[l] = cmp.Or(errNodes, errBindings, failures[l])
			failed = cmp.Or(failed, failures[l])
		}
		return names.New(seen), failed
	})
	return names
}
