package ingest

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

const (
	// exactFor is how long a piece keeps a mark for every line, which is more than all else that is stored of those lines.
	exactFor = 24 * time.Hour
	// After that it keeps those of its first lines, of one line in as many, and of its last few.
	thinnedTo, lastMarks = 128, 4
	// longestWait bounds the time until a key is looked at again, since the retention may have been shortened.
	longestWait = 100 * 24 * time.Hour
)

// Review thins the marks of old pieces, and forgets the idempotency keys whose records would all be too old by now.
// A piece is never forgotten: a file that is still growing would then be cut elsewhere, and some of it counted again.
func (r *Receiver) Review(ctx context.Context) error {
	env := r.pipeline.Env
	now := env.History.Trusted()
	return r.pipeline.Source.Review(ctx, func(name string, value []byte) ([]byte, time.Time) {
		line, marks, _ := bytes.Cut(value, []byte{'\n'})
		if strings.HasPrefix(name, pieceClaim) {
			return slices.Concat(line, []byte{'\n'}, thin(marks)), time.Time{}
		}
		var stored receipt
		earliest := env.History.EarliestOfAny()
		if json.Unmarshal(line, &stored) != nil || earliest == 0 {
			return value, now.Add(longestWait)
		}
		left := time.Unix(stored.At, 0).Add(clockSkew).Sub(time.Unix(earliest, 0))
		if left < 0 {
			return nil, time.Time{}
		}
		return value, now.Add(min(left, longestWait))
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
