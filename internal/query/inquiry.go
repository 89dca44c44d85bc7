package query

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/names"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

const (
	// sheetBytes is a generous guess at what an entity caches for one window.
	sheetBytes = 2048
	// An entity that cannot be reached is asked again after 50, 100 and 200 ms.
	firstRetry = 50 * time.Millisecond
	retries    = 3
	maxReasons = 5
)

// inquiry is the answering of one question. It lives no longer than its context.
type inquiry struct {
	Scope
	ctx    context.Context
	engine *Engine
	env    *actors.Env
	// peersAt, if set, has a walk bring the properties of the nodes that it asks.
	peersAt *int64

	// progress is read first, so the answer is at least as fresh as it says.
	progress *actors.State
	coverage coverage
	windows  int

	layers [calls.Layers]layer
	names  *names.Names
	// declaredMonitors holds the inventory's, and monitoring is that of the latest walk.
	declaredMonitors map[string]bool
	monitoring       *monitoring
	// reading is the layer that this inquiry reads: a copy is made for each call layer.
	reading calls.Layer
	// async holds the pairs of node and peer that a walk found in a call layer, and whether nobody waits for their calls.
	async map[[2]string]bool
	// failed, if set, has a walk note those of the pairs that had traced failures.
	failed map[[2]string]*servicemap.FailedCalls

	properties     map[string]*messages.Properties
	unreached      map[string]bool
	reasons, notes []string
}

func (e *Engine) beginStrictly(ctx context.Context, scope Scope) (*inquiry, error) {
	scope.strict = true
	return e.begin(ctx, scope)
}

func (e *Engine) begin(ctx context.Context, scope Scope) (q *inquiry, err error) {
	q = &inquiry{Scope: scope, ctx: ctx, engine: e, env: e.env, progress: &e.env.Progress.Last().State, unreached: map[string]bool{}}
	q.declaredMonitors = e.env.Directory.Inventory().Monitors()
	q.async = map[[2]string]bool{}
	q.Slots = calls.Slots{}
	if err = q.openLayers(); err == nil {
		q.narrow(scope.Slots)
	}
	q.windows = q.sheetsEach()
	return q, err
}

func (q *inquiry) note(format string, args ...any) {
	q.notes = append(q.notes, fmt.Sprintf(format, args...))
}

func (q *inquiry) status(nextPage string) servicemap.Status {
	now := q.env.Now()
	gaps := append(q.coverage.gaps(q.Span, topology.WindowAt(now.Unix())), q.heldUp()...)
	gaps = append(gaps, q.silentAgents()...)
	status := servicemap.Status{
		Freshness: freshness(q.progress, now), Gaps: q.withinRange(q.withRewinds(gaps)),
		Notes:         slices.Concat(q.notes, q.unknownProperties(), q.misspeltValues(), q.whereDataIs(), q.lateRecords()),
		NextPageToken: nextPage,
	}
	status.Freshness.ReportedTo = q.reportedByLayer()
	if len(q.reasons) > 0 {
		status.Partial = &servicemap.Partial{Unreached: len(q.unreached), Layers: q.failedLayers(), Reasons: q.reasons}
	}
	return status
}

// incomplete records a reason why the answer is partial.
func (q *inquiry) incomplete(reason string) {
	if len(q.reasons) < maxReasons && !slices.Contains(q.reasons, reason) {
		q.reasons = append(q.reasons, reason)
	}
}

// inherit takes on what another inquiry, made for the same answer, could not reach.
func (q *inquiry) inherit(other *inquiry) {
	maps.Copy(q.unreached, other.unreached)
	for l := range q.layers {
		q.layers[l].failed = q.layers[l].failed || other.layers[l].failed
	}
	for _, reason := range other.reasons {
		q.incomplete(reason)
	}
}

// reply is an entity's answer about its traffic.
type reply interface {
	proto.Message
	GetReadBytes() uint64
}

// read makes calls that read the range, a few at a time so that what the entities load fits their memory budget.
// It stops after the few that exhaust the allowance.
func read[T reply](q *inquiry, calls []cluster.Call, visit func([]T) error) error {
	for some := range slices.Chunk(calls, max(q.env.Memory/4/(min(q.windows, cachedWindows)*sheetBytes), 1)) {
		replies, err := ask[T](q, some)
		if err != nil {
			return err
		}
		var bytes uint64
		for _, answer := range replies {
			bytes += answer.GetReadBytes()
		}
		if err := q.Allowance.spend(bytes); err != nil {
			return err
		}
		if err := visit(replies); err != nil {
			return err
		}
	}
	return nil
}

// ask returns the entities' replies in order, with nil for those that could not be reached.
func ask[T proto.Message](q *inquiry, calls []cluster.Call) ([]T, error) {
	results := q.env.Member.AskAll(q.ctx, entity.Name, calls)
	if len(q.unreached) == 0 { // one wait is enough for a question
		q.retry(calls, results)
	}
	replies := make([]T, len(calls))
	for i, result := range results {
		var err error
		if replies[i], err = cluster.Reply[T](result.Reply, result.Err); err == nil {
			continue
		}
		if !q.strict && errors.Is(err, cluster.ErrUnavailable) {
			q.unreached[calls[i].Identity] = true
			q.incomplete(err.Error())
		} else if !ofLayer(calls[i].Message) || !q.doWithout(q.reading, err) {
			return nil, fmt.Errorf("asking %q: %w", calls[i].Identity, err)
		}
	}
	return replies, nil
}

// ofLayer reports whether a question is about one layer, and not about properties.
func ofLayer(message proto.Message) bool {
	_, selects := message.(interface{ GetSelection() *messages.Selection })
	return selects
}

func (q *inquiry) retry(calls []cluster.Call, results []cluster.Result) {
	pauses := backoff.ExponentialBackOff{InitialInterval: firstRetry, MaxInterval: time.Second, Multiplier: 2}
	for range retries {
		var again []cluster.Call
		var places []int
		for i := range results {
			if errors.Is(results[i].Err, cluster.ErrUnavailable) {
				again = append(again, calls[i])
				places = append(places, i)
			}
		}
		if len(again) == 0 {
			return
		}
		pause.For(q.ctx, pauses.NextBackOff())
		for i, result := range q.env.Member.AskAll(q.ctx, entity.Name, again) {
			results[places[i]] = result
		}
	}
}
