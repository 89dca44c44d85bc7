package pebblestore

import (
	"cmp"
	"context"
	"time"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
)

// countBelow is the estimate under which a span is read instead. Pebble's own counts whole blocks at each level,
// so it is far off for little data.
const countBelow = 128 << 10

const flushLimit = 2 * time.Second

// Sizes implements sinks.Engine.
func (s *Store) Sizes(ctx context.Context, spans []sinks.Span) ([]int64, error) {
	sizes := make([]int64, len(spans))
	return sizes, s.use(func(db *database) (err error) {
		err = db.flush()
		for i := 0; i < len(spans) && err == nil; i++ {
			sizes[i], err = db.size(rules.Flat(spans[i]))
			err = cmp.Or(err, ctx.Err())
		}
		return err
	})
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

func (d *database) size(keys sinks.Range) (size int64, err error) {
	if rules.IsEmpty(keys) {
		return 0, nil
	}
	if estimate, err := d.pebble.EstimateDiskUsage(keys.From, keys.To); err != nil || estimate >= countBelow {
		return int64(estimate), err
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
	if disk, err := s.options.FS.GetDiskUsage(s.dir); err == nil && disk.TotalBytes > 0 {
		usage.Free = int64(disk.AvailBytes - min(disk.AvailBytes, s.options.ReserveBytes))
	}
	err := s.use(func(db *database) error {
		usage.Used = int64(db.pebble.Metrics().DiskSpaceUsage())
		return nil
	})
	return usage, err
}
