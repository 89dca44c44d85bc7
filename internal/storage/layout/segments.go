package layout

import (
	"time"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Pending is the prefix, in each inbox, of the marks of segments that are not yet merged.
func Pending(inbox int) Location { return Location{Segments, inbox, []byte{'p'}} }

// Mark is the key that makes a segment pending.
func Mark(segment *messages.Segment) []byte { return append([]byte{'p'}, segment.Id...) }

// Part is the key of a segment's sums for one shard of one window.
func Part(segment *messages.Segment, part *messages.WindowShard) []byte {
	return number(number(append([]byte{'d', byte(part.Layer)}, segment.Id...), part.Window), part.Shard)
}

// Claim is the key of a source's position, or of an idempotency key.
func Claim(name string) []byte { return append([]byte{'c'}, name...) }

// Review is the key that has a claim looked at again, once the window of a time is over.
func Review(at time.Time, name string) []byte {
	return append(number([]byte{'a'}, uint32(topology.WindowAt(at.Unix()))), name...)
}

// ReviewsBefore is the range of the reviews that are due.
func ReviewsBefore(now time.Time) sinks.Range {
	return sinks.Range{From: []byte{'a'}, To: Review(now, "")}
}

// ReviewOf reads the name of the claim from the key of a review.
func ReviewOf(key []byte) string { return string(key[5:]) }
