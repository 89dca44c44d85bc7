package spans

import (
	"context"
	"errors"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/internal/storage/archive"
)

// Archive returns the member's archive of spans.
func Archive(env *actors.Env) *archive.Archive {
	return &archive.Archive{Store: env.Store, Blobs: env.Blobs, Shards: stage.Lanes(env.Shards)}
}

// WriteArchive brings the Parquet files up to date, for the shards that this member pairs or for every one.
// It runs outside the rounds, so that a slow bucket holds up no edge.
func WriteArchive(ctx context.Context, env *actors.Env, everyShard bool) (err error) {
	for _, each := range env.Lanes(stage) {
		if everyShard || env.Member.Owns(lane.Place(each)) {
			err = errors.Join(err, Archive(env).Write(ctx, uint32(each.Shard())))
		}
	}
	return err
}
