package lane

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/svcmap/svcmap/actors/publish"
	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// Work that fails rests before its next try, since each failure costs the lane its caches.
const shortestRest, longestPeriodRest = 250 * time.Millisecond, 30 * time.Second

// failing is a period that could not be derived.
type failing struct {
	pause.Rest
	why string
}

// deriveDue derives the windows that are due, period by period, and reports whether one failed. That one rests, and
// the epoch must end.
func (r *round) deriveDue(ctx context.Context, earliest topology.Window) (failed bool) {
	began := time.Now()
	periods, more := r.waiting.pick(r.stage.WindowsPerRound, func(w topology.Window) bool {
		return w >= earliest && (r.Retry || !began.Before(r.rests[w.Period()].Until))
	})
	r.advanced.Behind = r.advanced.Behind || more
	for i, notices := range periods {
		r.unsaved = true
		p := periodOf(notices[0])
		if err := r.reachCold(ctx, p); err != nil {
			r.rest(ctx, p, err)
			continue
		}
		if err := r.derive(ctx, notices); err != nil {
			r.rest(ctx, p, err)
			r.lists = nil
			r.advanced.Behind = r.advanced.Behind || i+1 < len(periods)
			return true
		}
		r.waiting.done(notices)
		delete(r.rests, p)
	}
	if len(periods) > 0 && earliest == 0 {
		r.backfill.derived(began, time.Now())
	}
	return false
}

// reachCold finds out quickly that the cold tier is down, where reading it would keep live traffic waiting.
func (r *round) reachCold(ctx context.Context, p topology.Period) error {
	if r.stage.ColdReach == nil {
		return nil
	}
	if !slices.ContainsFunc(r.manifest.Within(r.stage.ColdReach(p)), func(e rollup.Entry) bool { return e.Files }) {
		return nil
	}
	if r.probed == nil {
		r.probed = new(r.env.Blocks.ProbeCold(ctx))
	}
	return *r.probed
}

func (r *round) rest(ctx context.Context, p topology.Period, err error) {
	r.env.Metrics.FailedRounds.Inc()
	if ctx.Err() == nil {
		r.env.Logger.Warn("edges are not up to date; trying again", "lane", r.lane, "from", p.Range().From.Start(), "error", err)
	}
	period := r.rests[p]
	period.Failed(time.Now(), shortestRest, longestPeriodRest)
	period.why = reason(err)
	r.rests[p] = period
}

// noteFailing has the ledger say which waiting windows are in periods that failed.
func (r *round) noteFailing() {
	var held rollup.Runs
	r.ledger.FailingWhy = ""
	if len(r.rests) > 0 {
		windows, _ := r.waiting.summary()
		for p, rest := range r.rests {
			held = held.Union(windows.Within(p.Range()))
			r.ledger.FailingWhy = max(r.ledger.FailingWhy, rest.why)
		}
	}
	r.ledger.Failing = held.Encode()
}

// derive has the core derive some windows of one period, and makes all that follows from that durable but the notices.
func (r *round) derive(ctx context.Context, notices []*messages.Notice) error {
	phase := "derive"
	if r.stage.Stage == layout.Intermediaries {
		phase = "resolve"
	}
	end := r.env.Metrics.Phase(phase)
	cause := inbox.Never
	for _, notice := range notices {
		cause = min(cause, notice.Cause)
	}
	work := &Work{Turn: r.ledger.Turn(cause), Manifest: r.manifest, Notices: notices}
	publisher := &publish.Publisher{Env: r.env, Turn: work.Turn}
	result := &result{period: periodOf(notices[0])}
	err := r.core.Derive(ctx, work, func(derived *messages.Derived) error {
		result.add(derived)
		return publisher.Add(ctx, derived.Output)
	})
	end()
	if err != nil {
		return fmt.Errorf("%s: %w", phase, err)
	}
	if err := r.record(ctx, publisher, result); err != nil {
		return err
	}
	return r.notify(ctx, cause, result)
}

func (r *round) notify(ctx context.Context, cause inbox.Cause, result *result) error {
	notices, err := r.noticesFor(ctx, result)
	if err != nil {
		return err
	}
	entries, err := inbox.Notices(cause, notices)
	r.onward = append(r.onward, entries...)
	return err
}
