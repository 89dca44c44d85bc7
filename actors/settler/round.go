package settler

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/intermediary"
	"github.com/svcmap/svcmap/actors/judge"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/actors/window"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/catalog"
	"github.com/svcmap/svcmap/internal/topology"
	"github.com/svcmap/svcmap/messages"
	"google.golang.org/protobuf/proto"
)

// round is one run of the ledger's open round.
type round struct {
	*settler
	properties map[string]*messages.Properties
	verdicts   map[uint32]*messages.Verdict
	junctions  intermediary.Changes
	// postponed is set when the ledger has gained work that a repeat of the round might not find again.
	postponed bool
	changed   []uint32
	enriched  []string
}

func (r *round) run(ctx context.Context) error {
	phases := []struct {
		name string
		run  func(context.Context) error
	}{{"merge", r.merge}, {"enrich", r.enrich}, {"decide", r.decide}, {"derive", r.derive}, {"resolve", r.resolve}, {"persist", r.persist}}
	for _, phase := range phases {
		began := time.Now()
		if err := phase.run(ctx); err != nil {
			return fmt.Errorf("round %d, %s: %w", r.ledger.Round, phase.name, err)
		}
		r.env.Metrics.Phases.WithLabelValues(phase.name).Observe(time.Since(began).Seconds())
	}
	slices.Sort(r.changed)
	r.changed = slices.Compact(r.changed)
	return nil
}

// askWindows keeps the cores of the cluster busy without holding the work of every window in memory at once.
func askWindows[T proto.Message](ctx context.Context, env *actors.Env, calls []cluster.Call) ([]T, error) {
	var replies []T
	for some := range slices.Chunk(calls, max(len(env.Member.View().Members), 1)*runtime.GOMAXPROCS(0)*env.Shards) {
		more, err := actors.AskAll[T](ctx, env, window.Name, some)
		if err != nil {
			return nil, err
		}
		replies = append(replies, more...)
	}
	return replies, nil
}

func (r *round) merge(ctx context.Context) error {
	merges := map[windowShard]*messages.Merge{}
	var calls []cluster.Call
	for _, segment := range r.ledger.Segments {
		reference := &messages.Segment{Inbox: segment.Inbox, Id: segment.Id}
		for _, part := range segment.Parts {
			if merges[keyOf(part)] == nil {
				merges[keyOf(part)] = &messages.Merge{Round: r.ledger.Round}
				calls = append(calls, window.Call(part, merges[keyOf(part)]))
			}
			merges[keyOf(part)].Segments = append(merges[keyOf(part)].Segments, reference)
		}
	}
	if _, err := askWindows[*messages.Done](ctx, r.env, calls); err != nil || len(calls) == 0 {
		return err
	}
	// A window that is passivated from here on must find its totals in the store.
	return persistence.Flush(ctx, r.env, &messages.Flush{Round: r.ledger.Round})
}

func (r *round) decide(ctx context.Context) error {
	if len(r.ledger.Deriving) == 0 {
		return nil
	}
	request := &messages.Decide{Round: r.ledger.Round, Windows: r.ledger.Deriving}
	decided, err := cluster.Reply[*messages.Decided](r.env.Member.Ask(ctx, judge.Name, judge.Identity, request))
	if err != nil {
		return err
	}
	var touched []*messages.WindowShard
	for _, w := range decided.Touched {
		for shard := range r.ledger.Shards {
			touched = append(touched, &messages.WindowShard{Window: w, Shard: shard})
		}
	}
	r.verdicts, r.postponed = decided.Verdicts, r.ledger.postpone(touched)
	return nil
}

func (r *round) derive(ctx context.Context) error {
	var calls []cluster.Call
	for _, w := range r.ledger.Deriving {
		verdict := r.verdicts[uint32(topology.Window(w.Window).Period())]
		calls = append(calls, window.Call(w, &messages.Derive{Round: r.ledger.Round, Verdict: verdict}))
		r.changed = append(r.changed, w.Window)
	}
	replies, err := askWindows[*messages.Derived](ctx, r.env, calls)
	if err != nil {
		return err
	}
	r.junctions = intermediary.Changes{}
	periods := map[topology.Period]map[*messages.WindowShard]*messages.Derived{}
	for i, derived := range replies {
		at := r.ledger.Deriving[i]
		w := topology.Window(at.Window)
		if periods[w.Period()] == nil {
			periods[w.Period()] = map[*messages.WindowShard]*messages.Derived{}
		}
		periods[w.Period()][at] = derived
		r.noteJunctions(w, derived.Junctions)
	}
	for p, derived := range periods {
		writes, err := catalog.Note(ctx, r.env.Store, p, derived)
		if err == nil {
			err = persistence.Stage(ctx, r.env, r.ledger.Round, writes...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *round) noteJunctions(w topology.Window, junctions []string) {
	for _, junction := range junctions {
		endpoint := topology.Endpoint(junction)
		r.junctions[endpoint] = append(r.junctions[endpoint], w)
		if endpoint.Kind().Forwards() && !slices.Contains(r.ledger.Gateways, junction) {
			r.ledger.Gateways = append(r.ledger.Gateways, junction)
		}
	}
}

func (r *round) resolve(ctx context.Context) error {
	for _, w := range r.ledger.Deriving {
		r.noteJunctions(topology.Window(w.Window), r.ledger.Gateways)
	}
	changed, err := intermediary.ResolveAll(ctx, r.env, r.ledger.Round, r.junctions)
	r.changed = append(r.changed, changed...)
	return err
}

func (r *round) persist(ctx context.Context) error {
	if err := persistence.Flush(ctx, r.env, &messages.Flush{Round: r.ledger.Round}); err != nil {
		return err
	}
	if r.postponed {
		if err := r.ledger.save(ctx); err != nil {
			return err
		}
	}
	if err := persistence.Flush(ctx, r.env, &messages.Flush{Round: r.ledger.Round, Memos: true}); err != nil {
		return err
	}
	return r.ledger.close(ctx)
}
