// Package driver keeps one member's lanes going. It looks at the inboxes when it is rung and at intervals, asks each of
// its lanes that has work for a round, returns credit to the sources, and reports how far the map has come.
package driver

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/doorbell"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/messages"
)

const (
	// lookEvery is how often the inboxes are surveyed when nobody rings, and lookAfter how soon at the earliest.
	lookEvery = 400 * time.Millisecond
	lookAfter = 25 * time.Millisecond
	// membersPerLook keeps the load of the surveys on the store from growing with a large cluster.
	membersPerLook = 16
)

// Driver is safe for concurrent use once it has started.
type Driver struct {
	env    *actors.Env
	source *source.Source
	// onDemand leaves all but the merges that free credit to Settle, for a run that is asked once, at its end.
	onDemand bool

	// rung wakes the loop, and urgent says that some source is short of credit.
	rung   chan struct{}
	urgent atomic.Bool
	// ringing has the other members rung.
	ringing chan struct{}
	// waiters takes the calls of Settle and Retry.
	waiters chan waiter
	surveys surveys
	pacing  pacing

	stop     context.CancelFunc
	stopping <-chan struct{}
	loops    sync.WaitGroup
}

// New returns a driver that has started nothing.
func New(env *actors.Env, source *source.Source, onDemand bool) *Driver {
	return &Driver{
		env: env, source: source, onDemand: onDemand,
		rung: make(chan struct{}, 1), ringing: make(chan struct{}, 1), waiters: make(chan waiter),
	}
}

// Doorbell returns the kind through which the members ring this driver.
func (d *Driver) Doorbell() cluster.Kind {
	return doorbell.Kind(d.env, func(ring *messages.Ring) {
		if ring.Urgent {
			d.urgent.Store(true)
		}
		signal(d.rung)
	})
}

// Start must come after the member's own. The context gives only its values.
func (d *Driver) Start(ctx context.Context) {
	ctx, d.stop = context.WithCancel(context.WithoutCancel(ctx))
	d.stopping = ctx.Done()
	d.loops.Go(func() { d.drive(ctx) })
	d.loops.Go(func() { d.ring(ctx) })
	d.loops.Go(func() { d.serveWaiters(ctx) })
	d.startBackground(ctx)
}

// Stop ends the rounds. What is still pending stays in the store for whoever comes next.
func (d *Driver) Stop() {
	if d.stop != nil {
		d.stop()
		d.loops.Wait()
	}
}

func signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

func (d *Driver) drive(ctx context.Context) {
	trouble := complaint{env: d.env, message: "edges are not up to date; trying again"}
	for {
		changed := d.env.Member.ViewChanged()
		wait := lookEvery * time.Duration(1+len(d.env.Member.View().Members)/membersPerLook)
		urgent := d.urgent.Swap(false) || d.source.Short()
		survey, err := d.survey(ctx)
		trouble.note(ctx, err)
		if err == nil {
			wait = min(wait, d.startRounds(ctx, survey, urgent))
		}
		if err == nil && d.source.Short() {
			wait = min(wait, 4*lookAfter)
		}
		due := time.After(wait)
		if !pause.For(ctx, lookAfter) {
			return
		}
		select {
		case <-ctx.Done():
		case <-due:
		case <-d.rung:
		case <-changed:
		}
	}
}

// ring tells the members of new work. Under steady traffic they find it by their own pace, so a source rings only
// after a lull, or when it is short of credit.
func (d *Driver) ring(ctx context.Context) {
	var lastCommit time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.ringing:
		case <-d.source.Wanted:
			lull := time.Since(lastCommit)
			lastCommit = time.Now()
			if !d.source.Short() && (lull < lookEvery || d.onDemand) {
				continue
			}
		}
		doorbell.Tell(ctx, d.env, &messages.Ring{Urgent: d.source.Short()})
		if pause.For(ctx, 4*lookAfter) && d.source.Short() {
			signal(d.ringing)
		}
	}
}

// complaint logs a failure that is tried again once, and not on every try.
type complaint struct {
	env     *actors.Env
	message string
	failing bool
}

func (c *complaint) note(ctx context.Context, err error) {
	if err != nil && !c.failing && ctx.Err() == nil {
		c.env.Logger.Warn(c.message, "error", err)
	}
	c.failing = err != nil
}
