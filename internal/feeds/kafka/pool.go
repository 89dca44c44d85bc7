package kafka

import (
	"math/bits"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// pool lets the client reuse the memory of recycled messages, which would otherwise be most of a member's garbage.
type pool struct {
	bytes   spares[byte]
	records spares[kgo.Record]
}

// expansion is about how much flow logs grow in decompression.
const expansion = 4

func (p *pool) GetDecompressBytes(compressed []byte, _ kgo.CompressionCodecType) []byte {
	return p.bytes.get(expansion * len(compressed))
}
func (p *pool) PutDecompressBytes(spare []byte) { p.bytes.put(spare) }
func (p *pool) GetRecords(n int) []kgo.Record   { return p.records.get(n) }
func (p *pool) PutRecords(spare []kgo.Record)   { p.records.put(spare) }

// spares keeps slices by the power of two of their capacity. The client clears all of a slice that it gives back, so a
// large one must not serve a small need.
type spares[T any] [bits.UintSize]sync.Pool

func (s *spares[T]) get(n int) []T {
	class := bits.Len(uint(max(n, 1) - 1))
	if spare, ok := s[class].Get().(*[]T); ok {
		return (*spare)[:n]
	}
	return make([]T, n, 1<<class)
}

func (s *spares[T]) put(spare []T) {
	if cap(spare) > 0 {
		s[bits.Len(uint(cap(spare)))-1].Put(&spare)
	}
}
