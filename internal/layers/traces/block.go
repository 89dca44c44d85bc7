package traces

import (
	"encoding/binary"
	"slices"
)

// A block is the number of its spans and the size of their shapes in four bytes each, the shapes, each after its length
// in two, and a row for each span. Every span is written to disk several times, so its size is most of what it costs.
//
// A row is a byte of these marks, the fields that they call for, the id, and as varints the start's distance from
// the one before, the duration and the shape.
const (
	hasTrace = 1 << iota
	hasParent
	// hasNearParent: one byte gives the parent's row, counted from the first of the trace.
	hasNearParent
	hasInstance
)

const (
	blockHead = 8
	leastRow  = 1 + 8 + 3
	usualRow  = 40
	// nearRows is how many rows of a trace are searched for a parent.
	nearRows = 32
)

// Size is about how many bytes the set takes as a block.
func (s *Set) Size() int { return usualRow * len(s.Spans) }

// Encoder makes blocks, and keeps its memory between them.
type Encoder struct {
	// numbers holds, for each shape of the set, one more than its number in the block.
	numbers, used []uint32
}

// Encode returns the stored form of some spans.
func (e *Encoder) Encode(shapes *Shapes, spans []Span) []byte {
	size := e.numberShapes(shapes, spans)
	le := binary.LittleEndian
	block := make([]byte, 0, blockHead+size+usualRow*len(spans))
	block = le.AppendUint32(le.AppendUint32(block, uint32(len(spans))), uint32(size))
	for _, shape := range e.used {
		block = append(le.AppendUint16(block, uint16(len(shapes.keys[shape]))), shapes.keys[shape]...)
	}
	var start int64
	for trace := range byTrace(spans) {
		for i := range trace {
			block = e.appendRow(block, trace, i, start)
			start = trace[i].Start
		}
	}
	for _, shape := range e.used {
		e.numbers[shape] = 0
	}
	return block
}

// numberShapes returns the size of those that the spans have.
func (e *Encoder) numberShapes(shapes *Shapes, spans []Span) (size int) {
	e.numbers = slices.Grow(e.numbers[:0], shapes.Len())[:shapes.Len()]
	e.used = e.used[:0]
	for i := range spans {
		if shape := spans[i].Shape; e.numbers[shape] == 0 {
			e.used = append(e.used, shape)
			e.numbers[shape] = uint32(len(e.used))
			size += 2 + len(shapes.keys[shape])
		}
	}
	return size
}

func (e *Encoder) appendRow(rows []byte, trace []Span, i int, previousStart int64) []byte {
	le := binary.LittleEndian
	span := &trace[i]
	head := len(rows)
	rows = append(rows, 0)
	if i == 0 {
		rows[head] |= hasTrace
		rows = le.AppendUint64(le.AppendUint64(rows, span.Trace.High), span.Trace.Low)
	}
	if span.Parent != 0 {
		if parent := rowWithID(trace[:min(len(trace), nearRows)], span.Parent); parent >= 0 {
			rows[head] |= hasNearParent
			rows = append(rows, byte(parent))
		} else {
			rows[head] |= hasParent
			rows = le.AppendUint64(rows, span.Parent)
		}
	}
	if span.Instance != 0 {
		rows[head] |= hasInstance
		rows = le.AppendUint32(rows, span.Instance)
	}
	rows = binary.AppendVarint(le.AppendUint64(rows, span.ID), span.Start-previousStart)
	return binary.AppendUvarint(binary.AppendUvarint(rows, uint64(span.Duration)), uint64(e.numbers[span.Shape]-1))
}

func rowWithID(spans []Span, id uint64) int {
	for i := range spans {
		if spans[i].ID == id {
			return i
		}
	}
	return -1
}

// SpansIn is how many spans a sound block holds.
func SpansIn(block []byte) int {
	if len(block) < blockHead {
		return 0
	}
	return min(int(binary.LittleEndian.Uint32(block)), len(block)/leastRow)
}

// Decode adds the spans of a block. If wanted is not nil, it adds only those of the traces that it accepts.
func (s *Set) Decode(block []byte, wanted func(TraceID) bool) error {
	if len(block) < blockHead || int(binary.LittleEndian.Uint32(block[4:])) > len(block)-blockHead {
		return ErrDamaged
	}
	end := blockHead + int(binary.LittleEndian.Uint32(block[4:]))
	shapes, err := s.Shapes.decode(block[blockHead:end])
	r := rowReader{rows: block[end:], shapes: shapes, damaged: err != nil}
	for len(r.rows) > 0 && !r.damaged {
		first := len(s.Spans)
		s.Spans = r.trace(s.Spans)
		if wanted != nil && !wanted(r.id) {
			s.Spans = s.Spans[:first]
		}
	}
	if r.damaged {
		return ErrDamaged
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
		numbers = append(numbers, number)
		keys = keys[end:]
	}
	return numbers, nil
}
