package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/storage/blobs"
)

// Gap is spans that were archived, and that no file of their hour holds.
type Gap struct {
	Folder string
	Spans  int64
}

// Gaps compares the files with the blocks that they were made from, which stay in the store as long as they do.
func (a *Archive) Gaps(ctx context.Context) (gaps []Gap, err error) {
	for shard := range uint32(a.Shards) {
		first, err := a.missing(ctx, shard)
		if err != nil {
			return nil, err
		}
		if len(first) == 0 {
			continue
		}
		// An expiry deletes the files a moment before the blocks.
		second, err := a.missing(ctx, shard)
		if err != nil {
			return nil, err
		}
		for _, folder := range slices.Sorted(maps.Keys(second)) {
			if first[folder] > 0 {
				gaps = append(gaps, Gap{folder, second[folder]})
			}
		}
	}
	return gaps, nil
}

// missing returns, by folder, how many of a shard's archived spans are in no file.
func (a *Archive) missing(ctx context.Context, shard uint32) (map[string]int64, error) {
	archived, err := a.countArchived(ctx, shard)
	if err != nil {
		return nil, err
	}
	missing := map[string]int64{}
	for at, spans := range archived {
		folder := partition(spansTable, at.hour*hour)
		if at.extra {
			folder = partition(extrasTable, at.hour*hour)
		}
		rows, err := a.countRows(ctx, folder, shard)
		if err != nil {
			return nil, err
		}
		if rows < spans {
			missing[folder] = spans - rows
		}
	}
	return missing, nil
}

func (a *Archive) countArchived(ctx context.Context, shard uint32) (map[place]int64, error) {
	c, err := a.cursor(ctx, shard)
	if err != nil {
		return nil, err
	}
	counts := map[place]int64{}
	set := new(traces.Set)
	return counts, a.blocks(ctx, shard, 0, c.Done, func(block []byte) (bool, error) {
		set.Reset()
		if err := set.Decode(block, nil); err != nil || len(set.Spans) == 0 {
			return true, err
		}
		for at, spans := range places(set) {
			counts[at] += int64(len(spans))
		}
		return true, nil
	})
}

func (a *Archive) countRows(ctx context.Context, folder string, shard uint32) (rows int64, err error) {
	defer blobs.CatchBadParquet(&err)
	names, err := a.Blobs.List(ctx, folder, folder+"\x7f")
	if err != nil {
		return 0, err
	}
	for _, name := range names {
		if f, ok := parseName(name); !ok || f.shard != shard {
			continue
		}
		content, err := a.Blobs.Get(ctx, name)
		if errors.Is(err, blobs.ErrNotFound) {
			continue
		}
		if err != nil {
			return 0, err
		}
		opened, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)))
		if err != nil {
			return 0, fmt.Errorf("read %s: %w", name, err)
		}
		rows += opened.NumRows()
	}
	return rows, nil
}
