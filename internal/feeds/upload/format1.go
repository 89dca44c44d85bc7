package upload

import (
	"context"
	"sync/atomic"
	"time"
)

// format1Life is how long it is believed that the store has no receipt of format 1. During an upgrade, a member of the
// old release may yet write the first.
const format1Life = 10 * time.Second

// format1Check spares each request two reads, unless format 1 has left receipts in groups of their own.
type format1Check struct {
	// due is when to look again, and noneUntil when the last finding of none runs out, in Unix nanoseconds.
	due, noneUntil atomic.Int64
}

// mayHaveFormat1 has one request look now and then, before the last finding runs out.
func (r *Receiver) mayHaveFormat1(ctx context.Context) bool {
	check := &r.format1
	now := time.Now()
	due := check.due.Load()
	if now.UnixNano() >= due && check.due.CompareAndSwap(due, now.Add(format1Life/2).UnixNano()) {
		ctx, cancel := context.WithTimeout(ctx, r.gate.Patience)
		defer cancel()
		if found, err := r.member.Source.ClaimedElsewhere(ctx, claimGroup, claimPrefix); err == nil && !found {
			check.noneUntil.Store(now.Add(format1Life).UnixNano())
		}
	}
	return now.UnixNano() >= check.noneUntil.Load()
}
