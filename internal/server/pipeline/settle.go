package pipeline

import (
	"context"
	"errors"

	"github.com/svcmap/svcmap/actors/settler"
	"github.com/svcmap/svcmap/messages"
)

var errStopped = errors.New("the member is stopping")

// Settle returns once all that was acknowledged before the call is in the map. The context ends only the wait: a round
// that was cut short would make every actor drop its cache.
func (p *Pipeline) Settle(ctx context.Context) error {
	outcome := make(chan error, 1)
	select {
	case p.waiters <- outcome:
	case <-p.stopping:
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

// serveWaiters runs rounds for those who call Settle. All who are waiting when a round begins share it.
func (p *Pipeline) serveWaiters(ctx context.Context) {
	for {
		var waiting []chan<- error
		select {
		case <-ctx.Done():
			return
		case first := <-p.waiters:
			waiting = append(waiting, first)
		}
		for more := true; more; {
			select {
			case next := <-p.waiters:
				waiting = append(waiting, next)
			default:
				more = false
			}
		}
		err := p.catchUp(ctx)
		for _, outcome := range waiting {
			outcome <- err
		}
	}
}

func (p *Pipeline) catchUp(ctx context.Context) error {
	for {
		report, err := p.round(ctx, &messages.Settle{})
		if err != nil || !report.Behind {
			return err
		}
	}
}

func (p *Pipeline) round(ctx context.Context, request *messages.Settle) (report *messages.Progress, err error) {
	p.limit.apply(ctx, func(ctx context.Context) { report, err = settler.Ask(ctx, p.Env, request) })
	return report, err
}
