// Package catalog keeps, for each period, which nodes had traffic and what each feed reported.
package catalog

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/layout"
	"github.com/svcmap/svcmap/internal/topology"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Note returns the writes that add what some windows of one period derived.
func Note(ctx context.Context, store sinks.Store, p topology.Period, derived map[*messages.WindowShard]*messages.Derived) ([]*messages.Write, error) {
	feeds := &messages.Feeds{}
	if err := layout.Feeds(p).Read(ctx, store, feeds); err != nil {
		return nil, err
	}
	if feeds.Windows == nil {
		feeds.Windows = map[uint32]*messages.WindowFeeds{}
	}
	fresh := map[string]struct{}{}
	for at, d := range derived {
		if len(d.Feeds) > 0 {
			feeds.Windows[at.Window] = &messages.WindowFeeds{Feeds: d.Feeds}
		}
		for _, node := range d.Nodes {
			fresh[node] = struct{}{}
		}
	}
	coverage, err := layout.Feeds(p).Encode(feeds)
	if err != nil || len(fresh) == 0 {
		return []*messages.Write{coverage}, err
	}
	nodes, err := addNodes(ctx, store, p, fresh)
	return []*messages.Write{coverage, nodes}, err
}

func addNodes(ctx context.Context, store sinks.Store, p topology.Period, fresh map[string]struct{}) (*messages.Write, error) {
	nodes := &messages.Nodes{}
	if err := layout.Nodes(p).Read(ctx, store, nodes); err != nil {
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
	return layout.Nodes(p).Encode(nodes)
}

// Nodes returns, by id, the nodes that had traffic in the periods that the span touches.
func Nodes(ctx context.Context, store sinks.Store, span topology.Span) (map[string]topology.Kind, error) {
	kinds := map[string]topology.Kind{}
	err := scan(ctx, store, span, layout.Nodes, func(nodes *messages.Nodes) {
		for _, node := range nodes.Endpoints {
			topology.NoteKind(kinds, topology.Endpoint(node))
		}
	})
	return kinds, err
}

// Coverage returns what each feed reported in each window of the periods that the span touches.
func Coverage(ctx context.Context, store sinks.Store, span topology.Span) (map[topology.Window]map[string]*messages.Coverage, error) {
	coverage := map[topology.Window]map[string]*messages.Coverage{}
	err := scan(ctx, store, span, layout.Feeds, func(feeds *messages.Feeds) {
		for w, reported := range feeds.Windows {
			coverage[topology.Window(w)] = reported.Feeds
		}
	})
	return coverage, err
}

func scan[M any, P interface {
	*M
	proto.Message
}](ctx context.Context, store sinks.Store, span topology.Span, locate func(topology.Period) layout.Location, visit func(P)) error {
	if span.From >= span.To {
		return nil
	}
	first := locate(span.From.Period())
	keys := sinks.Range{From: first.Key, To: locate((span.To - 1).Period() + 1).Key}
	return first.Scan(ctx, store, keys, func(entry sinks.Entry) error {
		message := P(new(M))
		if err := proto.Unmarshal(entry.Value, message); err != nil {
			return err
		}
		visit(message)
		return nil
	})
}
