package intermediary

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// backlog puts off the fit of a period while a backfill has more windows for it. Each round would otherwise fit, and
// resolve again, every period that it touches.
type backlog struct {
	// busy holds the periods whose horizon has windows that a later round will derive.
	busy map[topology.Period]bool
	// owed lists the groups and periods whose fits were put off.
	owed *messages.OwedFits
}

// owedFits takes the place of a plan in a period that no record can have, and that never expires.
func owedFits() layout.Location { return layout.Plan("", topology.LastWindow.Period()) }

func readBacklog(ctx context.Context, env *actors.Env, changes Changes) (*backlog, error) {
	b := &backlog{busy: map[topology.Period]bool{}, owed: &messages.OwedFits{}}
	ledger := &messages.Ledger{}
	if err := owedFits().Read(ctx, env.Store, b.owed); err != nil || len(changes)+len(b.owed.List) == 0 {
		return b, err
	}
	if err := layout.Ledger().Read(ctx, env.Store, ledger); err != nil {
		return nil, err
	}
	waiting := map[topology.Window]bool{}
	for _, at := range ledger.Waiting {
		waiting[topology.Window(at.Window)] = true
	}
	// The round may have picked again since it stored the ledger. Only more than that makes another round certain.
	if len(waiting) > WindowsPerRound {
		for w := range waiting {
			for _, p := range w.Period().Around() {
				b.busy[p] = true
			}
		}
	}
	return b, nil
}

// addDue adds the groups whose fits need wait no longer.
func (b *backlog) addDue(seeds map[topology.Period][]topology.Endpoint) {
	for _, owed := range b.owed.List {
		if p := topology.Period(owed.Period); !b.busy[p] {
			seeds[p] = append(seeds[p], topology.Endpoint(owed.Leader))
		}
	}
}

// note stores what is owed after the round.
func (b *backlog) note(ctx context.Context, env *actors.Env, round uint64, replies []*messages.Resolved) error {
	next := &messages.OwedFits{}
	for _, owed := range b.owed.List {
		if b.busy[topology.Period(owed.Period)] {
			next.List = append(next.List, owed)
		}
	}
	for _, reply := range replies {
		same := func(owed *messages.OwedFit) bool {
			return owed.Period == reply.Owed.Period && owed.Leader == reply.Owed.Leader
		}
		if reply.Owed != nil && !slices.ContainsFunc(next.List, same) {
			next.List = append(next.List, reply.Owed)
		}
	}
	if proto.Equal(next, b.owed) {
		return nil
	}
	write, err := owedFits().Encode(next)
	if err != nil {
		return err
	}
	write.Memo = true
	return persistence.Stage(ctx, env, round, write)
}
