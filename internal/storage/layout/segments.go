package layout

import (
	"time"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Format1Pending is the key that made a segment pending in format 1, for all its shards at once.
func Format1Pending(id []byte) []byte { return append([]byte{'p'}, id...) }

// Format1Segments is the range of those keys in any inbox.
func Format1Segments() sinks.Range {
	return sinks.Range{From: sinks.Only(Format1Stop().Key).To, To: sinks.Prefix(Format1Pending(nil)).To}
}

// Format1Stop is a pending key without an id. Members of format 1 cannot read its value, and so begin no round.
func Format1Stop() Location { return Location{Namespace: Segments, Key: Format1Pending(nil)} }

// Part is the key of a segment's sums for one shard of one window.
func Part(id []byte, part *messages.WindowShard) []byte {
	return number(number(append([]byte{'d', byte(part.Layer)}, id...), part.Window), part.Shard)
}

// IsPart reports whether a key in an inbox is that of a Part.
func IsPart(key []byte) bool { return key[0] == 'd' }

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
