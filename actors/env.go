// Package actors holds what every kind of actor is given. Each kind is a package beneath it.
package actors

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/base/budget"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/internal/storage/blocks"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/internal/storage/retention"
	"github.com/svcmap/svcmap/internal/storage/rewinds"
	"github.com/svcmap/svcmap/sinks"
)

// Env is the surroundings of the actors on one member.
type Env struct {
	Member    *cluster.Member
	Store     sinks.Store
	Directory Directory
	Progress  *Progress
	Metrics   *Metrics
	Logger    *slog.Logger
	Now       func() time.Time
	// Blobs holds the Parquet files. It is nil in a run that stores nothing.
	Blobs blobs.Store
	// Blocks reads compacted history from Store and Blobs, and History says how long that is kept, and where.
	Blocks  *blocks.Store
	History *retention.Settings
	// Rewinds says when the store lost writes. It is nil where that cannot happen.
	Rewinds *rewinds.Log
	// Shards is how many lanes a layer has at most. It is fixed when a store is made.
	Shards int
	// Memory is the size of Caches, on which all of the member's caches draw.
	Memory int
	Caches *budget.Pool
	// WriteRate is the most bytes a second that the member's persistence actors write. Zero means any.
	WriteRate int
	// Mappings says what metrics mean. Nil means the built-in table.
	Mappings *mapping.Table
	// OneRun says that the actors will see all their input before they are asked, as in a run over files.
	OneRun bool
	// OnlyEdges says that only the map will be asked for, and nothing about the health of a service.
	OnlyEdges bool
}

// Lanes lists those of a stage.
func (e *Env) Lanes(stage layout.Stage) []layout.Lane {
	lanes := make([]layout.Lane, stage.Lanes(e.Shards))
	for shard := range lanes {
		lanes[shard] = layout.LaneOf(stage, shard)
	}
	return lanes
}

// DocumentLimit is the most bytes of an input that may be read whole: a server must not let a small gzip file fill its memory.
func (e *Env) DocumentLimit(most int) int {
	const least = 64 << 20
	if e.OneRun {
		return most
	}
	return min(most, max(e.Memory/2, least))
}

// Directory says what is known of addresses and services now. No method blocks.
type Directory interface {
	Inventory() *inventory.Inventory
	// Unconfirmed is the Unix seconds for which the inventory may be about to give an address to another holder.
	Unconfirmed() (from, until int64)
	// Names lists the services that have properties.
	Names() []string
	Properties(service string) map[string][]string
	// Changes signals that the answers may be different.
	Changes() <-chan struct{}
}

// Unexpected is the error for a message that a kind does not know, as one from a newer member may be.
func Unexpected(message proto.Message) error {
	return fmt.Errorf("unexpected message %s", proto.MessageName(message))
}

// AskAll makes the calls, and returns the replies in their order, or the first error.
func AskAll[T proto.Message](ctx context.Context, env *Env, kind string, calls []cluster.Call) ([]T, error) {
	replies := make([]T, len(calls))
	for i, result := range env.Member.AskAll(ctx, kind, calls) {
		var err error
		if replies[i], err = cluster.Reply[T](result.Reply, result.Err); err != nil {
			return nil, fmt.Errorf("%s %q: %w", kind, calls[i].Identity, err)
		}
	}
	return replies, nil
}

// Each builds the calls that send one message to each identity.
func Each(identities []string, message proto.Message) []cluster.Call {
	calls := make([]cluster.Call, len(identities))
	for i, identity := range identities {
		calls[i] = cluster.Call{Identity: identity, Message: message}
	}
	return calls
}
