package window

import (
	"context"
	"runtime"
	"slices"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// Stage returns that of the network layer.
func Stage(env *actors.Env) lane.Stage {
	return lane.Stage{
		Stage: layout.Stage(calls.Network), WindowsPerRound: 16, ColdReach: topology.Period.Range,
		New: func(own layout.Lane) lane.Core { return &core{env: env, lane: own} },
	}
}

// core passes a lane's work to its windows: enough at once to keep the cores busy, without holding all in memory.
type core struct {
	env  *actors.Env
	lane layout.Lane
}

func (c *core) Merge(ctx context.Context, merges []*messages.Merge) (stale []topology.Window, err error) {
	const atOnce = 32 // a merge mostly waits for the store
	for some := range slices.Chunk(merges, atOnce) {
		var calls []cluster.Call
		for _, merge := range some {
			w := topology.Window(merge.Window)
			stale = append(stale, w)
			calls = append(calls, cluster.Call{Identity: identityOf(c.lane.At(w)), Message: merge})
		}
		if _, err := actors.AskAll[*messages.Done](ctx, c.env, Name, calls); err != nil {
			return nil, err
		}
	}
	return stale, nil
}

// Recover takes back the round's entries of the windows' logs, since sums count each time that they are added.
func (c *core) Recover(
	ctx context.Context, turn *messages.Turn, round uint64, windows []topology.Window,
) ([]topology.Window, error) {
	writes := make([]*messages.Write, len(windows))
	for i, w := range windows {
		writes[i] = layout.InRound(layout.State(c.lane.At(w)), round).Put(nil)
	}
	return nil, persistence.Write(ctx, c.env, turn, writes...)
}

func (c *core) Derive(ctx context.Context, work *lane.Work, emit func(*messages.Derived) error) error {
	for some := range slices.Chunk(work.Notices, runtime.GOMAXPROCS(0)) {
		var calls []cluster.Call
		for _, notice := range some {
			derive := &messages.Derive{Turn: work.Turn, Notice: notice}
			calls = append(calls, cluster.Call{Identity: identityOf(notice.At), Message: derive})
		}
		replies, err := actors.AskAll[*messages.Derived](ctx, c.env, Name, calls)
		if err != nil {
			return err
		}
		for _, derived := range replies {
			if err := emit(derived); err != nil {
				return err
			}
		}
	}
	return nil
}
