package settler

import (
	"context"
	"time"

	"github.com/svcmap/svcmap/actors/judge"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/messages"
)

const (
	// catchUp is how far back a changed inventory names the addresses that had no name.
	catchUp = 24 * time.Hour
	// The judge may be on a member whose inventory is a moment behind, so its rounds are checked this much later.
	recheck = 5 * time.Second
)

// naming is the last look for addresses that the inventory could name.
type naming struct {
	inventory *inventory.Inventory
	round     uint64
	at        time.Time
}

// renamed lists windows that have addresses which the inventory can now name. The judge finds the rest from those.
func (s *settler) renamed(ctx context.Context) ([]*messages.WindowShard, error) {
	last := s.naming
	now := naming{inventory: s.env.Directory.Inventory(), round: s.ledger.Round, at: s.env.Now()}
	if len(now.inventory.Services()) == 0 || now.inventory == last.inventory && (now.round == last.round || now.at.Sub(last.at) < recheck) {
		return nil, nil
	}
	s.naming = now
	windows, err := judge.Attributable(ctx, s.env.Store, now.inventory, topology.SpanOf(now.at.Add(-catchUp), now.at.Add(time.Hour)))
	var shards []*messages.WindowShard
	for _, w := range windows {
		for shard := range s.ledger.Shards {
			shards = append(shards, &messages.WindowShard{Window: uint32(w), Shard: shard})
		}
	}
	return shards, err
}
