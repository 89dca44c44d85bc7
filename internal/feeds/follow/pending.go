package follow

import (
	"context"
	"time"

	"github.com/svcmap/svcmap/internal/feeds/upload"
)

// An archived object is asked about after as long as it has been known to be archived, within these bounds.
// A restored copy lasts for a day or more.
const restorePolls, longestRestoreWait = 10, 12 * time.Hour

// pending is why an object has not counted in full yet. The zero value is for one that has never been fetched.
type pending struct {
	// Waiting has the times of its records that were too old or in the future.
	Waiting upload.Periods `json:"waiting,omitempty"`
	// Archived is when it was found to be archived, and Asked when it last still was.
	Archived time.Time `json:"archived,omitzero"`
	Asked    time.Time `json:"asked,omitzero"`
}

func (p pending) isArchived() bool { return !p.Archived.IsZero() }

func (p pending) nextAsk(poll time.Duration) time.Time {
	return p.Asked.Add(min(max(p.Asked.Sub(p.Archived), restorePolls*poll), longestRestoreWait))
}

// isDue reports whether an object is worth fetching now.
func (b *BucketFollower) isDue(p pending) bool {
	switch {
	case p.isArchived():
		return !b.Now().Before(p.nextAsk(b.Poll))
	case len(p.Waiting) > 0:
		return p.Waiting.Overlap(b.open)
	}
	return true
}

// pendingObjects sums up those of a folder.
type pendingObjects struct {
	waiting  upload.Periods
	archived int
	nextAsk  time.Time
}

func (all *pendingObjects) add(p pending, poll time.Duration) {
	all.waiting = all.waiting.With(p.Waiting...)
	if !p.isArchived() {
		return
	}
	if next := p.nextAsk(poll); all.archived == 0 || next.Before(all.nextAsk) {
		all.nextAsk = next
	}
	all.archived++
}

func (all *pendingObjects) none() bool { return len(all.waiting) == 0 && all.archived == 0 }

// wakeWaiting makes the folders due in which some waiting records can count by now. It runs between visits.
func (b *BucketFollower) wakeWaiting(ctx context.Context) {
	if b.Now().Before(b.openAsked.Add(b.Poll)) {
		return
	}
	open, err := b.Sender.OpenPeriod(ctx)
	if err != nil {
		return // the next look asks again
	}
	b.open = open
	b.openAsked = b.Now()
	for _, f := range b.folders {
		if f.pending.waiting.Overlap(open) {
			f.due = time.Time{}
		}
	}
}

func (b *BucketFollower) countArchived() {
	archived := 0
	for _, f := range b.folders {
		archived += f.pending.archived
	}
	b.Metrics.archived.WithLabelValues(b.rootURL()).Set(float64(archived))
}
