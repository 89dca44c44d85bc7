package settler

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/svcmap/svcmap/actors/intermediary"
	"github.com/svcmap/svcmap/actors/judge"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/actors/progress"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/messages"
	"google.golang.org/protobuf/proto"
)

// round is one run of the ledger's open round.
type round struct {
	*settler
	properties map[string]*messages.Properties
	verdicts   map[uint32]*messages.Verdict
	junctions  intermediary.Changes
	// shown holds, for each period, a window in which a call layer's pairs changed.
	shown map[topology.Period]topology.Window
	// postponed is set when the ledger has gained work that a repeat of the round might not find again.
	postponed bool
	changed   []uint32
	enriched  []string
	// repeat is set if the round has been begun before, and shelved for each layer whose shelf it has changed.
	repeat  bool
	shelved [calls.Layers]bool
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

func (r *round) merge(ctx context.Context) error {
	merges := map[windowShard]*messages.Merge{}
	var shards []*messages.WindowShard
	for _, segment := range r.ledger.Segments {
		reference := &messages.Segment{Inbox: segment.Inbox, Id: segment.Id}
		for _, part := range segment.Parts {
			if merges[keyOf(part)] == nil {
				merges[keyOf(part)] = &messages.Merge{Round: r.ledger.Round}
				shards = append(shards, part)
			}
			merges[keyOf(part)].Segments = append(merges[keyOf(part)].Segments, reference)
		}
	}
	replies, err := askShards[*messages.Merged](ctx, r.env, shards, func(at *messages.WindowShard) proto.Message { return merges[keyOf(at)] })
	if err != nil || len(shards) == 0 {
		return err
	}
	var stale []*messages.WindowShard
	for _, merged := range replies {
		stale = append(stale, merged.Stale...)
	}
	if r.ledger.postpone(stale) && len(r.ledger.Deriving) > 0 {
		r.ledger.pick() // else steady traffic would leave some waiting after every round
	}
	// A window that is passivated from here on must find its totals in the store.
	return r.flush(ctx, false)
}

// derivingFlows lists the network layer's shards in this round.
func (r *round) derivingFlows() []*messages.WindowShard {
	return slices.DeleteFunc(slices.Clone(r.ledger.Deriving), func(at *messages.WindowShard) bool { return calls.Layer(at.Layer) != calls.Network })
}

func (r *round) decide(ctx context.Context) error {
	request := &messages.Decide{Round: r.ledger.Round, Windows: r.derivingFlows()}
	if len(request.Windows) == 0 {
		return nil
	}
	identity := judge.Identity(r.ledger.Round, len(r.env.Member.View().Members))
	decided, err := cluster.Reply[*messages.Decided](r.env.Member.Ask(ctx, judge.Name, identity, request))
	if err != nil {
		return err
	}
	var touched []*messages.WindowShard
	for _, w := range decided.Touched {
		for n := range r.ledger.Shards {
			touched = append(touched, &messages.WindowShard{Window: w, Shard: n})
		}
	}
	r.verdicts = decided.Verdicts
	r.postponed = r.ledger.postpone(touched)
	return nil
}

// page is one layer's catalog of one period.
type page struct {
	layer  calls.Layer
	period topology.Period
}

func (r *round) derive(ctx context.Context) error {
	replies, err := askShards[*messages.Derived](ctx, r.env, r.ledger.Deriving, func(at *messages.WindowShard) proto.Message {
		if calls.Layer(at.Layer) != calls.Network {
			return &messages.Derive{Round: r.ledger.Round}
		}
		return &messages.Derive{Round: r.ledger.Round, Verdict: r.verdicts[uint32(topology.Window(at.Window).Period())]}
	})
	if err != nil {
		return err
	}
	r.junctions = intermediary.Changes{}
	r.shown = map[topology.Period]topology.Window{}
	pages := map[page]map[*messages.WindowShard]*messages.Derived{}
	for i, derived := range replies {
		at := r.ledger.Deriving[i]
		p := page{calls.Layer(at.Layer), topology.Window(at.Window).Period()}
		if pages[p] == nil {
			pages[p] = map[*messages.WindowShard]*messages.Derived{}
		}
		pages[p][at] = derived
		r.touch(p.layer, topology.Window(at.Window))
		r.hear(p.layer, topology.Window(at.Window), derived.Feeds)
		r.noteJunctions(topology.Window(at.Window), derived.Junctions)
		r.ledger.HasCalls = r.ledger.HasCalls || p.layer != calls.Network
		if derived.PairsChanged {
			r.shown[p.period] = topology.Window(at.Window)
		}
	}
	for p, derived := range pages {
		if err := r.notePage(ctx, p, derived); err != nil {
			return err
		}
	}
	return nil
}

func (r *round) notePage(ctx context.Context, p page, derived map[*messages.WindowShard]*messages.Derived) error {
	feeds, err := catalog.NoteFeeds(ctx, r.env.Store, p.layer, p.period, derived)
	if err != nil {
		return err
	}
	var endpoints []string
	for _, d := range derived {
		endpoints = append(endpoints, d.Nodes...)
	}
	nodes, err := catalog.AddNodes(ctx, r.env.Store, p.layer, rollup.Hours.Unit(p.period.Span().From), endpoints)
	if err != nil {
		return err
	}
	if len(nodes.Key) > 0 || r.repeat {
		r.upkeep.shelves[p.layer].NodesRound = r.ledger.Round
		r.shelved[p.layer] = true
	}
	return persistence.Stage(ctx, r.env, r.ledger.Round, feeds, nodes)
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
	for _, w := range r.derivingFlows() {
		r.noteJunctions(topology.Window(w.Window), r.ledger.Gateways)
	}
	if err := r.noteShown(ctx); err != nil {
		return err
	}
	changed, err := intermediary.ResolveAll(ctx, r.env, r.ledger.Round, r.ledger.HasCalls, r.junctions)
	for _, w := range changed {
		r.touch(calls.Network, topology.Window(w))
	}
	return err
}

// noteShown adds the intermediaries that new pairs may bear on. Their plans tell which of them are affected.
func (r *round) noteShown(ctx context.Context) error {
	if !r.ledger.HasCalls || len(r.junctions)+len(r.shown) == 0 {
		return nil
	}
	// Names are matched through the catalog, so it must hold this round's.
	if err := r.flush(ctx, false); err != nil {
		return err
	}
	for p, w := range r.shown {
		kinds, err := catalog.Nodes(ctx, r.env.Store, p.Horizon())
		if err != nil {
			return err
		}
		for id, kind := range kinds {
			if kind.Intermediary() {
				junction := topology.NewEndpoint(kind, id, "", "")
				r.junctions[junction] = append(r.junctions[junction], w)
			}
		}
	}
	return nil
}

// flush makes sure that all that the round staged was still there to be written.
func (r *round) flush(ctx context.Context, memos bool) error {
	if err := persistence.Flush(ctx, r.env, &messages.Flush{Round: r.ledger.Round, Memos: memos}); err != nil {
		return err
	}
	return progress.Intact(ctx, r.env)
}

func (r *round) persist(ctx context.Context) error {
	if err := r.stageShelves(ctx); err != nil {
		return err
	}
	if err := r.flush(ctx, false); err != nil {
		return err
	}
	if r.postponed {
		if err := r.ledger.save(ctx); err != nil {
			return err
		}
	}
	if err := r.flush(ctx, true); err != nil {
		return err
	}
	return r.ledger.close(ctx)
}
