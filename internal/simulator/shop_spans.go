package simulator

import (
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"time"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// One request in 16 is traced, which the spans say in their trace state.
const (
	sampledState = "ot=th:f"
	topicPrefix  = "topic:"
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
	t := s.noTraces()
	for i, story := range shopStories() {
		for second := from.Unix(); second < to.Unix(); second++ {
			if id := derive(derive(1, uint64(i)), uint64(second)); fraction(id) < story.perMinute/60*rhythm(second) {
				t.add(&story, id, second)
			}
		}
	}
	return t
}

// BadCalls returns one more purchase for each minute of the incident that starts in [from, to). Traces samples by
// chance, which can leave the bad call with no trace, and so with no endpoint or example, for twenty minutes.
func (s *Shop) BadCalls(from, to time.Time) *Traces {
	t := s.noTraces()
	stories := shopStories()
	purchase := &stories[slices.IndexFunc(stories, func(s story) bool { return s.route == purchaseRoute })]
	for second := max(from.Unix(), s.incident.Unix()); second < to.Unix(); second++ {
		if second%60 == 0 {
			t.add(purchase, derive(2, uint64(second)), second)
		}
	}
	return t
}

func (s *Shop) noTraces() *Traces {
	return &Traces{Truth: CallTruth{}, spans: map[string][]*trace.Span{}, shop: s}
}

func (t *Traces) add(told *story, id uint64, second int64) {
	r := &request{Traces: t, id: id, now: time.Unix(second, 0)}
	r.serve(&told.step, nil, trace.Span_SPAN_KIND_SERVER)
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

// request is one trace in the making.
type request struct {
	*Traces
	id, drawn uint64
	now       time.Time
}

func (r *request) draw() uint64 {
	r.drawn++
	return derive(r.id, r.drawn)
}

// span runs the work inside a new span of a service. The work reports whether it failed.
func (r *request) span(service, name string, parent *trace.Span, kind trace.Span_SpanKind, facts []string, work func(*trace.Span) bool) bool {
	span := &trace.Span{
		TraceId: binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, r.id), mix(r.id)), TraceState: sampledState,
		SpanId: binary.BigEndian.AppendUint64(nil, r.draw()), ParentSpanId: parent.GetSpanId(),
		Name: name, Kind: kind, Attributes: attributes(facts...), StartTimeUnixNano: uint64(r.now.UnixNano()),
	}
	r.now = r.now.Add(time.Duration(500+below(r.draw(), 3000)) * time.Microsecond)
	failed := work(span)
	span.EndTimeUnixNano = uint64(r.now.UnixNano())
	if failed {
		span.Status = &trace.Status{Code: trace.Status_STATUS_CODE_ERROR}
	}
	r.spans[service] = append(r.spans[service], span)
	return failed
}

func (r *request) inIncident() bool { return !r.now.Before(r.shop.incident) }

// serve is a service's own part of a request. A call that fails is the end of it.
func (r *request) serve(at *step, parent *trace.Span, kind trace.Span_SpanKind) bool {
	facts := []string{"http.request.method", "POST", "http.route", at.route}
	if kind == trace.Span_SPAN_KIND_CONSUMER {
		facts = messaging(parent.Name)
	}
	return r.span(at.node, at.route, parent, kind, facts, func(own *trace.Span) bool {
		if at.node == overloaded && r.inIncident() {
			r.now = r.now.Add(overloadedDelay)
			if fraction(r.draw()) < incidentErrors()[overloaded] {
				return true
			}
		}
		for i := range at.calls {
			next := &at.calls[i]
			if deployed := at.node == "checkout" && next.node == overloaded; (!deployed || r.inIncident()) && r.call(at.node, next, own) {
				return true
			}
		}
		return false
	})
}

func (r *request) call(caller string, to *step, parent *trace.Span) (failed bool) {
	switch topic, publishes := strings.CutPrefix(to.node, topicPrefix); {
	case publishes:
		r.span(caller, topic, parent, trace.Span_SPAN_KIND_PRODUCER, messaging(topic), func(producer *trace.Span) bool {
			for i := range to.calls {
				r.count(to.node, to.calls[i].node, r.serve(&to.calls[i], producer, trace.Span_SPAN_KIND_CONSUMER))
			}
			return false
		})
	case to.system != "":
		r.span(caller, "query", parent, trace.Span_SPAN_KIND_CLIENT, []string{"db.system.name", to.system, "server.address", to.node}, func(*trace.Span) bool { return false })
	default:
		failed = r.span(caller, "POST", parent, trace.Span_SPAN_KIND_CLIENT, []string{"http.request.method", "POST"}, func(client *trace.Span) bool {
			return r.serve(to, client, trace.Span_SPAN_KIND_SERVER)
		})
	}
	r.count(caller, to.node, failed)
	return failed
}

func (r *request) count(caller, callee string, failed bool) {
	if failed {
		r.Truth.add(caller, callee, 1, 1)
	} else {
		r.Truth.add(caller, callee, 1, 0)
	}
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
