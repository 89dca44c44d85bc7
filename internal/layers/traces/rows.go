package traces

import "encoding/binary"

// rowReader reads the rows of a block. Past their end it reads zeros, and notes the damage.
type rowReader struct {
	rows    []byte
	shapes  []uint32
	damaged bool
	// id and start are those of the last row, and near lists the spans of its trace whose Parent is still the number of a row.
	id    TraceID
	start int64
	near  []int
}

// trace appends the rows up to the next trace.
func (r *rowReader) trace(spans []Span) []Span {
	first := len(spans)
	for r.near = r.near[:0]; len(r.rows) > 0 && (len(spans) == first || r.rows[0]&hasTrace == 0); {
		if r.rows[0]&hasNearParent != 0 {
			r.near = append(r.near, len(spans))
		}
		spans = append(spans, Span{})
		r.row(&spans[len(spans)-1])
	}
	for _, i := range r.near {
		if row := spans[i].Parent; row < uint64(len(spans)-first) {
			spans[i].Parent = spans[first+int(row)].ID
		} else {
			r.damaged = true
		}
	}
	return spans
}

func (r *rowReader) row(span *Span) {
	le := binary.LittleEndian
	marks := r.take(1)[0]
	if marks&hasTrace != 0 {
		id := r.take(16)
		r.id = TraceID{le.Uint64(id), le.Uint64(id[8:])}
	}
	span.Trace.High = r.id.High // a copy of both would wait for the two writes
	span.Trace.Low = r.id.Low
	if marks&hasParent != 0 {
		span.Parent = le.Uint64(r.take(8))
	} else if marks&hasNearParent != 0 {
		span.Parent = uint64(r.take(1)[0])
	}
	if marks&hasInstance != 0 {
		span.Instance = le.Uint32(r.take(4))
	}
	span.ID = le.Uint64(r.take(8))
	zigzag := r.varint()
	r.start += int64(zigzag>>1) ^ -int64(zigzag&1)
	span.Start = r.start
	span.Duration = int64(r.varint())
	if shape := r.varint(); shape < uint64(len(r.shapes)) {
		span.Shape = r.shapes[shape]
	} else {
		r.rows = nil
		r.damaged = true
	}
}

var zeros [16]byte

func (r *rowReader) take(n int) (taken []byte) {
	if len(r.rows) < n {
		r.rows = nil
		r.damaged = true
		return zeros[:]
	}
	taken = r.rows[:n]
	r.rows = r.rows[n:]
	return taken
}

func (r *rowReader) varint() uint64 {
	value, n := binary.Uvarint(r.rows)
	if n <= 0 {
		r.rows = nil
		r.damaged = true
		return 0
	}
	r.rows = r.rows[n:]
	return value
}
