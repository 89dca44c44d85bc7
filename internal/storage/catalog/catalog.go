// Package catalog keeps what is stored of each layer, which nodes had traffic, and what each feed reported.
package catalog

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Shelf reads what is stored of a layer. After an error it is empty.
func Shelf(ctx context.Context, store sinks.Store, layer calls.Layer) (*rollup.Shelf, error) {
	stored, err := layout.Shelf(layer).Get(ctx, store)
	if err != nil {
		return &rollup.Shelf{}, err
	}
	shelf, err := rollup.DecodeShelf(stored)
	return cmp.Or(shelf, &rollup.Shelf{}), err
}

// Shelves reads that of each layer.
func Shelves(ctx context.Context, store sinks.Store) (shelves rollup.Shelves, err error) {
	for layer := range shelves {
		shelves[layer], err = Shelf(ctx, store, calls.Layer(layer))
		if err != nil {
			return shelves, err
		}
	}
	return shelves, nil
}

// NoteFeeds returns the write that adds the reports and counters of some windows of one layer and period.
func NoteFeeds(ctx context.Context, store sinks.Store, layer calls.Layer, p topology.Period, derived map[*messages.WindowShard]*messages.Derived) (*messages.Write, error) {
	feeds := &messages.Feeds{Windows: map[uint32]*messages.WindowFeeds{}}
	stored, err := layout.Feeds(layer, p).Get(ctx, store)
	if err != nil {
		return nil, err
	}
	if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(stored, feeds); err != nil {
		return nil, err
	}
	for at, d := range derived {
		if len(d.Feeds) > 0 || layer != calls.Network {
			noteFeeds(feeds, at, d)
		}
	}
	return layout.Feeds(layer, p).Encode(feeds)
}

func noteFeeds(feeds *messages.Feeds, at *messages.WindowShard, d *messages.Derived) {
	if feeds.Windows[at.Window] == nil {
		feeds.Windows[at.Window] = &messages.WindowFeeds{}
	}
	// Merging replaces the entries of maps.
	update := &messages.WindowFeeds{Feeds: d.Feeds}
	delete(feeds.Windows[at.Window].Counters, at.Shard)
	if len(d.Counters) > 0 {
		update.Counters = map[uint32]*messages.Counters{at.Shard: {Values: d.Counters}}
	}
	proto.Merge(feeds.Windows[at.Window], update)
}

// Coverage returns what each feed reported in each window of the periods that the span touches.
func Coverage(ctx context.Context, store sinks.Store, span topology.Span) (map[topology.Window]map[string]*messages.Coverage, error) {
	coverage := map[topology.Window]map[string]*messages.Coverage{}
	err := scan(ctx, store, calls.Network, span, func(feeds *messages.Feeds) {
		for w, reported := range feeds.Windows {
			coverage[topology.Window(w)] = reported.Feeds
		}
	})
	return coverage, err
}

// Counters returns the sum of each counter, in each window with input of the periods that the span touches.
func Counters(ctx context.Context, store sinks.Store, layer calls.Layer, span topology.Span) (map[topology.Window]map[string]uint64, error) {
	counters := map[topology.Window]map[string]uint64{}
	err := scan(ctx, store, layer, span, func(feeds *messages.Feeds) {
		for w, reported := range feeds.Windows {
			sums := map[string]uint64{}
			for _, shard := range reported.Counters {
				for name, n := range shard.Values {
					sums[name] += n
				}
			}
			counters[topology.Window(w)] = sums
		}
	})
	return counters, err
}

func scan(ctx context.Context, store sinks.Store, layer calls.Layer, span topology.Span, visit func(*messages.Feeds)) error {
	if span.Empty() {
		return nil
	}
	first := layout.Feeds(layer, span.From.Period())
	keys := sinks.Range{From: first.Key, To: layout.Feeds(layer, (span.To-1).Period()+1).Key}
	return first.Scan(ctx, store, keys, func(entry sinks.Entry) error {
		feeds := &messages.Feeds{}
		err := proto.Unmarshal(entry.Value, feeds)
		visit(feeds)
		return err
	})
}
