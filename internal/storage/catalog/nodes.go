package catalog

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// longList is the size in bytes from which comparing a list with the others costs less than reading it.
const longList = 4 << 10

// Nodes returns, by id, the nodes that had traffic in the periods that a short span touches.
func Nodes(ctx context.Context, store sinks.Store, span topology.Range) (map[string]topology.Kind, error) {
	return NodesIn(ctx, store, calls.Network, slices.Collect(rollup.Hours.Units(span)))
}

// NodesIn returns, by id, the nodes in the lists of some units.
func NodesIn(ctx context.Context, store sinks.Store, layer calls.Layer, units []rollup.Unit) (map[string]topology.Kind, error) {
	return readNodes(ctx, store, layer, units, func(string) {})
}

// Listing is the nodes in some lists.
type Listing struct {
	Kinds map[string]topology.Kind
	// Callers holds the ids of those that may have links out. They are sorted.
	Callers []string
}

// ListingOf reads the lists of some units.
func ListingOf(ctx context.Context, store sinks.Store, layer calls.Layer, units []rollup.Unit) (Listing, error) {
	var callers []string
	kinds, err := readNodes(ctx, store, layer, units, func(id string) { callers = append(callers, id) })
	slices.Sort(callers)
	return Listing{Kinds: kinds, Callers: slices.Clone(slices.Compact(callers))}, err
}

// readNodes gives calling the id in each item that may have links out.
func readNodes(
	ctx context.Context, store sinks.Store, layer calls.Layer, units []rollup.Unit, calling func(id string),
) (map[string]topology.Kind, error) {
	kinds := map[string]topology.Kind{}
	note := calls.NoteKind
	if layer == calls.Network {
		note = topology.NoteKind
	}
	return kinds, readLists(ctx, store, layout.Nodes, layer, units, func(item string) {
		node, onlyCalled := strings.CutSuffix(item, layout.OnlyCalled)
		note(kinds, topology.Endpoint(node))
		if !onlyCalled {
			calling(topology.Endpoint(node).Node())
		}
	})
}

// BindingsIn returns the bindings in the lists of some units. One may be there twice.
func BindingsIn(ctx context.Context, store sinks.Store, layer calls.Layer, units []rollup.Unit) ([]calls.Binding, error) {
	var bindings []calls.Binding
	err := readLists(ctx, store, layout.Bindings, layer, units, func(stored string) {
		bindings = append(bindings, calls.ParseBinding(stored))
	})
	return bindings, err
}

func readLists(
	ctx context.Context, store sinks.Store, list layout.List, layer calls.Layer, units []rollup.Unit, visit func(string),
) error {
	var long [][]byte
	for _, unit := range units {
		at := list.At(layer, unit)
		err := at.Scan(ctx, store, sinks.Prefix(at.Key), func(entry sinks.Entry) error {
			// A steady fleet has the same list every time.
			if len(entry.Value) >= longList {
				if slices.ContainsFunc(long, func(earlier []byte) bool { return slices.Equal(earlier, entry.Value) }) {
					return nil
				}
				long = append(long, entry.Value)
			}
			listed := &messages.List{}
			err := proto.Unmarshal(entry.Value, listed)
			for _, item := range listed.Items {
				visit(item)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
