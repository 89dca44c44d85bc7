package inbox

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Every is the set of all inboxes, with a bit for each.
const Every = 1<<layout.Inboxes - 1

// Item is one piece of pending work.
type Item struct {
	*messages.Pending
	layout.LaneKey
	Inbox int
	Key   []byte
}

// ReadItem reads a pending key, or one that has been set aside.
func ReadItem(inbox int, entry sinks.Entry) (Item, error) {
	item := Item{Pending: &messages.Pending{}, LaneKey: layout.ReadLaneKey(entry.Key), Inbox: inbox, Key: entry.Key}
	return item, item.UnmarshalVT(entry.Value)
}

// Segment refers to an item that is no notice.
func (i Item) Segment() *messages.PendingSegment {
	return &messages.PendingSegment{Inbox: uint32(i.Inbox), Key: i.Key, Windows: i.Windows}
}

// Lacking returns the windows that lack the work.
func (i Item) Lacking() (windows rollup.Runs) {
	numbers := i.Windows
	switch {
	case i.Notice != nil:
		numbers = []uint32{i.Notice.GetAt().GetWindow()}
	case i.Lane.Stage() == layout.Stage(calls.Trace):
		// Its part does not say when its spans began. Most are of the minutes before they were stored.
		return rollup.Runs{topology.WindowAt(i.Cause / 1000).Near()}
	}
	for _, w := range numbers {
		windows = windows.With(topology.Range{From: topology.Window(w), To: topology.Window(w) + 1})
	}
	return windows
}

// PendingKeys returns the entries that make a segment pending for each lane in which it has a part.
func PendingKeys(cause Cause, id []byte, parts map[*messages.WindowShard]int) ([]sinks.Entry, error) {
	lanes := map[layout.Lane]*messages.Pending{}
	for at, bytes := range parts {
		lane := layout.LaneAt(at)
		if lanes[lane] == nil {
			lanes[lane] = &messages.Pending{}
		}
		lanes[lane].Windows = append(lanes[lane].Windows, at.Window)
		lanes[lane].Bytes += uint64(bytes)
	}
	entries := make([]sinks.Entry, 0, len(lanes))
	for lane, pending := range lanes {
		value, err := pending.MarshalVT()
		if err != nil {
			return nil, err
		}
		entries = append(entries, sinks.Entry{Key: lane.PendingKey(cause, id), Value: value})
	}
	return entries, nil
}

// List returns up to so many items of a range from each of some inboxes, and reports whether there are more.
func List(
	ctx context.Context, store sinks.Store, inboxes uint32, keys sinks.Range, limit int,
) (items []Item, more bool, err error) {
	var pages [layout.Inboxes]sinks.Page
	var scans errgroup.Group
	for inbox := range pages {
		if inboxes&(1<<inbox) != 0 {
			scans.Go(func() (err error) {
				pages[inbox], err = store.Scan(ctx, layout.Segments, layout.ID(inbox), keys, limit)
				return err
			})
		}
	}
	if err := scans.Wait(); err != nil {
		return nil, false, fmt.Errorf("list pending work: %w", err)
	}
	for inbox, page := range pages {
		more = more || page.Next != nil
		for _, entry := range page.Entries {
			item, err := ReadItem(inbox, entry)
			if err != nil {
				return nil, false, fmt.Errorf("list pending work: %w", err)
			}
			items = append(items, item)
		}
	}
	return items, more, nil
}

// ReadParts returns a lane's parts of some segments in one window, in no particular order.
func ReadParts(ctx context.Context, store sinks.Store, m *messages.Merge) ([][]byte, error) {
	at := layout.Lane(m.Turn.Lane).At(topology.Window(m.Window))
	var keys [layout.Inboxes][][]byte
	for _, segment := range m.Segments {
		keys[segment.Inbox] = append(keys[segment.Inbox], layout.Part(layout.ReadLaneKey(segment.Key).ID, at))
	}
	var parts [][]byte
	for inbox, keys := range keys {
		if len(keys) == 0 {
			continue
		}
		values, err := store.Get(ctx, layout.Segments, layout.ID(inbox), keys...)
		if err != nil {
			return nil, fmt.Errorf("read segments: %w", err)
		}
		for _, value := range values {
			// Format 1 may have merged a part. Else only a successor deletes one, and then this lane cannot write.
			if value != nil {
				parts = append(parts, value)
			}
		}
	}
	return parts, nil
}

// Delete removes a lane's pending keys, and its parts of their segments.
func Delete(ctx context.Context, store sinks.Store, segments []*messages.PendingSegment) error {
	var deletes [layout.Inboxes][]sinks.Range
	for _, segment := range segments {
		key := layout.ReadLaneKey(segment.Key)
		keys := deletes[segment.Inbox]
		keys = append(keys, sinks.Only(segment.Key))
		for _, w := range segment.Windows {
			keys = append(keys, sinks.Only(layout.Part(key.ID, key.Lane.At(topology.Window(w)))))
		}
		deletes[segment.Inbox] = keys
	}
	var batches []sinks.Batch
	for inbox, keys := range deletes {
		if len(keys) > 0 {
			batches = append(batches, sinks.Batch{ID: layout.ID(inbox), Deletes: keys})
		}
	}
	if len(batches) == 0 {
		return nil
	}
	if err := store.Write(ctx, layout.Segments, batches...); err != nil {
		return fmt.Errorf("delete finished work: %w", err)
	}
	return nil
}

// SetAside takes a segment out of a lane's pending work. Its parts stay.
func SetAside(ctx context.Context, store sinks.Store, item Item) error {
	value, err := item.MarshalVT()
	if err != nil {
		return err
	}
	return store.Write(ctx, layout.Segments, sinks.Batch{
		ID:      layout.ID(item.Inbox),
		If:      []sinks.Entry{{Key: item.Key, Value: value}},
		Deletes: []sinks.Range{sinks.Only(item.Key)},
		Puts:    []sinks.Entry{{Key: layout.AsideKey(item.Key), Value: value}},
	})
}
