package pipeline

import (
	"context"
	"time"

	"github.com/svcmap/svcmap/actors/settler"
	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/messages"
)

// The pause between rounds grows with their cost, so that deriving takes a bounded share of the time.
const (
	shortestPause = 200 * time.Millisecond
	longestPause  = time.Second
	pausePerCost  = 8
)

// drive asks for rounds: all of them on the settler's member, and merges on any member that runs out of credit.
func (p *Pipeline) drive(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		due := false
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
			due = true
		case <-p.Source.Wanted:
		}
		switch {
		case due:
			timer.Reset(p.tick(ctx))
		case p.Source.Exhausted():
			p.ask(ctx, &messages.Settle{MergeOnly: true})
		default:
			continue
		}
		if err := p.Source.Reclaim(ctx); err != nil {
			p.warn(ctx, err)
		}
	}
}

// followRetention keeps the member's view of the stored retention and time current.
func (p *Pipeline) followRetention(ctx context.Context) {
	failing := false
	for pause.For(ctx, longestPause) {
		err := p.Env.History.Refresh(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			p.Env.Logger.Warn("going on with the retention that was last read", "error", err)
		}
		failing = err != nil
	}
}

// tick runs a round if this member holds the settler, and returns the pause before the next.
func (p *Pipeline) tick(ctx context.Context) time.Duration {
	if p.config.OnDemand || !p.Env.Member.Owns(settler.Name, settler.Identity) {
		return shortestPause
	}
	began := time.Now()
	report := p.ask(ctx, &messages.Settle{Routine: true})
	cost := time.Since(began)
	// Upkeep gets as long as the round took, so that it keeps up with a backfill.
	if report != nil && p.tidyUntil(ctx, time.Now().Add(max(cost, shortestPause))) || report.GetBehind() {
		return 0
	}
	return min(max(pausePerCost*cost, shortestPause), longestPause)
}

// tidyUntil does steps of upkeep, and reports whether there are more.
func (p *Pipeline) tidyUntil(ctx context.Context, end time.Time) bool {
	for time.Now().Before(end) {
		var more bool
		var err error
		p.limit.apply(ctx, func(ctx context.Context) { more, err = settler.Tidy(ctx, p.Env) })
		if err != nil && ctx.Err() == nil {
			p.Env.Logger.Warn("history is not yet compacted, moved or expired; trying again later", "error", err)
		}
		if !more {
			return false
		}
	}
	return true
}

// Tidy returns once all the upkeep of history that is due has been done.
func (p *Pipeline) Tidy(ctx context.Context) error {
	for {
		if more, err := settler.Tidy(ctx, p.Env); !more {
			return err
		}
	}
}

func (p *Pipeline) ask(ctx context.Context, request *messages.Settle) *messages.Progress {
	report, err := p.round(ctx, request)
	if err != nil {
		p.warn(ctx, err)
	}
	return report
}

// warn logs a failure that will be tried again, and keeps the next try from following at once.
func (p *Pipeline) warn(ctx context.Context, err error) {
	if ctx.Err() == nil {
		p.Env.Logger.Warn("edges are not up to date; trying again", "error", err)
	}
	select {
	case <-ctx.Done():
	case <-time.After(shortestPause):
	}
}
