package source

import (
	"context"
	"fmt"

	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
)

// ClaimedElsewhere reports whether a claim with the prefix is stored where reading the group would not find it.
func (s *Source) ClaimedElsewhere(ctx context.Context, group, prefix string) (bool, error) {
	for inbox := range layout.Inboxes {
		if inbox == inboxOf(group) {
			continue
		}
		page, err := s.env.Store.Scan(ctx, layout.Segments, layout.ID(inbox), sinks.Prefix(layout.Claim(prefix)), 1)
		if err != nil {
			return false, fmt.Errorf("read positions: %w", err)
		}
		if len(page.Entries) > 0 || page.Next != nil {
			return true, nil
		}
	}
	return false, nil
}

// Together reports whether the claims of two groups are stored in one place.
func Together(group, other string) bool { return inboxOf(group) == inboxOf(other) }
