package simulator

import (
	"encoding/binary"
	"io"
	"strings"
	"time"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// One request in 64 is traced, or else every one. The spans say which in their trace state.
const (
	sampledOneIn   = 64
	sampledState   = "ot=th:fc"
	unsampledState = "ot=th:0"
)

// Calls counts the requests from one node to another, and those of them that failed.
type Calls struct{ Requests, Errors uint64 }

// CallTruth holds what a layer must show, by "caller callee".
type CallTruth map[string]Calls

func (t CallTruth) add(caller, callee string, requests, errors uint64) {
	known := t[caller+" "+callee]
	t[caller+" "+callee] = Calls{known.Requests + requests, known.Errors + errors}
}

// Traces is the sampled requests of some seconds.
type Traces struct {
	Truth CallTruth
	spans map[string][]*trace.Span
	shop  *Shop
}

// Traces returns the requests that start in [from, to), by whole seconds. Those of adjacent ranges add up.
func (s *Shop) Traces(from, to time.Time) *Traces {
	// A request may start at so many moments of a second, which is more than any story needs.
	const moments = 2
	t := &Traces{Truth: CallTruth{}, spans: map[string][]*trace.Span{}, shop: s}
	for i, story := range shopStories() {
		for moment := from.Unix() * moments; moment < to.Unix()*moments; moment++ {
			at := time.UnixMilli(moment * 1000 / moments)
			oneIn, state := s.samplingAt(at)
			if id := derive(derive(1, uint64(i)), uint64(moment)); fraction(id) < story.perMinute/60/moments*rhythm(at.Unix())/oneIn {
				r := &request{shop: s, condition: s.conditionAt(at), id: id, now: at, ended: func(op *operation) { t.add(op, id, state) }}
				r.serve("", &story.step, 0, trace.Span_SPAN_KIND_SERVER)
			}
		}
	}
	return t
}

func (s *Shop) samplingAt(at time.Time) (oneIn float64, state string) {
	if s.tracesAll && !at.Before(s.deploy) {
		return 1, unsampledState
	}
	return sampledOneIn, sampledState
}

func (t *Traces) add(op *operation, request uint64, state string) {
	name, facts := op.describe()
	span := &trace.Span{
		TraceId: binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, request), mix(request)), TraceState: state,
		SpanId: binary.BigEndian.AppendUint64(nil, op.id), Name: name, Kind: op.kind, Attributes: attributes(facts...),
		StartTimeUnixNano: uint64(op.start.UnixNano()), EndTimeUnixNano: uint64(op.end.UnixNano()),
	}
	if op.parent != 0 {
		span.ParentSpanId = binary.BigEndian.AppendUint64(nil, op.parent)
	}
	var errors uint64
	if op.failed {
		span.Status = &trace.Status{Code: trace.Status_STATUS_CODE_ERROR}
		errors = 1
	}
	t.spans[op.service] = append(t.spans[op.service], span)
	switch op.kind {
	case trace.Span_SPAN_KIND_CLIENT, trace.Span_SPAN_KIND_PRODUCER:
		t.Truth.add(op.service, op.at.node, 1, errors)
	case trace.Span_SPAN_KIND_CONSUMER:
		t.Truth.add(op.caller, op.service, 1, errors)
	}
}

// describe returns the span's name, and the keys and values of its attributes in turn.
func (op *operation) describe() (name string, facts []string) {
	switch {
	case op.kind == trace.Span_SPAN_KIND_SERVER:
		return op.at.route, []string{"http.request.method", "POST", "http.route", op.at.route}
	case op.kind == trace.Span_SPAN_KIND_CONSUMER:
		return op.at.route, messaging(strings.TrimPrefix(op.caller, topicPrefix))
	case op.kind == trace.Span_SPAN_KIND_PRODUCER:
		topic := strings.TrimPrefix(op.at.node, topicPrefix)
		return topic, messaging(topic)
	case op.at.system != "":
		return "query", []string{"db.system.name", op.at.system, "server.address", op.at.node}
	}
	return "POST", []string{"http.request.method", "POST"}
}

// Write writes the spans as an OTLP request in protobuf.
func (t *Traces) Write(w io.Writer) error {
	data := &trace.TracesData{}
	for _, n := range t.shop.network.nodes {
		if spans := t.spans[n.name]; len(spans) > 0 {
			data.ResourceSpans = append(data.ResourceSpans, &trace.ResourceSpans{
				Resource: &resource.Resource{Attributes: attributes("service.name", n.name)}, ScopeSpans: []*trace.ScopeSpans{{Spans: spans}},
			})
		}
	}
	encoded, err := proto.Marshal(data)
	if err == nil {
		_, err = w.Write(encoded)
	}
	return err
}

func messaging(topic string) []string {
	return []string{"messaging.system", "kafka", "messaging.destination.name", topic}
}

func attributes(pairs ...string) (list []*common.KeyValue) {
	for i := 0; i < len(pairs); i += 2 {
		list = append(list, &common.KeyValue{Key: pairs[i], Value: &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: pairs[i+1]}}})
	}
	return list
}
