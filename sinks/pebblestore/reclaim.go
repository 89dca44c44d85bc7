package pebblestore

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
)

// everything is the range of all flat keys. None has so many of the highest byte, since its names end in a zero.
func everything() sinks.Range {
	return sinks.Range{From: []byte{0}, To: bytes.Repeat([]byte{0xff}, 2*sinks.MaxNameSize+3)}
}

// garbage is the ranges of flat keys whose deleted values may still be on disk. Left to itself, Pebble drops those only
// as new data pushes them down, and a nearly full disk gets none.
type garbage struct {
	mutex  sync.Mutex
	ranges []sinks.Range
	added  chan struct{}
}

func (g *garbage) add(ranges ...sinks.Range) {
	if len(ranges) == 0 {
		return
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for _, keys := range ranges {
		g.ranges = slices.DeleteFunc(g.ranges, func(old sinks.Range) bool {
			return bytes.Compare(keys.From, old.From) <= 0 && bytes.Equal(keys.To, old.To)
		})
		g.ranges = append(g.ranges, keys)
	}
	select {
	case g.added <- struct{}{}:
	default:
	}
}

// take returns the range that has waited longest.
func (g *garbage) take() (keys sinks.Range, found bool) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if len(g.ranges) == 0 {
		return keys, false
	}
	keys = g.ranges[0]
	g.ranges = g.ranges[1:]
	return keys, true
}

// reclaimLoop compacts the garbage. Ranges take turns, so that a large one does not hold up an expiry.
func (s *Store) reclaimLoop() {
	for s.closing.Err() == nil {
		keys, found := s.garbage.take()
		if !found {
			select {
			case <-s.garbage.added:
			case <-s.closing.Done():
			}
			continue
		}
		var rest []sinks.Range
		err := s.use(func(db *database) (err error) {
			rest, err = db.compactStart(s.closing, keys)
			return err
		})
		if err != nil {
			s.options.Logger.Debug("a part of the store was not compacted", "error", err)
		}
		s.garbage.add(rest...)
	}
}

// compactStart compacts a range up to the next file of the last level, and returns what is left. A compaction
// keeps its input until it ends, so a wider one might not fit.
func (d *database) compactStart(ctx context.Context, keys sinks.Range) (rest []sinks.Range, err error) {
	if err := d.fuse.err(); err != nil {
		return nil, err
	}
	levels, err := d.pebble.SSTables(pebble.WithKeyRangeFilter(keys.From, keys.To))
	if err != nil {
		return nil, err
	}
	for _, file := range levels[len(levels)-1] {
		if start := file.Smallest.UserKey; bytes.Compare(keys.From, start) < 0 && bytes.Compare(start, keys.To) < 0 {
			rest = []sinks.Range{{From: bytes.Clone(start), To: keys.To}}
			keys.To = start
			break
		}
	}
	return rest, d.pebble.Compact(ctx, keys.From, keys.To, false)
}

// Purge implements sinks.Engine.
func (s *Store) Purge(ctx context.Context, space sinks.Space) error {
	keys := rules.Flat(sinks.Span{Space: space})
	return s.use(func(db *database) error { return db.pebble.Compact(ctx, keys.From, keys.To, false) })
}
