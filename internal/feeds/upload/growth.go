package upload

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/feeds/source"
)

// The pieces of an input are forgotten together. Without its first ones, a file that is still growing would be cut
// elsewhere, and its recent lines counted again. So each day on which it gets a further piece leaves a claim.

const secondsPerDay = 24 * 60 * 60

// CursorLife is how long a sender may go on from where it left an input. After that its pieces may have been forgotten.
const CursorLife = firstReview / 2

// growthPrefix starts the names of the growth claims of a piece's input.
func (r *receipt) growthPrefix() string {
	return growthClaim + cmp.Or(r.Input, r.After, strings.TrimPrefix(r.name, pieceClaim)) + "/"
}

// growthClaims returns those that the write's pieces need and the store lacks.
func (w *write) growthClaims(ctx context.Context) (claims []source.Claim, err error) {
	day := w.member.Env.Now().Unix() / secondsPerDay
	var names []string
	for _, stored := range w.pieces {
		if stored.changed && stored.After != "" {
			names = append(names, stored.growthPrefix()+strconv.FormatInt(day, 10))
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	slices.Sort(names)
	names = slices.Compact(names)
	values, err := w.claimed(ctx, claimGroup, names...)
	growth := receipt{At: (day + 1) * secondsPerDay}
	for i, value := range values {
		if value == nil {
			claims = append(claims, source.Claim{Name: names[i], After: growth.encode(), Review: time.Unix(growth.At, 0)})
		}
	}
	return claims, err
}

// lastGrowth returns the end of the last day on which a piece's input grew. It is zero for other receipts.
func (r *Receiver) lastGrowth(ctx context.Context, stored *receipt) (last int64, err error) {
	if !strings.HasPrefix(stored.name, pieceClaim) {
		return 0, nil
	}
	claims, err := r.member.Source.ClaimedUnder(ctx, claimGroup, stored.growthPrefix())
	for _, claim := range claims {
		var growth receipt
		if err := growth.decode(claim.Before); err != nil {
			return 0, err
		}
		last = max(last, growth.At)
	}
	return last, err
}
