package publish

import (
	"context"
	"maps"
	"net/netip"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// Shard is the origin that a lane's shard of a window is.
func Shard(at *messages.WindowShard) Origin {
	name := "w" + strconv.Itoa(int(at.Shard))
	return Origin{Layer: calls.Layer(at.Layer), Window: topology.Window(at.Window), Name: name}
}

// Calls replaces all that a lane of a call layer has said of a window with the table. The caller may add counters to
// the report.
func Calls(
	ctx context.Context, env *actors.Env, turn *messages.Turn, w topology.Window, table calls.Table,
) (*messages.Derived, error) {
	at := layout.Lane(turn.Lane).At(w)
	value, err := layout.Published(at).Get(ctx, env.Store)
	if err != nil {
		return nil, err
	}
	origin, err := ReadStored(Shard(at), turn, layout.Published(at), value)
	if err != nil {
		return nil, err
	}
	table = nameAddresses(table, env.Directory.Inventory(), w)
	env.Metrics.Rows.WithLabelValues(origin.Layer.String()).Add(float64(len(table)))
	sheets := map[topology.Endpoint][]byte{}
	for node, sides := range table.Sheets() {
		if sheets[node], err = calls.EncodeSheet(&sides[topology.Out], &sides[topology.In]); err != nil {
			return nil, err
		}
	}
	pairs := pairsOf(table)
	output, err := origin.Replace(maps.All(sheets), pairs)
	derived := origin.Derived(output)
	derived.PairsChanged = len(origin.Writes) > 0 && (pairs != origin.Pairs() || pairs == 0)
	derived.Report = &messages.WindowReport{Window: at.Window}
	return derived, err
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
