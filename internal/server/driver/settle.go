package driver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/actors/decider"
	"github.com/svcmap/svcmap/actors/enricher"
	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/actors/maintenance"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// cleanSurveys is how many in a row must find nothing to wait for. Work that moves between inboxes can hide from one.
const cleanSurveys = 3

var errStopped = errors.New("the member is stopping")

// Effort says what a wait does about the work that has failed before.
type Effort int

// The efforts.
const (
	// Leave goes on without the segments that were set aside.
	Leave Effort = iota
	// Retry tries all at once.
	Retry
	// Discard does so too, and gives up the segments that fail again.
	Discard
)

type waiter struct {
	effort  Effort
	outcome chan<- error
}

// Settle returns once all that was acknowledged before the call is in the map, or else once all is that can be. The
// context ends only the wait.
func (d *Driver) Settle(ctx context.Context, effort Effort) error {
	outcome := make(chan error, 1)
	select {
	case d.waiters <- waiter{effort, outcome}:
	case <-d.stopping:
		return errStopped
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// serveWaiters hurries the lanes for those who call Settle. All who are waiting when it begins share the rounds.
func (d *Driver) serveWaiters(ctx context.Context) {
	for {
		waiting := map[Effort][]waiter{}
		select {
		case <-ctx.Done():
			return
		case first := <-d.waiters:
			waiting[first.effort] = []waiter{first}
		}
		for more := true; more; {
			select {
			case next := <-d.waiters:
				waiting[next.effort] = append(waiting[next.effort], next)
			default:
				more = false
			}
		}
		for effort, waiters := range waiting {
			if d.onDemand {
				effort = max(effort, Retry) // nobody else would
			}
			err := (&wait{Driver: d, effort: effort, failed: map[layout.Lane]error{}}).run(ctx)
			for _, w := range waiters {
				w.outcome <- err
			}
		}
	}
}

// wait is the work for some calls of Settle.
type wait struct {
	*Driver
	effort Effort
	// until is the latest cause that is waited for. It is zero before the first survey.
	until inbox.Cause
	// aside holds how many segments each lane had set aside then.
	aside  map[layout.Lane]uint32
	failed map[layout.Lane]error
}

func (w *wait) run(ctx context.Context) error {
	failure := errors.Join(enricher.Review(ctx, w.env), decider.Review(ctx, w.env, true))
	for clean := 0; clean < cleanSurveys; {
		survey, err := w.survey(ctx)
		if err != nil {
			return err
		}
		if w.until == 0 {
			w.begin(survey)
		}
		clean++
		if lanes := w.unfinished(survey); len(lanes) > 0 {
			clean = 0
			w.hurry(ctx, survey, lanes)
		}
	}
	if len(w.failed) > 0 {
		first := slices.Min(slices.Collect(maps.Keys(w.failed)))
		failure = errors.Join(failure, fmt.Errorf("the lane %s is held up: %w", first, w.failed[first]))
	}
	return failure
}

// begin allows for causes from a clock that is ahead of this member's.
func (w *wait) begin(survey *inbox.Survey) {
	w.until = inbox.CauseAt(w.env.Now())
	w.aside = map[layout.Lane]uint32{}
	for each, state := range survey.Lanes {
		w.until = max(w.until, state.Newest, state.Ledger.OldestCause)
		w.aside[each] = state.Ledger.Aside.GetSegments()
	}
}

// unfinished leaves the intermediaries for last, so that they do their work once.
func (w *wait) unfinished(survey *inbox.Survey) []layout.Lane {
	var layers, intermediaries []layout.Lane
	for each, state := range survey.Lanes {
		aside := state.Ledger.Aside
		switch {
		case w.failed[each] != nil:
		case state.Unfinished() > w.until && (aside == nil || w.effort == Leave):
			if aside.GetSegments() > w.aside[each] {
				w.failed[each] = errors.New(aside.Why)
			}
		case each.Stage() == layout.Intermediaries:
			intermediaries = append(intermediaries, each)
		default:
			layers = append(layers, each)
		}
	}
	if len(layers) > 0 {
		return layers
	}
	return intermediaries
}

func (w *wait) hurry(ctx context.Context, survey *inbox.Survey, lanes []layout.Lane) {
	calls := make([]cluster.Call, len(lanes))
	for i, each := range lanes {
		state := survey.Lanes[each]
		calls[i] = cluster.Call{Identity: each.String(), Message: &messages.Advance{
			Inboxes: state.Inboxes, Version: state.Ledger.Version, Pace: messages.Advance_AWAITED,
			Retry: w.effort >= Retry, Discard: w.effort == Discard,
		}}
	}
	for i, result := range w.env.Member.AskAll(ctx, lane.Name, calls) {
		advanced, err := cluster.Reply[*messages.Advanced](result.Reply, result.Err)
		if err == nil {
			err = w.check(ctx, lanes[i], survey.Lanes[lanes[i]].Ledger, advanced)
		}
		if err != nil {
			w.failed[lanes[i]] = err
		}
	}
}

// check returns an error if another round would not help.
func (w *wait) check(ctx context.Context, each layout.Lane, before *messages.LaneLedger, advanced *messages.Advanced) error {
	after := advanced.Ledger
	switch {
	case advanced.Held:
		_, err := maintenance.Tidy(ctx, w.env, each.Stage().Layer())
		return err
	case advanced.Behind && w.effort == Leave:
		return nil
	case after.FailingWhy != "":
		return errors.New(after.FailingWhy)
	case w.effort >= Retry && after.Aside != nil && after.Aside.Segments >= before.Aside.GetSegments():
		return errors.New(after.Aside.Why)
	}
	return nil
}
