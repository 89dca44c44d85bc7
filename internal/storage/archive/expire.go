package archive

import (
	"context"
	"fmt"
)

// Expire deletes a shard's files of some whole hours, given in microseconds. It first archives up to the last block that
// holds such a span, because writing counts on no block being missing.
func (a *Archive) Expire(ctx context.Context, shard, lastBlock uint32, from, to int64) error {
	c, err := a.cursor(ctx, shard)
	if err == nil && c.Done <= lastBlock {
		if err = a.Write(ctx, shard); err == nil {
			c, err = a.cursor(ctx, shard)
		}
	}
	if err != nil {
		return err
	}
	if c.Done <= lastBlock {
		return fmt.Errorf("another member is still writing the spans of shard %d to Parquet", shard)
	}
	files, err := a.list(ctx, Scan{From: from, To: to})
	for _, f := range files {
		if f.shard == shard && err == nil {
			err = a.Blobs.Delete(ctx, f.name)
		}
	}
	return err
}
