package archive

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/svcmap/svcmap/internal/layers/traces"
)

// Scan describes a reading of spans.
type Scan struct {
	// From and To are a half-open range in microseconds. Spans outside it may be read too, and a span more than once.
	From, To int64
	// Wanted, if set, chooses the traces.
	Wanted func(traces.TraceID) bool
	// MaxRows ends the reading after about this many rows of Parquet, latest first, and as many from the store.
	MaxRows int
	// Into takes the spans. Took, if set, is called after each file or block, and may empty it.
	Into *traces.Set
	Took func()
	// Enough, if set, is asked after that whether to stop.
	Enough func() bool
}

// lastMicros keeps the year in a name at four digits.
const lastMicros = 1 << 54

// Read reads from the store what is not yet archived, and then the files. It reports whether it got through all.
func (a *Archive) Read(ctx context.Context, scan Scan) (whole bool, err error) {
	if scan.Took == nil {
		scan.Took = func() {}
	}
	if scan.Enough == nil {
		scan.Enough = func() bool { return false }
	}
	// The store comes first, so that a block which is archived meanwhile is found in one or the other.
	whole = true
	for shard := range uint32(a.Shards) {
		all, err := a.readRecent(ctx, shard, scan)
		whole = whole && all
		if err != nil {
			return false, fmt.Errorf("read spans: %w", err)
		}
	}
	if a.Blobs == nil {
		return whole, nil
	}
	files, err := a.list(ctx, scan)
	if err != nil {
		return false, fmt.Errorf("list spans: %w", err)
	}
	for _, f := range files {
		if scan.MaxRows <= 0 || scan.Enough() {
			return false, nil
		}
		content, err := a.Blobs.Get(ctx, f.name)
		rows := 0
		if err = cmp.Or(err, ctx.Err()); err == nil {
			rows, err = decode(content, scan.Into, scan.Wanted)
		}
		if err != nil {
			return false, fmt.Errorf("read %s: %w", f.name, err)
		}
		scan.MaxRows -= rows
		scan.Took()
	}
	return whole, nil
}

func (a *Archive) readRecent(ctx context.Context, shard uint32, scan Scan) (whole bool, err error) {
	c, err := a.cursor(ctx, shard)
	if err != nil {
		return false, err
	}
	rows := scan.MaxRows / a.Shards
	whole = rows > 0
	err = a.blocks(ctx, shard, c.Done, math.MaxUint32, func(block []byte) (bool, error) {
		err := scan.Into.Decode(block, scan.Wanted)
		scan.Took()
		rows -= traces.SpansIn(block)
		whole = rows > 0 && !scan.Enough()
		return whole, err
	})
	return whole, err
}

func (a *Archive) list(ctx context.Context, scan Scan) (files []file, err error) {
	from := min(max(scan.From, 0), lastMicros)
	to := min(scan.To, lastMicros)
	for _, table := range [...]string{spansTable, extrasTable} {
		names, err := a.Blobs.List(ctx, partition(table, from), partition(table, max(from, to)+hour))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if f, ok := parseName(name); ok && f.last >= from/1e6 && f.first*1e6 < to {
				files = append(files, f)
			}
		}
	}
	slices.SortStableFunc(files, func(a, b file) int { return cmp.Compare(b.last, a.last) })
	return files, nil
}
