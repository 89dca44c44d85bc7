package shard

import (
	"context"
	"net/netip"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// Publish replaces all that a shard has said of its window with the table, and returns the reply to Derive. The caller
// may add feeds and counters to that. Call it once for each Derive.
func Publish(ctx context.Context, env *actors.Env, round uint64, at *messages.WindowShard, table calls.Table) (*messages.Derived, error) {
	memo := layout.Published(at)
	before := &messages.Sent{}
	if err := memo.Read(ctx, env.Store, before); err != nil {
		return nil, err
	}
	table = nameAddresses(table, env.Directory.Inventory(), topology.Window(at.Window))
	env.Metrics.Rows.WithLabelValues(calls.Layer(at.Layer).String()).Add(float64(len(table)))
	publisher := entity.Publisher{Env: env, Round: round}
	after, changed, err := publisher.ReplaceCalls(at, table, before.Sheets)
	if err != nil {
		return nil, err
	}
	sent := &messages.Sent{Sheets: after, Pairs: pairsOf(table), PairsRound: before.PairsRound}
	if sent.Pairs != before.Pairs {
		sent.PairsRound = round
	}
	// A repeat of the round must say so again, because the memo may be durable where an intermediary's is not.
	derived := &messages.Derived{PairsChanged: sent.PairsRound == round}
	if len(changed) == 0 {
		return derived, nil
	}
	for _, node := range changed {
		if _, still := after[node.Node()]; still {
			derived.Nodes = append(derived.Nodes, string(node))
		}
	}
	if err := publisher.Send(ctx); err != nil {
		return nil, err
	}
	write, err := memo.Encode(sent)
	if err != nil {
		return nil, err
	}
	write.Memo = true
	return derived, persistence.Stage(ctx, env, round, write)
}

func pairsOf(table calls.Table) (hash uint64) {
	for key := range table {
		pair := topology.Mix(xxh3.HashString(string(key.Caller)), xxh3.HashString(string(key.Callee)))
		if key.Inferred {
			pair = ^pair
		}
		hash += pair
	}
	return hash
}

// nameAddresses replaces each node that is an address with its holder at the time. Other names are matched by queries.
func nameAddresses(table calls.Table, known *inventory.Inventory, w topology.Window) calls.Table {
	name := func(node topology.Endpoint) topology.Endpoint {
		address, err := netip.ParseAddr(node.Name())
		if withPort, notWithPort := netip.ParseAddrPort(node.Name()); notWithPort == nil {
			address = withPort.Addr()
			err = nil
		}
		if err != nil {
			return node
		}
		if holder, _, _ := known.Lookup(address, "", w.Start().Unix()+topology.WindowSeconds/2); holder != nil {
			return calls.Node(holder.Kind, holder.Service)
		}
		return node
	}
	named := make(calls.Table, len(table))
	for key, stats := range table {
		key.Caller = name(key.Caller)
		key.Callee = name(key.Callee)
		named.At(key).Merge(stats)
	}
	return named
}
