package source

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// smallestSegment is the least credit that a segment takes, which bounds their number as well as their bytes.
const smallestSegment = 8 << 10

// credit bounds the segments that this member has stored and the settler has not yet merged.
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

type loan struct {
	segment *messages.Segment
	bytes   int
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

func (c *credit) want() {
	select {
	case c.Wanted <- struct{}{}:
	default:
	}
}

func (c *credit) take(segment *messages.Segment, bytes int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	bytes = max(bytes, smallestSegment)
	c.loans = append(c.loans, &loan{segment: segment, bytes: bytes})
	c.used += bytes
	c.env.Metrics.PendingBytes.Set(float64(c.used))
	c.want()
}

// Reclaim returns the credit of the segments that are no longer pending. It asks the store rather than the settler,
// so that a lost message loses no credit.
func (c *credit) Reclaim(ctx context.Context) error {
	c.mutex.Lock()
	var loans [layout.Inboxes][]*loan
	for _, l := range c.loans {
		loans[l.segment.Inbox] = append(loans[l.segment.Inbox], l)
	}
	c.mutex.Unlock()

	merged := map[*loan]bool{}
	for inbox, loans := range loans {
		if len(loans) == 0 {
			continue
		}
		marks := make([][]byte, len(loans))
		for i, l := range loans {
			marks[i] = layout.Mark(l.segment)
		}
		values, err := c.env.Store.Get(ctx, layout.Segments, layout.ID(inbox), marks...)
		if err != nil {
			return err
		}
		for i, value := range values {
			merged[loans[i]] = value == nil
		}
	}
	c.repay(merged)
	return nil
}

func (c *credit) repay(merged map[*loan]bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.loans = slices.DeleteFunc(c.loans, func(l *loan) bool {
		if merged[l] {
			c.used -= l.bytes
		}
		return merged[l]
	})
	c.env.Metrics.PendingBytes.Set(float64(c.used))
	close(c.returned)
	c.returned = make(chan struct{})
}
