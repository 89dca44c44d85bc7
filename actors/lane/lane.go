package lane

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Name is the kind's name.
const Name = "lane"

// Kind returns the kind. Its identity is a layout.Lane.
func Kind(env *actors.Env, stages ...Stage) cluster.Kind {
	return cluster.Kind{Name: Name, Mailbox: 16, Idle: 10 * time.Minute, New: func(identity string) cluster.Grain {
		lane, err := layout.ParseLane(identity)
		s := &shell{env: env, lane: lane, rests: map[topology.Period]failing{}}
		for _, stage := range stages {
			if err == nil && stage.Stage == lane.Stage() {
				s.stage = stage
			}
		}
		return s
	}}
}

// Await returns once all that some lanes began before the call is over.
func Await(ctx context.Context, env *actors.Env, lanes []layout.Lane) error {
	_, err := actors.AskAll[*messages.Done](ctx, env, Name, Calls(lanes, &messages.Barrier{}))
	return err
}

// Place is for Kind.Beside: it names where a lane lives.
func Place(lane layout.Lane) (kind, identity string) { return Name, lane.String() }

// Calls addresses one message to some lanes.
func Calls(lanes []layout.Lane, message proto.Message) []cluster.Call {
	calls := make([]cluster.Call, len(lanes))
	for i, lane := range lanes {
		calls[i] = cluster.Call{Identity: lane.String(), Message: message}
	}
	return calls
}

type shell struct {
	env   *actors.Env
	lane  layout.Lane
	stage Stage

	// core is nil until the lane is taken over, and again after a failure. The ledger, the waiting windows and the lists
	// hold only while it is set.
	core    Core
	ledger  *inbox.Ledger
	waiting *waiting
	lists   openLists
	// expiries is the manifest's count when the epoch began.
	expiries uint64

	// These outlast an epoch, because they say what to try next.
	suspicion suspicion
	aside     aside
	rests     map[topology.Period]failing
	backfill  backfill
}

func (s *shell) Weight() (bytes int) {
	if cache, ok := s.core.(Cache); ok {
		bytes = cache.Bytes()
	}
	for _, list := range s.lists {
		bytes += list.Bytes()
	}
	return bytes
}

// Shrink keeps the epoch, which is costly to begin.
func (s *shell) Shrink() {
	if cache, ok := s.core.(Cache); ok {
		cache.Forget()
	}
	s.lists = nil
}

func (s *shell) Handle(ctx context.Context, message proto.Message) (reply proto.Message, err error) {
	if s.stage.New == nil {
		return nil, actors.Unexpected(message)
	}
	switch m := message.(type) {
	case *messages.Advance:
		reply, err = s.advance(ctx, m)
	case *messages.ExpireDetail:
		reply, err = s.expireDetail(ctx, m)
	case *messages.Barrier:
		reply = &messages.Done{}
		err = s.barrier(ctx)
	default:
		return nil, actors.Unexpected(message)
	}
	if err != nil {
		s.fail(ctx, err)
	}
	return reply, err
}

// fail ends the epoch, and tries to tell queries why the lane stands still.
func (s *shell) fail(ctx context.Context, err error) {
	s.core = nil
	s.env.Metrics.FailedRounds.Inc()
	if s.ledger == nil || ctx.Err() != nil || errors.Is(err, sinks.ErrConflict) {
		return
	}
	s.ledger.LaneLedger = s.ledger.Saved()
	if s.ledger.Failure == "" {
		s.ledger.Failure = reason(err)
		_ = s.ledger.Save(ctx, sinks.Batch{}) // the sender is told in any case
	}
}

// reason is short, because every member reads it often.
func reason(err error) string { return fmt.Sprintf("%.300s", err) }

func (s *shell) advance(ctx context.Context, m *messages.Advance) (*messages.Advanced, error) {
	manifest, err := catalog.Manifest(ctx, s.env.Store, s.stage.Layer())
	if err := errors.Join(err, s.resume(ctx, manifest, m.Version)); err != nil {
		return nil, err
	}
	advanced := &messages.Advanced{Held: manifest.Expiry != nil}
	if !advanced.Held {
		r := &round{shell: s, Advance: m, manifest: manifest, advanced: advanced}
		if err := r.run(ctx); err != nil {
			return nil, err
		}
	}
	advanced.Ledger = s.ledger.Saved()
	return advanced, nil
}

// resume takes the lane over, unless all that it has cached still holds.
func (s *shell) resume(ctx context.Context, manifest *rollup.Manifest, seen uint64) (err error) {
	current := s.core != nil && s.expiries == manifest.Expiries
	if current && seen != s.ledger.Version {
		// Another activation has been at work, or the store has gone back in time, or the sender's survey is old.
		if current, err = s.ledger.Current(ctx); err != nil {
			return err
		}
	}
	if current {
		return nil
	}
	s.expiries = manifest.Expiries
	return s.takeOver(ctx)
}

// takeOver begins an epoch, and clears up after the last.
func (s *shell) takeOver(ctx context.Context) (err error) {
	s.core = nil
	s.lists = nil
	if s.ledger, err = inbox.TakeOver(ctx, s.env.Store, s.lane); err != nil {
		s.ledger = nil
		return err
	}
	s.core = s.stage.New(s.lane)
	s.waiting = newWaiting(s.lane)
	if s.ledger.New {
		return nil
	}
	if err := s.clearUp(ctx); err != nil {
		s.core = nil
		return fmt.Errorf("take over: %w", err)
	}
	return nil
}

func (s *shell) clearUp(ctx context.Context) error {
	if err := persistence.Claim(ctx, s.env, s.ledger.Turn(0), layout.WrittenBy(s.stage.Stage)...); err != nil {
		return err
	}
	if err := s.waiting.read(ctx, s.env.Store); err != nil {
		return err
	}
	if err := s.endMerge(ctx); err != nil {
		return err
	}
	return s.sumUpAside(ctx)
}

// barrier is answered once all that the lane began before is over, in whichever activation.
func (s *shell) barrier(ctx context.Context) error {
	if s.core != nil {
		return nil
	}
	return s.takeOver(ctx)
}

func (s *shell) expireDetail(ctx context.Context, m *messages.ExpireDetail) (*messages.Stepped, error) {
	if err := s.barrier(ctx); err != nil {
		return nil, err
	}
	expirer, ok := s.core.(Expirer)
	if !ok {
		return nil, actors.Unexpected(m)
	}
	if err := s.ledger.Save(ctx, sinks.Batch{}); err != nil { // for a round of its own
		return nil, err
	}
	span := topology.Range{From: topology.Window(m.Start), To: topology.Window(m.End)}
	return &messages.Stepped{}, expirer.ExpireDetail(ctx, s.ledger.Turn(0), span)
}
