package catalog

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// AddNodes returns the write that adds endpoints to a unit's list. It has no key if they are all there.
func AddNodes(ctx context.Context, store sinks.Store, layer calls.Layer, unit rollup.Unit, endpoints []string) (*messages.Write, error) {
	at := layout.Nodes(layer, unit)
	nodes := &messages.Nodes{}
	if len(endpoints) == 0 {
		return &messages.Write{}, nil
	}
	if err := at.Read(ctx, store, nodes); err != nil {
		return nil, err
	}
	known := nodes.Endpoints
	for _, endpoint := range endpoints {
		if _, found := slices.BinarySearch(known, endpoint); !found {
			nodes.Endpoints = append(nodes.Endpoints, endpoint)
		}
	}
	if len(nodes.Endpoints) == len(known) {
		return &messages.Write{}, nil
	}
	slices.Sort(nodes.Endpoints)
	nodes.Endpoints = slices.Compact(nodes.Endpoints)
	return at.Encode(nodes)
}

// RollUp returns the writes that add the nodes of some periods to the lists of their days, weeks and months.
func RollUp(ctx context.Context, store sinks.Store, layer calls.Layer, periods []topology.Period) (writes []*messages.Write, err error) {
	added := map[rollup.Unit]*topology.Interner[string]{}
	for _, p := range periods {
		nodes := &messages.Nodes{}
		if err := layout.Nodes(layer, rollup.Hours.Unit(p.Span().From)).Read(ctx, store, nodes); err != nil {
			return nil, err
		}
		for level := rollup.Days; level <= rollup.Months; level++ {
			unit := level.Unit(p.Span().From)
			if added[unit] == nil {
				added[unit] = &topology.Interner[string]{}
			}
			for _, endpoint := range nodes.Endpoints {
				added[unit].ID(endpoint)
			}
		}
	}
	for unit, endpoints := range added {
		write, err := AddNodes(ctx, store, layer, unit, endpoints.Values)
		if err != nil {
			return nil, err
		}
		writes = append(writes, write)
	}
	return writes, nil
}

// Nodes returns, by id, the nodes that had traffic in the periods that a short span touches.
func Nodes(ctx context.Context, store sinks.Store, span topology.Span) (map[string]topology.Kind, error) {
	return NodesOf(ctx, store, calls.Network, span)
}

// NodesOf is Nodes for any layer.
func NodesOf(ctx context.Context, store sinks.Store, layer calls.Layer, span topology.Span) (map[string]topology.Kind, error) {
	return NodesIn(ctx, store, layer, slices.Collect(rollup.Hours.Units(span)))
}

// NodesIn returns, by id, the nodes in the lists of some units.
func NodesIn(ctx context.Context, store sinks.Store, layer calls.Layer, units []rollup.Unit) (map[string]topology.Kind, error) {
	kinds := map[string]topology.Kind{}
	note := calls.NoteKind
	if layer == calls.Network {
		note = topology.NoteKind
	}
	if len(units) == 0 {
		return kinds, nil
	}
	var at layout.Location
	keys := make([][]byte, len(units))
	for i, unit := range units {
		at = layout.Nodes(layer, unit)
		keys[i] = at.Key
	}
	lists, err := store.Get(ctx, at.Namespace, layout.ID(at.Partition), keys...)
	if err != nil {
		return kinds, fmt.Errorf("read %s: %w", at.Namespace, err)
	}
	for i, list := range lists {
		// A steady fleet has the same list every time.
		if slices.ContainsFunc(lists[:i], func(earlier []byte) bool { return slices.Equal(earlier, list) }) {
			continue
		}
		nodes := &messages.Nodes{}
		if err := proto.Unmarshal(list, nodes); err != nil {
			return kinds, err
		}
		for _, node := range nodes.Endpoints {
			note(kinds, topology.Endpoint(node))
		}
	}
	return kinds, nil
}
