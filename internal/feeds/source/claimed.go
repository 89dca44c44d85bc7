package source

import (
	"context"
	"fmt"

	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
)

// ClaimedUnder returns a group's claims whose names have a prefix, each with its stored value as Before. It may return
// some of other groups too.
func (s *Source) ClaimedUnder(ctx context.Context, group, prefix string) (claims []Claim, err error) {
	keys := sinks.Prefix(layout.Claim(prefix))
	for entry, err := range sinks.All(ctx, s.env.Store, layout.Segments, layout.ID(inboxOf(group)), keys) {
		if err != nil {
			return nil, fmt.Errorf("read positions: %w", err)
		}
		claims = append(claims, Claim{Name: string(entry.Key[len(layout.Claim("")):]), Before: entry.Value})
	}
	return claims, nil
}
