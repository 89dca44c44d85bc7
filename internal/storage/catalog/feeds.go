package catalog

import (
	"bytes"
	"context"
	"maps"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// NoteReports returns the write that stores a lane's reports on some windows of one period. It has no key if they are
// stored already.
func NoteReports(
	ctx context.Context, store sinks.Store, lane layout.Lane, p topology.Period, reports []*messages.WindowReport,
) (*messages.Write, error) {
	at := layout.FeedsOfLane(lane, p)
	stored, err := at.Get(ctx, store)
	if err != nil {
		return nil, err
	}
	page := &messages.Feeds{Windows: map[uint32]*messages.WindowFeeds{}}
	if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(stored, page); err != nil {
		return nil, err
	}
	for _, report := range reports {
		counters := map[uint32]*messages.Counters{uint32(lane.Shard()): {Values: report.Counters}}
		page.Windows[report.Window] = &messages.WindowFeeds{Feeds: report.Feeds, Counters: counters}
	}
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(page)
	if bytes.Equal(encoded, stored) {
		return &messages.Write{}, err
	}
	return at.Put(encoded), err
}

// Coverage returns what each feed reported in each window of the periods that the span touches.
func Coverage(
	ctx context.Context, store sinks.Store, span topology.Range,
) (map[topology.Window]map[string]*messages.Coverage, error) {
	reports, err := readReports(ctx, store, calls.Network, span)
	coverage := make(map[topology.Window]map[string]*messages.Coverage, len(reports))
	for w, reported := range reports {
		coverage[w] = reported.Feeds
	}
	return coverage, err
}

// Counters returns the sum of each counter, in each window with input of the periods that the span touches.
func Counters(
	ctx context.Context, store sinks.Store, layer calls.Layer, span topology.Range,
) (map[topology.Window]map[string]uint64, error) {
	reports, err := readReports(ctx, store, layer, span)
	counters := make(map[topology.Window]map[string]uint64, len(reports))
	for w, reported := range reports {
		counters[w] = map[string]uint64{}
		for _, shard := range reported.Counters {
			for name, n := range shard.Values {
				counters[w][name] += n
			}
		}
	}
	return counters, err
}

// readReports joins the lanes' pages. They come after the page of format 1, and so replace what that has of them.
func readReports(
	ctx context.Context, store sinks.Store, layer calls.Layer, span topology.Range,
) (map[topology.Window]*messages.WindowFeeds, error) {
	reports := map[topology.Window]*messages.WindowFeeds{}
	if span.Empty() {
		return reports, nil
	}
	first := layout.Feeds(layer, span.From.Period())
	keys := sinks.Range{From: first.Key, To: layout.Feeds(layer, (span.To-1).Period()+1).Key}
	return reports, first.Scan(ctx, store, keys, func(entry sinks.Entry) error {
		page := &messages.Feeds{}
		err := proto.Unmarshal(entry.Value, page)
		for number, more := range page.Windows {
			w := topology.Window(number)
			if reports[w] == nil {
				reports[w] = &messages.WindowFeeds{
					Feeds: map[string]*messages.Coverage{}, Counters: map[uint32]*messages.Counters{},
				}
			}
			maps.Copy(reports[w].Feeds, more.Feeds)
			maps.Copy(reports[w].Counters, more.Counters)
		}
		return err
	})
}
