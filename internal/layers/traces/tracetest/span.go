// Package tracetest writes OTLP for tests and benchmarks, with OpenTelemetry's own generated types.
package tracetest

import (
	"encoding/binary"
	"maps"
	"slices"
	"time"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/layers/traces"
)

// Epoch is the time that spans count from. It is the start of a window, a bucket and an hour.
func Epoch() time.Time { return time.Date(2026, 1, 1, 10, 0, 0, 0, time.UTC) }

// Span describes a span.
type Span struct {
	Trace, ID, Parent uint64
	Service, Name     string
	Kind              traces.Kind
	// At is the start, after Epoch.
	At, Duration time.Duration
	Failed       bool
	State        string
	// Attributes holds keys and values in turn.
	Attributes []string
	// Links holds traces and ids in turn.
	Links []uint64
}

// TraceID is the id of the trace with this number.
func TraceID(trace uint64) traces.TraceID {
	return traces.TraceID{High: trace * 0x9e3779b97f4a7c15, Low: trace * 0xc2b2ae3d27d4eb4f}
}

func traceID(trace uint64) []byte {
	raw := TraceID(trace).Bytes()
	return raw[:]
}

func spanID(id uint64) []byte {
	if id == 0 {
		return nil
	}
	return binary.BigEndian.AppendUint64(nil, id)
}

func attributes(texts ...string) (list []*common.KeyValue) {
	for pair := range slices.Chunk(texts, 2) {
		list = append(list, &common.KeyValue{Key: pair[0], Value: &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: pair[1]}}})
	}
	return list
}

func (s *Span) message() *otlp.Span {
	start := Epoch().Add(s.At)
	span := &otlp.Span{
		TraceId: traceID(s.Trace), SpanId: spanID(s.ID), ParentSpanId: spanID(s.Parent), Name: s.Name, Kind: otlp.Span_SpanKind(s.Kind),
		StartTimeUnixNano: uint64(start.UnixNano()), EndTimeUnixNano: uint64(start.Add(s.Duration).UnixNano()),
		TraceState: s.State, Attributes: attributes(s.Attributes...), Status: &otlp.Status{},
	}
	if s.Failed {
		span.Status.Code = otlp.Status_STATUS_CODE_ERROR
	}
	for link := range slices.Chunk(s.Links, 2) {
		span.Links = append(span.Links, &otlp.Span_Link{TraceId: traceID(link[0]), SpanId: spanID(link[1])})
	}
	return span
}

// Message returns the spans by service. On the wire it is the same as an export request.
func Message(spans ...Span) *otlp.TracesData {
	byService := map[string][]*otlp.Span{}
	data := &otlp.TracesData{}
	for i := range spans {
		byService[spans[i].Service] = append(byService[spans[i].Service], spans[i].message())
	}
	for _, service := range slices.Sorted(maps.Keys(byService)) {
		data.ResourceSpans = append(data.ResourceSpans, &otlp.ResourceSpans{
			Resource:   &resource.Resource{Attributes: attributes("service.name", service, "host.name", service+"-0", "telemetry.sdk.language", "go")},
			ScopeSpans: []*otlp.ScopeSpans{{Scope: &common.InstrumentationScope{Name: "net/http"}, Spans: byService[service]}},
		})
	}
	return data
}

// Request returns the spans as the body of an OTLP protobuf request. Their text must be valid UTF-8.
func Request(spans ...Span) []byte {
	body, _ := proto.Marshal(Message(spans...))
	return body
}
