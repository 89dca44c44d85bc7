package cluster

import (
	"context"
	"math"
	"sync/atomic"
	"time"
)

var processStart = time.Now()

// clock is monotonic, and keeps running while the process is paused.
func clock() time.Duration { return time.Since(processStart) }

// lease is how long this member may believe its view. Once lapsed, it never holds again.
type lease struct {
	ctx     context.Context
	revoke  context.CancelFunc
	expires atomic.Int64
}

// newLease returns a lease that holds until it is given an end.
func newLease() *lease {
	l := &lease{}
	l.ctx, l.revoke = context.WithCancel(context.Background())
	l.expires.Store(math.MaxInt64)
	return l
}

// holds goes by the clock, because after a pause messages may run before any timer does.
func (l *lease) holds(now time.Duration) bool {
	if int64(now) >= l.expires.Load() {
		l.revoke()
	}
	return l.ctx.Err() == nil
}
