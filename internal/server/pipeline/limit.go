package pipeline

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// firstRoundLimit frees a round that hangs on a connection which nobody will close.
const firstRoundLimit = 5 * time.Minute

// roundLimit bounds the time of a round. It doubles while rounds reach it, so that one which is only slow gets done.
type roundLimit struct {
	first     time.Duration
	doublings atomic.Int32
}

func (l *roundLimit) apply(ctx context.Context, run func(context.Context)) {
	// A member that is alone has no such connection, since the store's calls have limits of their own.
	if l.first == 0 {
		run(ctx)
		return
	}
	doublings := l.doublings.Load()
	limited, cancel := context.WithTimeout(ctx, l.first<<doublings)
	defer cancel()
	began := time.Now()
	run(limited)
	switch {
	case errors.Is(limited.Err(), context.DeadlineExceeded):
		l.doublings.Store(doublings + 1)
	case time.Since(began) > l.first:
		l.doublings.Store(0) // the slow round is done
	}
}
