package kafka

import (
	"context"

	"github.com/svcmap/svcmap/internal/feeds/source"
)

// layer turns messages into what is stored. It is all that a reader knows of their content.
// One goroutine uses it.
type layer interface {
	// begin starts a batch, and drops any that was not committed.
	begin()
	add(message []byte) outcome
	full() bool
	// commit stores the batch and the claims together or not at all.
	commit(ctx context.Context, claims source.Claims) error
	// markGap records that something is missing between two times, in Unix seconds. It may be repeated.
	markGap(ctx context.Context, from, to int64) error
}

// outcome is what became of one message.
type outcome struct {
	// records is how many sound records went into the batch, even if there is a fault.
	records int64
	// first and last are times of its records in Unix seconds, or zero.
	first, last int64
	fault       error
}
