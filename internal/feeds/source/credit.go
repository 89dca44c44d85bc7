package source

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
)

const (
	// smallestSegment is the least credit that a segment takes, which bounds their number as well as their bytes.
	smallestSegment = 8 << 10
	// writeOff is how long a lane that fails keeps the credit of a segment. After that it would only hold up the others.
	writeOff = 5 * time.Second
)

// credit bounds the segments that this member has stored and the lanes have not yet merged.
type credit struct {
	env   *actors.Env
	limit int
	// Wanted signals that a batch was committed, or that someone waits for credit.
	Wanted chan struct{}

	mutex    sync.Mutex
	loans    []*loan
	used     int
	returned chan struct{}
}

// loan is the credit of one segment.
type loan struct {
	inbox int
	cause inbox.Cause
	lanes []layout.Lane
	bytes int
	taken time.Time
}

func newCredit(env *actors.Env, limit int) *credit {
	return &credit{env: env, limit: limit, Wanted: make(chan struct{}, 1), returned: make(chan struct{})}
}

// AwaitCredit returns nil once another batch may begin, or the context's error.
func (c *credit) AwaitCredit(ctx context.Context) error {
	for {
		c.mutex.Lock()
		enough := c.used < c.limit
		returned := c.returned
		c.mutex.Unlock()
		if enough {
			return nil
		}
		c.want()
		began := time.Now()
		select {
		case <-returned:
		case <-ctx.Done():
		}
		c.env.Metrics.HeldBack.WithLabelValues("source").Add(time.Since(began).Seconds())
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// Exhausted reports whether AwaitCredit would wait.
func (c *credit) Exhausted() bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.used >= c.limit
}

// Short reports whether so much credit is in use that segments should be merged at once.
func (c *credit) Short() bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.used >= c.limit/2
}

func (c *credit) want() {
	select {
	case c.Wanted <- struct{}{}:
	default:
	}
}

func (c *credit) take(l *loan) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	l.bytes = max(l.bytes, smallestSegment)
	l.taken = time.Now()
	c.loans = append(c.loans, l)
	c.used += l.bytes
	c.env.Metrics.PendingBytes.Set(float64(c.used))
	c.want()
}

// Repay returns the credit of the segments that a survey, begun at a time, shows to be merged. It goes by the store
// rather than by the lanes' word, so that a lost message loses no credit.
func (c *credit) Repay(survey *inbox.Survey, began time.Time) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.loans = slices.DeleteFunc(c.loans, func(l *loan) bool {
		repaid := l.taken.Before(began) && !l.pending(survey, began)
		if repaid {
			c.used -= l.bytes
		}
		return repaid
	})
	c.env.Metrics.PendingBytes.Set(float64(c.used))
	close(c.returned)
	c.returned = make(chan struct{})
}

func (l *loan) pending(survey *inbox.Survey, now time.Time) bool {
	return slices.ContainsFunc(l.lanes, func(lane layout.Lane) bool {
		state := survey.Lanes[lane]
		if state == nil || state.Inboxes&(1<<l.inbox) == 0 || state.Oldest[l.inbox] > l.cause {
			return false
		}
		return state.Ledger.Failure == "" || now.Sub(l.taken) < writeOff
	})
}
