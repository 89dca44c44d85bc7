package traces

import (
	"encoding/binary"
	"slices"
)

// A block is the number of its spans, the spans, and then their shapes, each after its length.
// A span is trace, id, parent, start and duration in 8 bytes each, and then shape and instance in 4.
const spanBytes = 6*8 + 2*4

// Encoder makes blocks, and keeps its memory between them.
type Encoder struct {
	// numbers holds, for each shape of the set, one more than its number in the block.
	numbers, used []uint32
}

// Encode returns the stored form of some spans.
func (e *Encoder) Encode(shapes *Shapes, spans []Span) []byte {
	e.numbers, e.used = slices.Grow(e.numbers[:0], len(shapes.list))[:len(shapes.list)], e.used[:0]
	size := 4 + spanBytes*len(spans)
	for i := range spans {
		if shape := spans[i].Shape; e.numbers[shape] == 0 {
			e.used = append(e.used, shape)
			e.numbers[shape], size = uint32(len(e.used)), size+2+len(shapes.keys[shape])
		}
	}
	le := binary.LittleEndian
	block := make([]byte, 4+spanBytes*len(spans), size)
	le.PutUint32(block, uint32(len(spans)))
	for i := range spans {
		s, row := &spans[i], (*[spanBytes]byte)(block[4+spanBytes*i:])
		le.PutUint64(row[0:], s.Trace.High)
		le.PutUint64(row[8:], s.Trace.Low)
		le.PutUint64(row[16:], s.ID)
		le.PutUint64(row[24:], s.Parent)
		le.PutUint64(row[32:], uint64(s.Start))
		le.PutUint64(row[40:], uint64(s.Duration))
		le.PutUint32(row[48:], e.numbers[s.Shape]-1)
		le.PutUint32(row[52:], s.Instance)
	}
	for _, shape := range e.used {
		block = append(le.AppendUint16(block, uint16(len(shapes.keys[shape]))), shapes.keys[shape]...)
		e.numbers[shape] = 0
	}
	return block
}

// Decode adds the spans of a block. If wanted is not nil, it adds only those of the traces that it accepts.
func (s *Set) Decode(block []byte, wanted func(TraceID) bool) error {
	le := binary.LittleEndian
	if len(block) < 4 || int(le.Uint32(block)) > (len(block)-4)/spanBytes {
		return ErrDamaged
	}
	end := 4 + spanBytes*int(le.Uint32(block))
	numbers, err := s.Shapes.decode(block[end:])
	if err != nil {
		return err
	}
	for rows := block[4:end]; len(rows) > 0; rows = rows[spanBytes:] {
		row := (*[spanBytes]byte)(rows)
		trace, shape := TraceID{le.Uint64(row[0:]), le.Uint64(row[8:])}, le.Uint32(row[48:])
		if int(shape) >= len(numbers) {
			return ErrDamaged
		}
		if wanted == nil || wanted(trace) {
			s.Spans = append(s.Spans, Span{
				Trace: trace, ID: le.Uint64(row[16:]), Parent: le.Uint64(row[24:]), Start: int64(le.Uint64(row[32:])),
				Duration: int64(le.Uint64(row[40:])), Shape: numbers[shape], Instance: le.Uint32(row[52:]),
			})
		}
	}
	return nil
}

func (t *Shapes) decode(keys []byte) ([]uint32, error) {
	numbers := make([]uint32, 0, len(keys)/32)
	for len(keys) > 0 {
		if len(keys) < 2 || int(binary.LittleEndian.Uint16(keys)) > len(keys)-2 {
			return nil, ErrDamaged
		}
		end := 2 + int(binary.LittleEndian.Uint16(keys))
		number, err := t.number(keys[2:end])
		if err != nil {
			return nil, err
		}
		numbers, keys = append(numbers, number), keys[end:]
	}
	return numbers, nil
}

// Size is about how many bytes the set takes as a block.
func (s *Set) Size() int { return spanBytes * len(s.Spans) }
