package decode

import (
	"errors"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/svcmap/svcmap/internal/base/wire"
	"github.com/svcmap/svcmap/internal/layers/ipc"
)

// customSchema marks a native histogram whose bounds are listed.
const customSchema = -53

var errSpans = errors.New("a native histogram's spans do not match its buckets")

// native is a native histogram of Prometheus, which both versions of remote write encode alike.
type native struct {
	ipc.Histogram
	millis, schema int64
	zero           float64
	spans          [][]byte
	// Of deltas and counts only one is used. Counts and bounds are the bits of floats.
	deltas, counts, bounds []uint64
}

func (n *native) read(message []byte) error {
	n.Reset()
	*n = native{Histogram: n.Histogram, spans: n.spans[:0], deltas: n.deltas[:0], counts: n.counts[:0], bounds: n.bounds[:0]}
	sum := 0.0
	f := wire.Fields{Rest: message}
	for f.Next() {
		switch f.Number {
		case 1:
			n.Count = float64(f.Scalar)
		case 2:
			n.Count = f.Double()
		case 3:
			sum = f.Double()
		case 4:
			n.schema = protowire.DecodeZigZag(f.Scalar)
		case 6:
			n.zero = float64(f.Scalar)
		case 7:
			n.zero = f.Double()
		case 11:
			n.spans = append(n.spans, f.Bytes)
		case 12:
			n.deltas = f.Repeated(n.deltas, protowire.VarintType)
		case 13:
			n.counts = f.Repeated(n.counts, protowire.Fixed64Type)
		case 15:
			n.millis = int64(f.Scalar)
		case 16:
			n.bounds = f.Repeated(n.bounds, protowire.Fixed64Type)
		}
	}
	if ipc.IsStale(sum) {
		n.Count = sum
	}
	if f.Err != nil {
		return f.Err
	}
	var count int64
	for _, delta := range n.deltas {
		count += protowire.DecodeZigZag(delta)
		n.counts = append(n.counts, math.Float64bits(float64(count)))
	}
	return n.spread()
}

// spread gives each count the index that the spans say.
func (n *native) spread() error {
	index := 0
	counts := n.counts
	custom := make([]float64, len(n.bounds)+1)
	if n.schema != customSchema {
		n.AddZero(n.zero)
	}
	for _, span := range n.spans {
		offset, length, err := readSpan(span)
		index += offset
		if err != nil || length > uint64(len(counts)) {
			return errSpans
		}
		for _, bits := range counts[:length] {
			switch count := math.Float64frombits(bits); {
			case n.schema != customSchema:
				n.AddExponential(int(n.schema), index-1, count) // here an index names the upper bound
			case index < 0 || index >= len(custom):
				return errSpans
			default:
				custom[index] = count
			}
			index++
		}
		counts = counts[length:]
	}
	if n.schema == customSchema {
		for i, bound := range append(n.bounds, math.Float64bits(math.Inf(1))) {
			n.AddUpTo(math.Float64frombits(bound), custom[i])
		}
	}
	return nil
}

func readSpan(message []byte) (offset int, length uint64, err error) {
	f := wire.Fields{Rest: message}
	for f.Next() {
		switch f.Number {
		case 1:
			offset = int(protowire.DecodeZigZag(f.Scalar))
		case 2:
			length = f.Scalar
		}
	}
	return offset, length, f.Err
}
