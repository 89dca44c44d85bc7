package upload

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/feeds/admit"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
)

const (
	// firstReview is how long after its storing a receipt is first looked at.
	firstReview = 24 * time.Hour
	// A thinned piece keeps the line hashes of its first lines, of one line in as many, and of its last few.
	thinnedTo, lastHashes = 128, 4
	// longestWait bounds the time until a receipt is looked at again, since the retention may have been shortened.
	longestWait = 100 * 24 * time.Hour
)

// Review forgets the receipts whose records would all be too old by now, with their entries. Before that it thins a
// piece's line hashes, once the five-minute windows of its time have gone, since they take more room than those.
func (r *Receiver) Review(ctx context.Context) error {
	return r.member.Source.Review(ctx, r.review)
}

func (r *Receiver) review(ctx context.Context, name string, value []byte) (source.Reviewed, error) {
	history := r.member.Env.History
	now := history.Trusted()
	kept := source.Reviewed{Value: value, Again: now.Add(longestWait)}
	stored := &receipt{name: name}
	if stored.decode(value) != nil {
		return kept, nil //nolint:nilerr // it stays as it is, and must not hold up the others
	}
	// outlives reports whether records that came at a time are newer than another, and if so waits for that to end.
	outlives := func(at, earliest int64) bool {
		left := time.Unix(at, 0).Add(admit.ClockSkew).Sub(time.Unix(earliest, 0))
		kept.Again = now.Add(min(left, longestWait))
		return left >= 0
	}
	// The line hashes of waiting lines must stay, to find those when they are sent again.
	if len(stored.hashes) > 0 && len(stored.Waits) == 0 {
		if outlives(stored.At, history.Policy().Retention.Keep[calls.Network][rollup.Windows].Before(now)) {
			return kept, nil
		}
		kept.Value = slices.Concat(value[:len(value)-len(stored.hashes)], thin(stored.hashes))
	}
	if stored.isOfFormat1() {
		// Nothing tells whether its file is still growing.
		return source.Reviewed{Value: kept.Value}, nil
	}
	if outlives(stored.At, history.EarliestOfAny()) {
		return kept, nil
	}
	grown, err := r.lastGrowth(ctx, stored)
	if err != nil || grown != 0 && outlives(grown, history.EarliestOfAny()) {
		return kept, err
	}
	var gone source.Reviewed
	for _, entry := range stored.Entries {
		gone.Forget = append(gone.Forget, entryClaim+entry)
	}
	return gone, nil
}

// isOfFormat1 reports whether it is a piece that does not name its input.
func (r *receipt) isOfFormat1() bool {
	name, isPiece := strings.CutPrefix(r.name, pieceClaim)
	return strings.HasPrefix(r.name, format1Claim) || isPiece && r.Input == "" && !isDocument(name)
}

// thin puts anyHash in place of most line hashes, which the store then compresses away.
func thin(hashes []byte) []byte {
	hashes = bytes.Clone(hashes)
	for line := thinnedTo; line < len(hashes)/hashSize-lastHashes; line++ {
		if line%thinnedTo != 0 {
			clear(hashes[line*hashSize:][:hashSize])
		}
	}
	return hashes
}
