package catalog

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// A list is joined into one entry once a writer has added one entry for so many of its nodes, and at least that many.
const nodesPerEntry = 64

// NodeList adds to the list of one unit's nodes. The list is the union of its entries, so writers need no lock, and
// one more node costs one small entry.
type NodeList struct {
	store sinks.Store
	layer calls.Layer
	at    layout.Location
	// listed holds hashes of endpoints that are known to be in the list.
	listed map[uint64]struct{}
	// last is the highest number of an entry that is known, and added how many there are that could be joined.
	last  uint64
	added int
}

// OpenNodeList reads a list.
func OpenNodeList(ctx context.Context, store sinks.Store, layer calls.Layer, unit rollup.Unit) (*NodeList, error) {
	l := &NodeList{store: store, layer: layer, at: layout.Nodes(layer, unit), listed: map[uint64]struct{}{}}
	_, keys, err := l.read(ctx)
	l.added = len(keys)
	return l, err
}

// Bytes is about what the list holds in memory.
func (l *NodeList) Bytes() int { return 20 * len(l.listed) }

func (l *NodeList) read(ctx context.Context) (endpoints []string, keys []sinks.Range, err error) {
	err = l.at.Scan(ctx, l.store, sinks.Prefix(l.at.Key), func(entry sinks.Entry) error {
		nodes := &messages.Nodes{}
		err := proto.Unmarshal(entry.Value, nodes)
		endpoints = append(endpoints, nodes.Endpoints...)
		keys = append(keys, sinks.Only(entry.Key))
		if number := entry.Key[len(l.at.Key):]; len(number) > 0 {
			l.last = max(l.last, binary.BigEndian.Uint64(number))
		}
		return err
	})
	for _, endpoint := range endpoints {
		l.listed[xxh3.HashString(endpoint)] = struct{}{}
	}
	return endpoints, keys, err
}

// Add returns once the endpoints are in the list. After an error the list must be opened again.
func (l *NodeList) Add(ctx context.Context, endpoints []string) error {
	var unlisted []string
	for _, endpoint := range endpoints {
		hash := xxh3.HashString(endpoint)
		if _, listed := l.listed[hash]; !listed {
			l.listed[hash] = struct{}{}
			unlisted = append(unlisted, endpoint)
		}
	}
	if len(unlisted) == 0 {
		return nil
	}
	l.added++
	if l.added < max(nodesPerEntry, len(l.listed)/nodesPerEntry) {
		return l.write(ctx, unlisted, nil)
	}
	_, err := l.join(ctx, unlisted)
	return err
}

// join leaves the list as one entry with these endpoints too, and returns it.
func (l *NodeList) join(ctx context.Context, more []string) ([]string, error) {
	endpoints, keys, err := l.read(ctx)
	if err != nil {
		return nil, err
	}
	before := len(endpoints)
	endpoints = append(endpoints, more...)
	slices.Sort(endpoints)
	endpoints = slices.Compact(endpoints)
	l.added = 0
	if len(keys) <= 1 && len(endpoints) == before {
		return endpoints, nil
	}
	return endpoints, l.write(ctx, endpoints, keys)
}

// write puts its entry after all that it replaces, so that a scan which is under way misses nothing.
func (l *NodeList) write(ctx context.Context, endpoints []string, replaced []sinks.Range) error {
	value, err := proto.Marshal(&messages.Nodes{Endpoints: endpoints})
	if err != nil {
		return err
	}
	l.last++
	version := binary.AppendUvarint(nil, rand.Uint64())
	key := slices.Concat(layout.InRound(l.at, l.last).Key, version)
	puts := []sinks.Entry{{Key: key, Value: value}, {Key: layout.NodesVersion(l.layer).Key, Value: version}}
	batch := sinks.Batch{ID: layout.ID(l.at.Partition), Deletes: replaced, Puts: puts}
	if err := l.store.Write(ctx, l.at.Namespace, batch); err != nil {
		return fmt.Errorf("write %s: %w", l.at.Namespace, err)
	}
	return nil
}

// RollUp adds the nodes of some periods to the lists of their days, weeks and months, and leaves each list as one entry.
func RollUp(ctx context.Context, store sinks.Store, layer calls.Layer, periods []topology.Period) error {
	join := func(unit rollup.Unit, more []string) ([]string, error) {
		l := &NodeList{store: store, layer: layer, at: layout.Nodes(layer, unit), listed: map[uint64]struct{}{}}
		return l.join(ctx, more)
	}
	added := map[rollup.Unit]*topology.Interner[string]{}
	for _, p := range periods {
		endpoints, err := join(rollup.Hours.Unit(p.Range().From), nil)
		if err != nil {
			return err
		}
		for level := rollup.Days; level <= rollup.Months; level++ {
			unit := level.Unit(p.Range().From)
			if added[unit] == nil {
				added[unit] = &topology.Interner[string]{}
			}
			for _, endpoint := range endpoints {
				added[unit].ID(endpoint)
			}
		}
	}
	for unit, endpoints := range added {
		if _, err := join(unit, endpoints.Values); err != nil {
			return err
		}
	}
	return nil
}
