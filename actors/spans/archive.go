package spans

import (
	"context"
	"errors"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/shard"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/storage/archive"
	"github.com/svcmap/svcmap/internal/storage/layout"
)

// Archive returns the member's archive of spans.
func Archive(env *actors.Env) *archive.Archive {
	return &archive.Archive{Store: env.Store, Blobs: env.Blobs, Shards: env.Shards}
}

// WriteArchive brings the Parquet files up to date, for the shards that this member pairs or for every one.
// It runs outside the rounds, so that a slow bucket holds up no edge.
func WriteArchive(ctx context.Context, env *actors.Env, everyShard bool) (err error) {
	for number := range uint32(env.Shards) {
		if everyShard || env.Member.Owns(shard.KindName(calls.Trace), shard.Call(layout.Pairer(number), nil).Identity) {
			err = errors.Join(err, Archive(env).Write(ctx, number))
		}
	}
	return err
}
