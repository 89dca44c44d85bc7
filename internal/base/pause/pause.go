// Package pause waits for a time, unless a context ends first.
package pause

import (
	"context"
	"math/rand/v2"
	"time"
)

// For reports whether the whole length passed.
func For(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

// Spread lengthens a pause by up to as much again, so that those who failed together do not return together.
func Spread(length time.Duration) time.Duration { return length + rand.N(length) }
