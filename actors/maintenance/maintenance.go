package settler

import (
	"context"
	"fmt"
	"time"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/actors/progress"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// A task that failed rests, so that one which cannot be done, as with a bucket that is down, does not disturb every round.
// The rest doubles with each failure in a row.
const shortestRest, longestTaskRest = 5 * time.Second, 5 * time.Minute

type rest struct {
	length time.Duration
	until  time.Time
}

// upkeep is the settler's part in keeping history. All of it can be found again from the shelves.
type upkeep struct {
	shelves rollup.Shelves
	// task is the one under way, or nil.
	task *task
	// coarsened is when queries were last told of a level that expired.
	coarsened time.Time
}

// task is work that takes several rounds, between which records are merged as usual.
type task struct {
	name  string
	layer calls.Layer
	// kind is that of the actors that the chores go to.
	kind   string
	chores []cluster.Call
	// periods are those that it is for. One that changes meanwhile is taken off.
	periods map[topology.Period]bool
	// finish, if set, changes the entry of each period that is left.
	finish func(*rollup.Entry)
	// last, if set, is called after the chores, and may return writes.
	last func(context.Context) ([]*messages.Write, error)
	// done, if set, is called once all of it is durable.
	done func()
}

func readUpkeep(ctx context.Context, env *actors.Env) (u upkeep, err error) {
	u.coarsened = env.Now() // the last settler may just have done so
	u.shelves, err = catalog.Shelves(ctx, env.Store)
	return u, err
}

// tidy does one step of upkeep, in a round of its own, and reports whether there was any to do.
func (s *settler) tidy(ctx context.Context) (worked bool, err error) {
	if s.upkeep.task == nil {
		s.upkeep.task = s.plan()
	}
	t := s.upkeep.task
	if t == nil {
		return false, nil
	}
	began := time.Now()
	if err = s.step(ctx, t); err != nil {
		length := min(max(2*s.resting[t.name].length, shortestRest), longestTaskRest)
		s.resting[t.name] = rest{length, s.env.Now().Add(length)}
		return false, fmt.Errorf("round %d, %s of the %s layer: %w", s.ledger.Round, t.name, t.layer, err)
	}
	if len(t.chores) == 0 {
		delete(s.resting, t.name)
	}
	s.env.Metrics.Phases.WithLabelValues(t.name).Observe(time.Since(began).Seconds())
	return true, nil
}

func (s *settler) step(ctx context.Context, t *task) error {
	some := t.take(len(s.env.Member.View().Members))
	if t.name == expiring {
		s.ledger.Expiring, _ = some[0].Message.(*messages.Chore)
	}
	if err := s.ledger.open(ctx, nil, false); err != nil {
		return err
	}
	return s.finishStep(ctx, t, some)
}

// finishStep does the open round's chores.
func (s *settler) finishStep(ctx context.Context, t *task, some []cluster.Call) error {
	if err := s.doChores(ctx, t, some); err != nil {
		return err
	}
	if len(t.chores) == 0 {
		s.upkeep.task = nil
		if err := s.finishTask(ctx, t); err != nil {
			return err
		}
	}
	if err := s.ledger.close(ctx); err != nil {
		return err
	}
	report := s.report()
	// Windows and entities may have cached what is gone, and a late record would then count it again.
	report.ResetCaches = t.name == expiring
	return progress.Announce(ctx, s.env, report)
}

// take returns a chore for each member, all for different actors. An expiry is done whole.
func (t *task) take(members int) (some []cluster.Call) {
	n := min(max(members, 1), len(t.chores))
	for i := 1; i < n; i++ {
		for _, earlier := range t.chores[:i] {
			if earlier.Identity == t.chores[i].Identity {
				n = i
			}
		}
	}
	if t.name == expiring {
		n = len(t.chores)
	}
	some = t.chores[:n:n]
	t.chores = t.chores[n:]
	return some
}

func (s *settler) doChores(ctx context.Context, t *task, some []cluster.Call) error {
	for i := range some {
		some[i].Message = inRound(some[i].Message, s.ledger.Round)
	}
	replies, err := actors.AskAll[*messages.Chored](ctx, s.env, t.kind, some)
	for i, reply := range replies {
		if chore, folding := some[i].Message.(*messages.Chore); folding && reply.Next != nil {
			t.chores = append(t.chores, cluster.Call{Identity: some[i].Identity, Message: &messages.Chore{Layer: chore.Layer, Busy: chore.Busy, From: reply.Next}})
		}
	}
	return err
}

func (s *settler) finishTask(ctx context.Context, t *task) (err error) {
	var writes []*messages.Write
	if t.last != nil {
		if writes, err = t.last(ctx); err != nil {
			return err
		}
	}
	shelf := s.upkeep.shelves[t.layer]
	for i := range shelf.Entries {
		if t.periods[shelf.Entries[i].Period] {
			t.finish(&shelf.Entries[i])
		}
	}
	write, err := layout.Shelf(t.layer).Encode(shelf.Encode())
	if err != nil {
		return err
	}
	err = persistence.Write(ctx, s.env, s.ledger.Round, append(writes, write)...)
	if err == nil && t.done != nil {
		t.done()
	}
	return err
}
