package window

import (
	"context"
	"runtime"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/decider"
	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/internal/layers/flows/decide"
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
	for rest := work.Notices; len(rest) > 0; {
		pooled, rows, err := c.pool(ctx, work.Turn, rest)
		if err != nil {
			return err
		}
		derive := func(notice *messages.Notice) proto.Message {
			return &messages.Derive{Turn: work.Turn, Notice: notice, Pooled: pooled}
		}
		for some := range slices.Chunk(rest[:len(rows)], atOnce(rows)) {
			replies, err := askEach[*messages.Derived](ctx, c.env, some, derive)
			if err != nil {
				return err
			}
			for _, derived := range replies {
				if err := emit(derived); err != nil {
					return err
				}
			}
		}
		rest = rest[len(rows):]
	}
	return nil
}

// atOnce is how many windows to derive together. Small ones mostly wait for the deciders, who share a commit among them.
func atOnce(rows []int) int {
	const rowsTogether = 1 << 16
	return max(runtime.GOMAXPROCS(0), rowsTogether/max(slices.Max(rows), 1))
}

// pool consults the deciders once on the common evidence of the first windows, and returns the rows that each has had.
func (c *core) pool(
	ctx context.Context, turn *messages.Turn, notices []*messages.Notice,
) (pooled *messages.Pooled, rows []int, err error) {
	const liveWindows = 2
	if len(notices) <= liveWindows {
		return nil, make([]int, len(notices)), nil
	}
	pool := &decide.Pool{}
	request := func(notice *messages.Notice) proto.Message { return &messages.GetEvidence{Turn: turn, Notice: notice} }
	for some := range slices.Chunk(notices, runtime.GOMAXPROCS(0)) {
		replies, err := askEach[*messages.Unheard](ctx, c.env, some, request)
		if err != nil {
			return nil, nil, err
		}
		for i, unheard := range replies {
			rows = append(rows, 0)
			for _, sums := range unheard.Parts {
				rows[len(rows)-1] += len(sums.Callers)
				pool.Add(some[i].At, sums)
				aggregate.Recycle(sums)
			}
		}
		if pool.Size() > 2*aggregate.UsualSizes().RowsAtOnce {
			break
		}
	}
	pooled, err = decider.Client{Env: c.env, Cause: turn.Cause}.ConsultPool(ctx, pool)
	return pooled, rows, err
}

func askEach[T proto.Message](
	ctx context.Context, env *actors.Env, notices []*messages.Notice, message func(*messages.Notice) proto.Message,
) ([]T, error) {
	calls := make([]cluster.Call, len(notices))
	for i, notice := range notices {
		calls[i] = cluster.Call{Identity: identityOf(notice.At), Message: message(notice)}
	}
	return actors.AskAll[T](ctx, env, Name, calls)
}
