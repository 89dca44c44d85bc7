package simulator

import (
	"strings"
	"time"

	trace "go.opentelemetry.io/proto/otlp/trace/v1"
)

// request is one story as it runs. Both the spans and the metrics are made from such runs, so they agree.
type request struct {
	shop      *Shop
	condition condition
	id, drawn uint64
	now       time.Time
	// ended is told of each span, children first.
	ended func(*operation)
}

// operation is a span of a request.
type operation struct {
	// at is the step that it serves or, for a client or a producer, the one that it calls.
	at *step
	// service does the work, for a caller if it serves a step.
	service, caller string
	kind            trace.Span_SpanKind
	id, parent      uint64
	start, end      time.Time
	failed          bool
}

func (r *request) draw() uint64 {
	r.drawn++
	return derive(r.id, r.drawn)
}

// spend lets some time pass: from a half to one and a half times the usual.
func (r *request) spend(usual time.Duration) {
	r.now = r.now.Add(usual/2 + time.Duration(below(r.draw(), int(usual))))
}

// perform runs the work inside an operation, which begins a little before it and ends a little after.
func (r *request) perform(op *operation, work func() (failed bool)) bool {
	const overhead = 300 * time.Microsecond
	op.id = r.draw()
	op.start = r.now
	r.spend(overhead)
	op.failed = work()
	r.spend(overhead)
	op.end = r.now
	r.ended(op)
	return op.failed
}

// work is a node's own part of a request, with its faults.
func (r *request) work(node string) (failed bool) {
	r.spend(3 * time.Millisecond)
	for i, fault := range r.shop.faults {
		if fault.Service == node && r.condition.has(i) {
			r.now = r.now.Add(fault.Delay)
			r.spend(fault.Delay / 10)
			failed = failed || fraction(r.draw()) < fault.Errors
		}
	}
	return failed
}

// serve is a service's part of a request. A call that fails is the end of it.
func (r *request) serve(caller string, at *step, parent uint64, kind trace.Span_SpanKind) bool {
	own := &operation{at: at, service: at.node, caller: caller, kind: kind, parent: parent}
	return r.perform(own, func() bool {
		failed := r.work(at.node)
		for i := 0; i < len(at.calls) && !failed; i++ {
			if next := &at.calls[i]; r.condition.deployed() || !r.shop.deployed.joins(at.node, next.node) {
				failed = r.call(own, next)
			}
		}
		return failed
	})
}

func (r *request) call(from *operation, to *step) bool {
	op := &operation{at: to, service: from.service, kind: trace.Span_SPAN_KIND_CLIENT, parent: from.id}
	if strings.HasPrefix(to.node, topicPrefix) {
		return r.publish(op)
	}
	return r.perform(op, func() bool {
		if to.system != "" {
			return r.work(to.node)
		}
		return r.serve(from.service, to, op.id, trace.Span_SPAN_KIND_SERVER)
	})
}

// publish does not wait for the topic's consumers.
func (r *request) publish(producer *operation) bool {
	topic := producer.at
	producer.kind = trace.Span_SPAN_KIND_PRODUCER
	failed := r.perform(producer, func() bool { return r.work(topic.node) })
	for i := 0; i < len(topic.calls) && !failed; i++ {
		r.serve(topic.node, &topic.calls[i], producer.id, trace.Span_SPAN_KIND_CONSUMER)
		r.now = producer.end
	}
	return failed
}
