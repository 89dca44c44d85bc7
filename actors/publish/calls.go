package publish

import (
	"context"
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
	table, bindings := forSheets(table, env.Directory.Inventory(), w)
	env.Metrics.Rows.WithLabelValues(origin.Layer.String()).Add(float64(len(table)))
	var nodes []string
	sheets := func(yield func(topology.Endpoint, []byte) bool) {
		for node, sides := range table.Sheets() {
			nodes = append(nodes, string(node))
			sheet, _ := calls.EncodeSheet(&sides[topology.Out], &sides[topology.In]) // it never fails
			if !yield(node, sheet) {
				return
			}
		}
	}
	pairs := pairsOf(table)
	publisher := &Publisher{Env: env, Turn: turn}
	err = origin.Replace(sheets, pairs, func(output *messages.Output) error { return publisher.Add(ctx, output) })
	derived := origin.Derived(publisher.Take())
	derived.Nodes = nodes // one that is not new may have turned out to be of another kind
	derived.Bindings = bindings
	derived.PairsChanged = origin.Changed() && (pairs != origin.Pairs() || pairs == 0)
	derived.Report = &messages.WindowReport{Window: at.Window}
	for _, stats := range table {
		derived.Report.Latest = max(derived.Report.Latest, int64(stats.Seen.Last))
	}
	return derived, err
}

func pairsOf(table calls.Table) (hash uint64) {
	for key := range table {
		if key.Side.IsRemark() {
			continue
		}
		pair := topology.Mix(xxh3.HashString(string(key.Caller)), xxh3.HashString(string(key.Callee)))
		if key.Inferred {
			pair = ^pair
		}
		hash += pair
	}
	return hash
}

// forSheets takes the bindings out of a table, and replaces each address with its holder at the time. Other names are
// matched by queries. The result shares the stats of the table.
func forSheets(table calls.Table, known *inventory.Inventory, w topology.Window) (named calls.Table, bindings []string) {
	named = make(calls.Table, len(table))
	for key, stats := range table {
		if binding, found := key.Binding(); found {
			bindings = append(bindings, binding.String())
		}
		switch key.Side {
		case calls.Bound:
			continue
		case calls.Present:
			named.At(key).Active.Range = topology.Range{From: w, To: w + 1}
		case calls.Served:
		default:
			key.Caller = holderOf(key.Caller, known, w)
			key.Callee = holderOf(key.Callee, known, w)
			if socket, isAddress := calls.ParseMention(key.Caller.Name()).Socket(); isAddress && topology.IsPublic(socket.Addr()) {
				key.Caller = topology.WholeInternet
			}
		}
		if other := named[key]; other != nil {
			stats = sum(other, stats)
		}
		named[key] = stats
	}
	return named, bindings
}

func sum(a, b *calls.Stats) *calls.Stats {
	both := &calls.Stats{}
	both.Merge(a)
	both.Merge(b)
	return both
}

// holderOf leaves a port of a shared machine to the query, which may know who answered there.
func holderOf(node topology.Endpoint, known *inventory.Inventory, w topology.Window) topology.Endpoint {
	socket, isAddress := calls.ParseMention(node.Name()).Socket()
	if !isAddress {
		return node
	}
	holder := known.LookupSocket(socket, w.Start().Unix()+topology.WindowSeconds/2)
	if holder == nil || holder.Shared && socket.Port() != 0 {
		return node
	}
	return calls.Node(holder.Kind, holder.Service)
}
