package pebblestore

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
)

// Pebble's estimates count whole blocks at each level, and what was replaced or deleted until that is compacted, so
// they are far off for little data. The smallest spans are read instead: any under countBelow, and countBudget in all.
const countBelow, countBudget = 128 << 10, 128 << 20

const flushLimit = 2 * time.Second

// Sizes implements sinks.Engine.
func (s *Store) Sizes(ctx context.Context, spans []sinks.Span) (sizes []int64, err error) {
	err = s.use(func(db *database) (err error) {
		if sizes, err = db.estimate(spans); err != nil {
			return err
		}
		order := make([]int, len(spans))
		for i := range order {
			order[i] = i
		}
		slices.SortFunc(order, func(a, b int) int { return cmp.Compare(sizes[a], sizes[b]) })
		var read int64
		for _, i := range order {
			if read += sizes[i]; err != nil || read > countBudget && sizes[i] >= countBelow {
				break
			}
			sizes[i], err = db.count(rules.Flat(spans[i]))
			err = cmp.Or(err, ctx.Err())
		}
		return err
	})
	return sizes, err
}

func (d *database) estimate(spans []sinks.Span) ([]int64, error) {
	sizes := make([]int64, len(spans))
	err := d.flush()
	for i := 0; i < len(spans) && err == nil; i++ {
		if keys := rules.Flat(spans[i]); !rules.IsEmpty(keys) {
			var size uint64
			size, err = d.pebble.EstimateDiskUsage(keys.From, keys.To)
			sizes[i] = int64(size)
		}
	}
	return sizes, err
}

// flush is because Pebble's estimates leave out what is still in memory. A slow or failed disk only makes them lower.
func (d *database) flush() error {
	if d.fuse.err() == nil {
		flushed, err := d.pebble.AsyncFlush()
		if err != nil {
			return err
		}
		select {
		case <-flushed:
		case <-time.After(flushLimit):
		}
	}
	return nil
}

func (d *database) count(keys sinks.Range) (size int64, err error) {
	if rules.IsEmpty(keys) {
		return 0, nil
	}
	iterator, err := d.iterate(keys)
	if err != nil {
		return 0, err
	}
	for iterator.First(); iterator.Valid(); iterator.Next() {
		value := iterator.LazyValue()
		size += int64(len(iterator.Key()) + value.Len())
	}
	return size, iterator.Close()
}

// Usage implements sinks.Engine. The reserve is not free.
func (s *Store) Usage(context.Context) (sinks.Usage, error) {
	usage := sinks.Usage{Free: -1}
	if free := s.folder.free(); free != math.MaxUint64 {
		usage.Free = int64(free - min(free, s.folder.reserve))
	}
	err := s.use(func(db *database) error {
		usage.Used = int64(db.pebble.Metrics().DiskSpaceUsage())
		return nil
	})
	return usage, err
}
