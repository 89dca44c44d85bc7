package watch

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/alerts/webhook"
	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/messages"
)

const (
	poll = 500 * time.Millisecond
	// askLimit frees a loop whose question hangs.
	askLimit = 2 * time.Minute
	// An outcome that is not recorded means a second delivery, so it is offered several times.
	outcomeTries = 10
	// A diagnosis is repeated after sixteen times as long as it took, within these bounds. It never takes over a third
	// of the time.
	diagnoseEvery, diagnoseAtLeastEvery = time.Second, 10 * time.Second
)

// Driver gives the actor its work. It runs on every member, and acts on the one that holds the actor.
type Driver struct {
	Env *actors.Env
	// Every is the time between evaluations. With zero there are none.
	Every     time.Duration
	Receivers []webhook.Receiver
	Sender    *webhook.Sender
	Metrics   prometheus.Registerer
}

// Run returns when the context ends. Each receiver has its own loop, so that a slow one delays no other.
func (d *Driver) Run(ctx context.Context) error {
	requests := promauto.With(d.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "svcmap_webhook_requests_total", Help: "Requests to the receivers of alerts.",
	}, []string{"receiver", "outcome"})
	var loops sync.WaitGroup
	for _, receiver := range d.Receivers {
		delivered := requests.WithLabelValues(receiver.Name, "delivered")
		failed := requests.WithLabelValues(receiver.Name, "failed")
		loops.Go(func() {
			d.repeat(ctx, poll, func(ctx context.Context) time.Duration { return d.deliver(ctx, receiver, delivered, failed) })
		})
	}
	if d.Every > 0 {
		loops.Go(func() { d.repeat(ctx, min(d.Every, diagnoseEvery), d.diagnose) })
		d.repeat(ctx, d.Every, d.evaluate)
	}
	loops.Wait()
	return nil
}

// repeat takes steps while this member holds the actor. Each returns the pause before the next.
func (d *Driver) repeat(ctx context.Context, usual time.Duration, step func(context.Context) time.Duration) {
	for wait := usual; pause.For(ctx, wait); {
		wait = usual
		if d.Env.Member.Leads(Name, Identity) {
			limited, cancel := context.WithTimeout(ctx, askLimit)
			wait = step(limited)
			cancel()
		}
	}
}

func (d *Driver) evaluate(ctx context.Context) time.Duration {
	began := time.Now()
	if err := Evaluate(ctx, d.Env, d.Env.Now()); err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		d.Env.Logger.Warn("the watches were not evaluated", "error", err)
	}
	return max(d.Every-time.Since(began), d.Every/2)
}

func (d *Driver) diagnose(ctx context.Context) time.Duration {
	began := time.Now()
	if err := Diagnose(ctx, d.Env, d.Env.Now()); err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		d.Env.Logger.Warn("incidents were not looked for", "error", err)
		return diagnoseAtLeastEvery
	}
	took := time.Since(began)
	return max(min(max(16*took, diagnoseEvery), diagnoseAtLeastEvery, d.Every), 2*took)
}

// deliver sends outside the actor, which so never waits for a receiver.
func (d *Driver) deliver(ctx context.Context, to webhook.Receiver, delivered, failed prometheus.Counter) time.Duration {
	due, err := Ask[*messages.Deliveries](ctx, d.Env, &messages.TakeDeliveries{Receiver: to.Name})
	if err != nil || len(due.List) == 0 {
		return poll
	}
	outcome := d.Sender.Send(ctx, to, due.List)
	for range outcomeTries {
		if _, err := Ask[*messages.WatchRefusal](ctx, d.Env, outcome); err == nil || !pause.For(ctx, poll) {
			break
		}
	}
	if outcome.Error == "" {
		delivered.Inc()
		return to.Pause()
	}
	failed.Inc()
	d.Env.Logger.Warn("an alert was not delivered, and will be sent again", "receiver", to.Name, "error", outcome.Error)
	return max(time.Second, time.UnixMilli(outcome.NotBefore).Sub(d.Env.Now()))
}
