package layout

import "github.com/svcmap/svcmap/messages"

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
