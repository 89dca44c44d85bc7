// Package judge is the actor that makes the decisions which need more than one window: who held an address that had no
// name, who called, and who logged it.
package judge

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/shard"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Name is the kind's name.
const Name = "judge"

// The judge is the heaviest single actor, so the members take turns at it. Each turn starts from the stored clues, which
// costs about one round's work.
const (
	roundsPerTurn = 6
	// An identity comes round again only long after it was passivated.
	turns = 60_000
)

// Identity is that of the one judge of a round.
func Identity(round uint64, members int) string {
	if members < 2 {
		return "network"
	}
	return fmt.Sprint("network/", round/roundsPerTurn%turns)
}

// windowsAtOnce bounds the sums in flight.
const windowsAtOnce = 4

// Kind returns the kind.
func Kind(env *actors.Env) cluster.Kind {
	return cluster.Kind{Name: Name, Mailbox: 4, Idle: 20 * time.Second, New: func(string) cluster.Grain {
		return &judge{env: env, periods: map[topology.Period]*period{}}
	}}
}

type judge struct {
	env *actors.Env
	// periods holds those that the last round needed.
	periods map[topology.Period]*period
}

type period struct {
	clues *topology.Clues
	// verdict is nil until it is needed.
	verdict *messages.Verdict
}

func (j *judge) Handle(ctx context.Context, message proto.Message) (proto.Message, error) {
	m, ok := message.(*messages.Decide)
	if !ok {
		return nil, actors.Unexpected(message)
	}
	learning := map[topology.Period]bool{}
	for _, w := range m.Windows {
		learning[topology.Window(w.Window).Period()] = true
	}
	affected, err := j.prepare(ctx, learning)
	if err != nil {
		return nil, err
	}
	changed, err := j.learn(ctx, m)
	if err != nil {
		return nil, err
	}
	inventory := j.env.Directory.Inventory()
	for p := range learning {
		unnamed := j.periods[p].clues.Unnamed
		// When an address was unnamed bears on a verdict only where there are names to give.
		if _, news := attribute(unnamed, inventory); news || unnamed.Changed && slices.ContainsFunc(p.Around(), j.renames) {
			changed[p] = true
		}
	}
	decided := &messages.Decided{Verdicts: map[uint32]*messages.Verdict{}}
	for _, p := range affected {
		state := j.periods[p]
		if !state.clues.Empty() && slices.ContainsFunc(p.Around(), func(near topology.Period) bool { return changed[near] }) {
			before := state.verdict
			state.verdict = j.decide(p)
			for _, w := range state.clues.Touched(p, before, state.verdict) {
				decided.Touched = append(decided.Touched, uint32(w))
			}
		}
		if learning[p] {
			decided.Verdicts[uint32(p)] = state.verdict
		}
	}
	return decided, j.save(ctx, m.Round, changed)
}

// prepare finds the verdicts that stand before anything is learned, for each period that the learning may affect.
func (j *judge) prepare(ctx context.Context, learning map[topology.Period]bool) ([]topology.Period, error) {
	affected := around(slices.Collect(maps.Keys(learning)))
	needed := around(affected)
	maps.DeleteFunc(j.periods, func(p topology.Period, _ *period) bool { return !slices.Contains(needed, p) })
	for _, p := range needed {
		if j.periods[p] == nil {
			clues, err := readClues(ctx, j.env.Store, p)
			if err != nil {
				return nil, err
			}
			j.periods[p] = &period{clues: clues}
		}
	}
	for _, p := range affected {
		if state := j.periods[p]; state.verdict == nil && !state.clues.Empty() {
			state.verdict = j.decide(p)
		}
	}
	return affected, nil
}

func (j *judge) renames(p topology.Period) bool { return len(j.periods[p].verdict.GetHolders()) > 0 }

func around(periods []topology.Period) []topology.Period {
	var wider []topology.Period
	for _, p := range periods {
		wider = append(wider, p.Around()...)
	}
	slices.Sort(wider)
	return slices.Compact(wider)
}

func (j *judge) decide(p topology.Period) *messages.Verdict {
	var clues []*topology.Clues
	for _, near := range p.Around() {
		clues = append(clues, j.periods[near].clues)
	}
	return topology.Decide(clues)
}

func (j *judge) learn(ctx context.Context, m *messages.Decide) (changed map[topology.Period]bool, err error) {
	changed = map[topology.Period]bool{}
	for windows := range slices.Chunk(m.Windows, windowsAtOnce*j.env.Shards) {
		var calls []cluster.Call
		for _, w := range windows {
			calls = append(calls, shard.Call(w, &messages.GetTotals{}))
		}
		replies, err := actors.AskAll[*messages.Totals](ctx, j.env, shard.NetworkKind, calls)
		if err != nil {
			return nil, err
		}
		for i, totals := range replies {
			sums, err := topology.DecodeSums(totals.Sums)
			if err != nil {
				return nil, err
			}
			w := topology.Window(windows[i].Window)
			if j.periods[w.Period()].clues.Learn(w, sums) {
				changed[w.Period()] = true
			}
			topology.Recycle(sums)
		}
	}
	return changed, nil
}
