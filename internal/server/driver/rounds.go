package driver

import (
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// A member starts its lanes of a stage together, so that they share commits. The interval grows with the time that they
// take, so that deriving has a bounded share of it.
const (
	shortestInterval = 200 * time.Millisecond
	longestInterval  = 900 * time.Millisecond
	intervalPerCost  = 20
	// Intermediaries are due a little sooner, so that they are ready when the windows' next round ends.
	headStart = 150 * time.Millisecond
)

// A lane that fails rests, twice as long each time.
const shortestRest, longestRest = 100 * time.Millisecond, 2 * time.Second

type pacing struct {
	mutex  sync.Mutex
	lanes  map[layout.Lane]*lanePace
	stages [layout.Stages]stagePace
}

type stagePace struct {
	started time.Time
	// cost is the time of the slowest round since then.
	cost    time.Duration
	running int
	// notified is set while other lanes are yet to be rung for this one's notices.
	notified bool
}

type lanePace struct {
	running bool
	// behind is set while it has more work than its last round could take.
	behind  bool
	resting time.Time
	rests   *backoff.ExponentialBackOff
	trouble complaint
}

func (s *stagePace) next(stage layout.Stage) time.Time {
	interval := min(max(intervalPerCost*s.cost, shortestInterval), longestInterval)
	if stage == layout.Intermediaries {
		interval -= headStart
	}
	return s.started.Add(interval)
}

func (d *Driver) paceOf(own layout.Lane) *lanePace {
	if d.pacing.lanes == nil {
		d.pacing.lanes = map[layout.Lane]*lanePace{}
	}
	if d.pacing.lanes[own] == nil {
		d.pacing.lanes[own] = &lanePace{
			rests:   &backoff.ExponentialBackOff{InitialInterval: shortestRest, MaxInterval: longestRest, Multiplier: 2},
			trouble: complaint{env: d.env, message: "the lane " + own.String() + " is held up; trying again"},
		}
	}
	return d.pacing.lanes[own]
}

// startRounds starts those that are due on this member, and returns the time until the next one is.
func (d *Driver) startRounds(ctx context.Context, survey *inbox.Survey, urgent bool) time.Duration {
	d.pacing.mutex.Lock()
	defer d.pacing.mutex.Unlock()
	now := time.Now()
	wait := time.Hour
	before := d.pacing.stages
	for own, state := range survey.Lanes {
		if state.Idle() || !d.env.Member.Owns(lane.Place(own)) {
			continue
		}
		pace := d.paceOf(own)
		stage := &d.pacing.stages[own.Stage()]
		due := before[own.Stage()].next(own.Stage())
		request := &messages.Advance{Inboxes: state.Inboxes, Version: state.Ledger.Version}
		switch {
		case pace.running:
			continue
		case now.Before(pace.resting):
			wait = min(wait, pace.resting.Sub(now))
			continue
		case !d.onDemand && !now.Before(due):
			stage.started = now
			stage.cost = 0
		case urgent && state.Inboxes != 0 && own.Stage() != layout.Intermediaries:
			request.Pace = messages.Advance_MERGE_ONLY
		case d.onDemand:
			continue
		case !pace.behind:
			wait = min(wait, due.Sub(now))
			continue
		}
		pace.running = true
		stage.running++
		d.loops.Go(func() { d.round(ctx, own, request) })
	}
	return wait
}

func (d *Driver) round(ctx context.Context, own layout.Lane, request *messages.Advance) {
	began := time.Now()
	advanced, err := cluster.Reply[*messages.Advanced](d.env.Member.Ask(ctx, lane.Name, own.String(), request))

	d.pacing.mutex.Lock()
	defer d.pacing.mutex.Unlock()
	pace := d.paceOf(own)
	pace.running = false
	pace.behind = advanced.GetBehind()
	pace.trouble.note(ctx, err)
	if err != nil || advanced.Held {
		pace.resting = time.Now().Add(pace.rests.NextBackOff())
	} else {
		pace.rests.Reset()
	}
	stage := &d.pacing.stages[own.Stage()]
	stage.running--
	stage.cost = max(stage.cost, time.Since(began))
	stage.notified = stage.notified || advanced.GetNotified()
	if stage.notified && stage.running == 0 {
		stage.notified = false
		signal(d.ringing)
	}
	// One look after the last round shows what they have done, and returns their credit.
	if stage.running == 0 || pace.behind {
		signal(d.rung)
	}
}
