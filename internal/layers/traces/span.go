// Package traces is the logic of the tracing layer: slim spans, their stored form, and how they pair into calls.
// It has no I/O, clock or goroutine. docs/traces.md gives the rules.
package traces

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
)

// Reach is how far apart, in microseconds, two spans may start and still pair.
const Reach = 30 * 60 * 1_000_000

// TraceID is a trace's id. A 64-bit one is all in Low.
type TraceID struct{ High, Low uint64 }

// Bytes returns the id as OTLP writes it.
func (t TraceID) Bytes() (raw [16]byte) {
	binary.BigEndian.PutUint64(raw[:], t.High)
	binary.BigEndian.PutUint64(raw[8:], t.Low)
	return raw
}

func (t TraceID) String() string {
	raw := t.Bytes()
	return hex.EncodeToString(raw[:])
}

// Hash is stored, so it must never change.
func (t TraceID) Hash() uint64 { return mix(mix(mix(t.High) ^ t.Low)) }

func mix(n uint64) uint64 {
	high, low := bits.Mul64(n^0x243f6a8885a308d3, 0x9e3779b97f4a7c15)
	return high ^ low
}

// Span is what is kept of a span. It holds no pointer: all its text is in a Shape.
type Span struct {
	Trace      TraceID
	ID, Parent uint64
	// Start, since the Unix epoch, and Duration are in microseconds.
	Start, Duration int64
	// Shape is a number in the set's Shapes.
	Shape uint32
	// Instance tells apart the servers that share one client's span id.
	Instance uint32
}

// Bucket numbers a span of event time as long as Reach.
type Bucket uint32

// BucketAt is the bucket of a time in microseconds.
func BucketAt(micros int64) Bucket { return Bucket(micros / Reach) }

// Start is the bucket's first microsecond.
func (b Bucket) Start() int64 { return int64(b) * Reach }

// Around gives the first and last bucket that pairing must see. A new span changes the calls of the spans within
// Reach, and those depend on the spans within Reach of them.
func (b Bucket) Around() (first, last Bucket) { return max(b, 2) - 2, b + 2 }

func near(a, b *Span) bool { return max(a.Start-b.Start, b.Start-a.Start) <= Reach }

// Set is some spans, and the shapes that they refer to.
type Set struct {
	Spans  []Span
	Shapes Shapes
}

// wornShapes is how many shapes a set keeps for its next use.
const wornShapes = 1 << 15

// Reset empties the set, and keeps its memory.
func (s *Set) Reset() {
	s.Spans = s.Spans[:0]
	if len(s.Shapes.list) > wornShapes {
		s.Shapes = Shapes{}
	}
}

// compare orders the spans of a trace, and is zero for two reports of one span.
func (s *Set) compare(a, b *Span) int {
	if a.ID != b.ID {
		return cmp.Compare(a.ID, b.ID)
	}
	x := s.Shapes.At(a.Shape)
	y := s.Shapes.At(b.Shape)
	return cmp.Or(cmp.Compare(x.Flags&(Shared|Link), y.Flags&(Shared|Link)), cmp.Compare(x.Service, y.Service), cmp.Compare(a.Instance, b.Instance))
}

// join merges two reports of one span. Neither their order nor a repeat changes the result.
func (s *Set) join(a, b Span) Span {
	a.Parent = max(a.Parent, b.Parent)
	a.Start = max(a.Start, b.Start)
	a.Duration = max(a.Duration, b.Duration)
	if a.Shape != b.Shape {
		a.Shape = s.Shapes.Add(s.Shapes.At(a.Shape).join(s.Shapes.At(b.Shape)))
	}
	return a
}
