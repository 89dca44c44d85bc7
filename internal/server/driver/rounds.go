package driver

import (
	"context"
	"sync"
	"time"

	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// A member starts its lanes of a stage together, so that they share commits. The interval doubles with the time that
// they take, so that deriving has a bounded share of it.
const (
	longestInterval  = 1500 * time.Millisecond
	shortestInterval = longestInterval / 8
	intervalPerCost  = 50
)

// A round of a call layer writes each busy node's whole window again, slots and all. In a large fleet that is worth a longer
// wait, but none beyond a slot.
const (
	longestCallInterval = 4 * longestInterval
	callIntervalPerCost = 6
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
	rest    pause.Rest
	trouble complaint
}

func (s *stagePace) interval(stage layout.Stage) time.Duration {
	wanted := min(intervalPerCost*s.cost, longestInterval)
	if stage.Layer() != calls.Network {
		wanted = max(wanted, min(callIntervalPerCost*s.cost, longestCallInterval))
	}
	interval := shortestInterval
	for interval < wanted {
		interval *= 2
	}
	return interval
}

// next goes by the clock, so that members with the same interval start together.
func (s *stagePace) next(stage layout.Stage) time.Time {
	interval := s.interval(stage)
	return s.started.Add(interval - time.Duration(s.started.UnixNano())%interval)
}

// nextAfter is for the intermediaries, which follow the lanes of flows: as soon as none of those is in a round.
func (s *stagePace) nextAfter(survey *inbox.Survey) time.Time {
	for each, state := range survey.Lanes {
		if each.Stage() == layout.Stage(calls.Network) && (state.Ledger.OpenRound != 0 || state.Ledger.OldestCause != 0) {
			return s.started.Add(s.interval(layout.Intermediaries) * 5 / 4)
		}
	}
	return s.started.Add(s.interval(layout.Intermediaries) / 2)
}

func (d *Driver) paceOf(own layout.Lane) *lanePace {
	if d.pacing.lanes == nil {
		d.pacing.lanes = map[layout.Lane]*lanePace{}
	}
	if d.pacing.lanes[own] == nil {
		d.pacing.lanes[own] = &lanePace{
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
	var dues [layout.Stages]time.Time
	for stage := range dues {
		dues[stage] = d.pacing.stages[stage].next(layout.Stage(stage))
	}
	dues[layout.Intermediaries] = d.pacing.stages[layout.Intermediaries].nextAfter(survey)
	for own, state := range survey.Lanes {
		if state.Idle() || !d.env.Member.Owns(lane.Place(own)) {
			continue
		}
		pace := d.paceOf(own)
		stage := &d.pacing.stages[own.Stage()]
		due := dues[own.Stage()]
		request := &messages.Advance{Inboxes: state.Inboxes, Version: state.Ledger.Version}
		switch {
		case pace.running:
			continue
		case now.Before(pace.rest.Until):
			wait = min(wait, pace.rest.Until.Sub(now))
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
		pace.rest.Failed(time.Now(), shortestRest, longestRest)
	} else {
		pace.rest = pause.Rest{}
	}
	stage := &d.pacing.stages[own.Stage()]
	stage.running--
	stage.cost = max(stage.cost, time.Since(began))
	stage.notified = stage.notified || advanced.GetNotified()
	if stage.notified && stage.running == 0 {
		stage.notified = false
		signal(d.ringing)
	}
	if pace.behind || stage.running == 0 && d.source.Short() {
		signal(d.rung)
	}
}
