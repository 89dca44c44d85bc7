// Package ipctest writes requests of Prometheus remote write, for tests and benchmarks.
package ipctest

import (
	"maps"
	"math"
	"net/http"
	"slices"

	"github.com/klauspost/compress/snappy"
	"google.golang.org/protobuf/encoding/protowire"
)

// Labels is the labels of a series, with its name under __name__.
type Labels = map[string]string

// Sample is a value at a time in Unix milliseconds.
type Sample struct {
	Labels Labels
	Millis int64
	Value  float64
	// Histogram, if set, is an encoded native histogram, which stands in place of the time and the value.
	Histogram []byte
}

// Nested appends a field of bytes.
func Nested(to []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(to, number, protowire.BytesType), value)
}

// Varint appends a field of a whole number.
func Varint(to []byte, number protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(to, number, protowire.VarintType), value)
}

func (s Sample) appendTo(series []byte, histograms protowire.Number) []byte {
	if s.Histogram != nil {
		return Nested(series, histograms, s.Histogram)
	}
	value := protowire.AppendFixed64(protowire.AppendTag(nil, 1, protowire.Fixed64Type), math.Float64bits(s.Value))
	return Nested(series, 2, Varint(value, 2, uint64(s.Millis)))
}

// Encode returns the protobuf of a request in version 1 or 2, with a series for each sample, as Prometheus sends it.
func Encode(version int, samples ...Sample) (request []byte) {
	symbols := Nested(nil, 4, nil)
	refs := map[string]uint64{"": 0}
	refer := func(to []byte, text string) []byte {
		if _, known := refs[text]; !known {
			refs[text] = uint64(len(refs))
			symbols = Nested(symbols, 4, []byte(text))
		}
		return protowire.AppendVarint(to, refs[text])
	}
	for _, sample := range samples {
		var labels []byte
		for _, name := range slices.Sorted(maps.Keys(sample.Labels)) {
			if version == 1 {
				labels = Nested(labels, 1, Nested(Nested(nil, 1, []byte(name)), 2, []byte(sample.Labels[name])))
			} else {
				labels = refer(refer(labels, name), sample.Labels[name])
			}
		}
		if version == 1 {
			request = Nested(request, 1, sample.appendTo(labels, 4))
		} else {
			request = Nested(request, 5, sample.appendTo(Nested(nil, 1, labels), 3))
		}
	}
	if version == 1 {
		return request
	}
	return append(symbols, request...)
}

// Request returns the header and the body of a request.
func Request(version int, samples ...Sample) (http.Header, []byte) {
	header := http.Header{"Content-Type": {"application/x-protobuf"}, "Content-Encoding": {"snappy"}}
	if version == 2 {
		header.Set("Content-Type", "application/x-protobuf;proto=io.prometheus.write.v2.Request")
	}
	return header, snappy.Encode(nil, Encode(version, samples...))
}

// Istio returns the labels of an Istio series from one service of the namespace shop to another. More labels follow as
// names and values.
func Istio(name, reporter, caller, callee string, more ...string) Labels {
	labels := Labels{
		"__name__": name, "reporter": reporter, "request_protocol": "http", "response_code": "200", "response_flags": "-",
		"source_workload_namespace": "shop", "source_canonical_service": caller,
		"destination_workload_namespace": "shop", "destination_canonical_service": callee,
	}
	for pair := range slices.Chunk(more, 2) {
		labels[pair[0]] = pair[1]
	}
	return labels
}
