package ingest

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
)

const (
	// firstReview is how long after its storing a receipt is first looked at.
	firstReview = 24 * time.Hour
	// A thinned piece keeps the marks of its first lines, of one line in as many, and of its last few.
	thinnedTo, lastMarks = 128, 4
	// longestWait bounds the time until a receipt is looked at again, since the retention may have been shortened.
	longestWait = 100 * 24 * time.Hour
)

// Review forgets the idempotency keys whose records would all be too old by now. It thins a piece's marks once the
// five-minute windows of its time have gone, since marks take more room than the windows do.
// A piece is forgotten only if it is a document that came with a key, as each batch of an agent is. Otherwise a file
// that is still growing would be cut elsewhere, and some of it counted again.
func (r *Receiver) Review(ctx context.Context) error {
	history := r.pipeline.Env.History
	now := history.Trusted()
	return r.pipeline.Source.Review(ctx, func(name string, value []byte) ([]byte, time.Time) {
		line, marks, _ := bytes.Cut(value, []byte{'\n'})
		var stored receipt
		if json.Unmarshal(line, &stored) != nil {
			return value, now.Add(longestWait)
		}
		forgettable := strings.HasPrefix(name, keyClaim) || stored.Keyed && stored.Input == ""
		earliest := history.Policy().Retention.Keep[calls.Network][rollup.Windows].Before(now)
		if forgettable {
			earliest = history.EarliestOfAny()
		}
		left := time.Unix(stored.At, 0).Add(clockSkew).Sub(time.Unix(earliest, 0))
		switch {
		case left >= 0:
			return value, now.Add(min(left, longestWait))
		case forgettable:
			return nil, time.Time{}
		}
		return slices.Concat(line, []byte{'\n'}, thin(marks)), time.Time{}
	})
}

// thin puts anyMark in place of most marks, which the store then compresses away.
func thin(marks []byte) []byte {
	marks = bytes.Clone(marks)
	for line := thinnedTo; line < len(marks)/markSize-lastMarks; line++ {
		if line%thinnedTo != 0 {
			clear(marks[line*markSize:][:markSize])
		}
	}
	return marks
}
