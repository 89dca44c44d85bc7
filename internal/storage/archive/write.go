// Package archive copies paired spans from the store to Parquet, each once, and reads them back from both.
package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// A batch ends after this many spans, which bounds its memory, or this many blocks.
const batchSpans, batchBlocks = 128 << 10, 4096

// Archive is safe for concurrent use, by any number of members.
type Archive struct {
	Store sinks.Store
	// Blobs may be nil if nothing is ever written.
	Blobs  blobs.Store
	Shards int
}

// cursor is a shard's progress. Each save is conditional, so of two writers only one gets on.
type cursor struct {
	messages.SpanArchive
	at     layout.Location
	stored []byte
}

func (a *Archive) cursor(ctx context.Context, shard uint32) (c *cursor, err error) {
	c = &cursor{at: layout.SpanArchive(shard)}
	if c.stored, err = c.at.Get(ctx, a.Store); err != nil {
		return nil, err
	}
	return c, proto.Unmarshal(c.stored, &c.SpanArchive)
}

func (c *cursor) save(ctx context.Context, store sinks.Store) error {
	encoded, err := proto.Marshal(&c.SpanArchive)
	if err != nil {
		return err
	}
	before := c.stored
	c.stored = encoded
	return store.Write(ctx, c.at.Namespace, sinks.Batch{
		ID: layout.ID(c.at.Partition), If: []sinks.Entry{{Key: c.at.Key, Value: before}}, Puts: []sinks.Entry{{Key: c.at.Key, Value: encoded}},
	})
}

// Write archives all that a shard has paired so far.
func (a *Archive) Write(ctx context.Context, shard uint32) error {
	state := &messages.SpanShard{}
	if err := layout.State(layout.Pairer(shard)).Read(ctx, a.Store, state); err != nil {
		return err
	}
	c, err := a.cursor(ctx, shard)
	for set := new(traces.Set); err == nil && c.Done < state.NextBlock; set.Reset() {
		err = a.writeBatch(ctx, c, set, shard, state.NextBlock)
	}
	if err == nil || errors.Is(err, sinks.ErrConflict) {
		return nil // another member has taken over
	}
	return fmt.Errorf("archive spans: %w", err)
}

// writeBatch records its blocks before it writes a file, so that a repeat writes the same files under the same names.
func (a *Archive) writeBatch(ctx context.Context, c *cursor, set *traces.Set, shard, end uint32) error {
	repeat := c.Planned > c.Done
	next := c.Done
	end = min(end, c.Done+batchBlocks)
	if repeat {
		end = c.Planned
	}
	set.Spans = slices.Grow(set.Spans, min(int(end-c.Done)*traces.BlockSpans, batchSpans+2*traces.BlockSpans))
	err := a.blocks(ctx, shard, c.Done, end, func(block []byte) (bool, error) {
		next++
		err := set.Decode(block, nil)
		return repeat || len(set.Spans) < batchSpans, err
	})
	if err == nil && next == c.Done {
		err = traces.ErrDamaged
	}
	if err == nil && !repeat {
		c.Planned = next
		err = c.save(ctx, a.Store)
	}
	if err == nil {
		err = a.writeFiles(ctx, set, file{shard: shard, block: c.Done})
	}
	if err != nil {
		return err
	}
	c.Done = c.Planned
	return c.save(ctx, a.Store)
}

// blocks visits a shard's blocks from one number up to another, while visit asks for more.
func (a *Archive) blocks(ctx context.Context, shard, from, to uint32, visit func([]byte) (more bool, err error)) error {
	const atOnce = 8
	at := layout.SpanBlock(shard, from)
	for keys := (sinks.Range{From: at.Key, To: layout.SpanBlock(shard, to).Key}); keys.From != nil; {
		page, err := a.Store.Scan(ctx, at.Namespace, layout.ID(at.Partition), keys, atOnce)
		if err != nil {
			return err
		}
		for _, entry := range page.Entries {
			if more, err := visit(entry.Value); err != nil || !more {
				return err
			}
		}
		keys.From = page.Next
	}
	return nil
}

type place struct {
	extra bool
	hour  int64
}

func (a *Archive) writeFiles(ctx context.Context, set *traces.Set, f file) error {
	for at, spans := range places(set) {
		f.first = spans[0].Start / 1e6
		f.last = 0
		for i := range spans {
			f.first = min(f.first, spans[i].Start/1e6)
			f.last = max(f.last, spans[i].Start/1e6)
		}
		name := f.named(spansTable)
		if at.extra {
			name = f.named(extrasTable)
		}
		content, err := encode(&set.Shapes, spans)
		if err != nil {
			return err
		}
		if err := a.Blobs.Put(ctx, name, content); err != nil {
			return err
		}
	}
	return nil
}

// places sorts the spans into files. Those that go with the first, as nearly all do, stay where they are.
func places(set *traces.Set) map[place][]traces.Span {
	placeOf := func(span *traces.Span) place {
		return place{set.Shapes.At(span.Shape).Flags&(traces.Link|traces.Amends) != 0, span.Start / hour}
	}
	all := map[place][]traces.Span{}
	usual := placeOf(&set.Spans[0])
	kept := set.Spans[:0]
	for _, span := range set.Spans {
		if at := placeOf(&span); at == usual {
			kept = append(kept, span)
		} else {
			all[at] = append(all[at], span)
		}
	}
	all[usual] = kept
	return all
}
