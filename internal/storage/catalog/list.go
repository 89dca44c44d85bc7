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

// A list is joined into one entry once a writer has added one entry for so many of its items, and at least that many.
const itemsPerEntry = 64

// List adds to a unit's list of nodes or of bindings. That is the union of its entries, so writers need no lock, and
// one more item costs one small entry.
type List struct {
	store sinks.Store
	layer calls.Layer
	at    layout.Location
	// listed holds hashes of items that are known to be in the list.
	listed map[uint64]struct{}
	// last is the highest number of an entry that is known, and added how many there are that could be joined.
	last  uint64
	added int
}

// OpenList reads a list.
func OpenList(ctx context.Context, store sinks.Store, list layout.List, layer calls.Layer, unit rollup.Unit) (*List, error) {
	l := &List{store: store, layer: layer, at: list.At(layer, unit), listed: map[uint64]struct{}{}}
	_, keys, err := l.read(ctx)
	l.added = len(keys)
	return l, err
}

// Bytes is about what the list holds in memory.
func (l *List) Bytes() int { return 20 * len(l.listed) }

func (l *List) read(ctx context.Context) (items []string, keys []sinks.Range, err error) {
	err = l.at.Scan(ctx, l.store, sinks.Prefix(l.at.Key), func(entry sinks.Entry) error {
		listed := &messages.List{}
		err := proto.Unmarshal(entry.Value, listed)
		items = append(items, listed.Items...)
		keys = append(keys, sinks.Only(entry.Key))
		if number := entry.Key[len(l.at.Key):]; len(number) > 0 {
			l.last = max(l.last, binary.BigEndian.Uint64(number))
		}
		return err
	})
	for _, item := range items {
		l.listed[xxh3.HashString(item)] = struct{}{}
	}
	return items, keys, err
}

// Add returns once the items are in the list. After an error the list must be opened again.
func (l *List) Add(ctx context.Context, items []string) error {
	var unlisted []string
	for _, item := range items {
		hash := xxh3.HashString(item)
		if _, listed := l.listed[hash]; !listed {
			l.listed[hash] = struct{}{}
			unlisted = append(unlisted, item)
		}
	}
	if len(unlisted) == 0 {
		return nil
	}
	l.added++
	if l.added < max(itemsPerEntry, len(l.listed)/itemsPerEntry) {
		return l.write(ctx, unlisted, nil)
	}
	_, err := l.join(ctx, unlisted)
	return err
}

// join leaves the list as one entry with these items too, and returns it.
func (l *List) join(ctx context.Context, more []string) ([]string, error) {
	items, keys, err := l.read(ctx)
	if err != nil {
		return nil, err
	}
	before := len(items)
	items = append(items, more...)
	slices.Sort(items)
	items = slices.Compact(items)
	l.added = 0
	if len(keys) <= 1 && len(items) == before {
		return items, nil
	}
	return items, l.write(ctx, items, keys)
}

// write puts its entry after all that it replaces, so that a scan which is under way misses nothing.
func (l *List) write(ctx context.Context, items []string, replaced []sinks.Range) error {
	value, err := proto.Marshal(&messages.List{Items: items})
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

// RollUp adds the lists of some periods to those of their days, weeks and months, and leaves each list as one entry.
func RollUp(ctx context.Context, store sinks.Store, layer calls.Layer, periods []topology.Period) error {
	if err := rollUp(ctx, store, layout.Nodes, layer, periods); err != nil {
		return err
	}
	return rollUp(ctx, store, layout.Bindings, layer, periods)
}

func rollUp(ctx context.Context, store sinks.Store, list layout.List, layer calls.Layer, periods []topology.Period) error {
	join := func(unit rollup.Unit, more []string) ([]string, error) {
		l := &List{store: store, layer: layer, at: list.At(layer, unit), listed: map[uint64]struct{}{}}
		return l.join(ctx, more)
	}
	added := map[rollup.Unit]*topology.Interner[string]{}
	for _, p := range periods {
		items, err := join(rollup.Hours.Unit(p.Range().From), nil)
		if err != nil {
			return err
		}
		for level := rollup.Days; level <= rollup.Months; level++ {
			unit := level.Unit(p.Range().From)
			if added[unit] == nil {
				added[unit] = &topology.Interner[string]{}
			}
			for _, item := range items {
				added[unit].ID(item)
			}
		}
	}
	for unit, items := range added {
		if _, err := join(unit, items.Values); err != nil {
			return err
		}
	}
	return nil
}
