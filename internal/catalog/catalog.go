// Package catalog keeps, for each period, which nodes had traffic and what each feed reported.
package catalog

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/calls"
	"github.com/svcmap/svcmap/internal/layout"
	"github.com/svcmap/svcmap/internal/topology"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Note returns the writes that add what some windows of one layer and period derived.
func Note(ctx context.Context, store sinks.Store, layer calls.Layer, p topology.Period, derived map[*messages.WindowShard]*messages.Derived) ([]*messages.Write, error) {
	feeds := &messages.Feeds{Windows: map[uint32]*messages.WindowFeeds{}}
	stored, err := layout.Feeds(layer, p).Get(ctx, store)
	if err != nil {
		return nil, err
	}
	if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(stored, feeds); err != nil {
		return nil, err
	}
	fresh := map[string]struct{}{}
	for at, d := range derived {
		if len(d.Feeds) > 0 || layer != calls.Network {
			noteFeeds(feeds, at, d)
		}
		for _, node := range d.Nodes {
			fresh[node] = struct{}{}
		}
	}
	coverage, err := layout.Feeds(layer, p).Encode(feeds)
	if err != nil || len(fresh) == 0 {
		return []*messages.Write{coverage}, err
	}
	nodes, err := addNodes(ctx, store, layout.Nodes(layer, p), fresh)
	return []*messages.Write{coverage, nodes}, err
}

func noteFeeds(feeds *messages.Feeds, at *messages.WindowShard, d *messages.Derived) {
	if feeds.Windows[at.Window] == nil {
		feeds.Windows[at.Window] = &messages.WindowFeeds{}
	}
	// Merging replaces the entries of maps.
	update := &messages.WindowFeeds{Feeds: d.Feeds}
	if delete(feeds.Windows[at.Window].Counters, at.Shard); len(d.Counters) > 0 {
		update.Counters = map[uint32]*messages.Counters{at.Shard: {Values: d.Counters}}
	}
	proto.Merge(feeds.Windows[at.Window], update)
}

func addNodes(ctx context.Context, store sinks.Store, at layout.Location, fresh map[string]struct{}) (*messages.Write, error) {
	nodes := &messages.Nodes{}
	if err := at.Read(ctx, store, nodes); err != nil {
		return nil, err
	}
	for _, known := range nodes.Endpoints {
		delete(fresh, known)
	}
	if len(fresh) == 0 {
		return &messages.Write{}, nil
	}
	for node := range fresh {
		nodes.Endpoints = append(nodes.Endpoints, node)
	}
	slices.Sort(nodes.Endpoints)
	return at.Encode(nodes)
}

// Nodes returns, by id, the nodes that had traffic in the periods that the span touches.
func Nodes(ctx context.Context, store sinks.Store, span topology.Span) (map[string]topology.Kind, error) {
	return NodesOf(ctx, store, calls.Network, span)
}

// NodesOf is Nodes for any layer.
func NodesOf(ctx context.Context, store sinks.Store, layer calls.Layer, span topology.Span) (map[string]topology.Kind, error) {
	kinds, note := map[string]topology.Kind{}, calls.NoteKind
	if layer == calls.Network {
		note = topology.NoteKind
	}
	err := scan(ctx, store, layer, span, layout.Nodes, func(nodes *messages.Nodes) {
		for _, node := range nodes.Endpoints {
			note(kinds, topology.Endpoint(node))
		}
	})
	return kinds, err
}

// Coverage returns what each feed reported in each window of the periods that the span touches.
func Coverage(ctx context.Context, store sinks.Store, span topology.Span) (map[topology.Window]map[string]*messages.Coverage, error) {
	coverage := map[topology.Window]map[string]*messages.Coverage{}
	err := scan(ctx, store, calls.Network, span, layout.Feeds, func(feeds *messages.Feeds) {
		for w, reported := range feeds.Windows {
			coverage[topology.Window(w)] = reported.Feeds
		}
	})
	return coverage, err
}

// Counters returns the sum of each counter, in each window with input of the periods that the span touches.
func Counters(ctx context.Context, store sinks.Store, layer calls.Layer, span topology.Span) (map[topology.Window]map[string]uint64, error) {
	counters := map[topology.Window]map[string]uint64{}
	err := scan(ctx, store, layer, span, layout.Feeds, func(feeds *messages.Feeds) {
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

func scan[M any, P interface {
	*M
	proto.Message
}](ctx context.Context, store sinks.Store, layer calls.Layer, span topology.Span, locate func(calls.Layer, topology.Period) layout.Location, visit func(P)) error {
	if span.From >= span.To {
		return nil
	}
	first := locate(layer, span.From.Period())
	keys := sinks.Range{From: first.Key, To: locate(layer, (span.To-1).Period()+1).Key}
	return first.Scan(ctx, store, keys, func(entry sinks.Entry) error {
		message := P(new(M))
		if err := proto.Unmarshal(entry.Value, message); err != nil {
			return err
		}
		visit(message)
		return nil
	})
}
