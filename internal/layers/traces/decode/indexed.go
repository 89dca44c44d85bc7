package decode

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
	"github.com/svcmap/svcmap/internal/layers/traces"
)

// indexedSpan is what a span's document in a search index says, besides what goes straight into the draft. Data Prepper, the
// Collector's exporters and Elastic APM each have names of their own, and nest them or join them with dots.
type indexedSpan struct {
	start, end, nanos, micros []byte
	// The rest is Elastic APM's, whose spans also have the id of their transaction.
	transaction, category, system, action, target []byte
}

// deepestPath is above that of any attribute that is read.
const deepestPath = 8

func (d *Decoder) indexed(in *jx.Decoder) error {
	span := d.begin()
	d.resource.Reset()
	var s indexedSpan
	if err := d.flatten(in, &s, d.path[:0], 0); err != nil {
		return err
	}
	if s.end == nil && s.nanos == nil && s.micros == nil { // a log or an error that only refers to a span
		d.passOver(Logs)
		return nil
	}
	d.service = d.resource.AppendService(d.service[:0])
	span.Service = d.service
	span.Setting.Read(&d.resource)
	span.Start = d.microsWritten(s.start)
	switch {
	case s.micros != nil:
		span.Duration = int64(d.number(s.micros))
	case s.end != nil:
		span.Duration = d.microsWritten(s.end) - span.Start
	default:
		span.Duration = int64(d.number(s.nanos) / 1000)
	}
	if s.transaction != nil || s.target != nil {
		d.describeAPM(&s)
	}
	d.finish()
	return nil
}

// flatten gives each value to takeField under its path, in lower case.
func (d *Decoder) flatten(in *jx.Decoder, s *indexedSpan, above []byte, depth int) error {
	return object(in, func(key []byte) error {
		path := above
		for _, char := range key {
			if char == '@' {
				char = '.'
			} else if 'A' <= char && char <= 'Z' {
				char += 'a' - 'A'
			}
			path = append(path, char)
		}
		switch next := in.Next(); {
		case next == jx.Object && depth < deepestPath:
			return d.flatten(in, s, append(path, '.'), depth+1)
		case string(path) == "links" || string(path) == "span.links":
			return array(in, d.linkJSON)
		}
		value, err := text(in)
		if !d.takeAttribute(path, value) {
			d.takeField(s, path, value)
		}
		return err
	})
}

func (d *Decoder) takeAttribute(path, value []byte) (taken bool) {
	rest, ofResource := bytes.CutPrefix(path, []byte("resource."))
	rest, ofSpan := bytes.CutPrefix(bytes.TrimPrefix(rest, []byte("span.")), []byte("attributes."))
	if ofResource {
		d.resource.Set(traces.AttributeOf(rest), value)
	} else if ofSpan {
		d.draft.Set(traces.AttributeOf(rest), value)
	}
	return ofResource || ofSpan
}

func (d *Decoder) takeField(s *indexedSpan, path, value []byte) {
	span := &d.draft
	switch string(path) {
	case "traceid", "trace_id", "trace.id":
		span.Trace = d.parseID(value, 16)
	case "spanid", "span_id", "span.id":
		span.ID = d.parseID(value, 8).Low
	case "parentspanid", "parent_span_id", "parent.id":
		span.Parent = d.parseID(value, 8).Low
	case "name", "span.name":
		span.Name = value
	case "transaction.name":
		span.Name = firstOf(span.Name, value)
	case "kind", "span.kind":
		span.Kind = kindWritten(value)
	case "starttime", "timestamp.us":
		s.start = value
	case ".timestamp":
		s.start = firstOf(s.start, value)
	case "endtime", "endtimestamp":
		s.end = value
	case "durationinnanos", "duration":
		s.nanos = value
	case "span.duration.us", "transaction.duration.us":
		s.micros = value
	case "status.code", "tracestatus", "event.outcome":
		if isFailure(value) {
			span.Flags |= traces.Failed
		}
	case "status.message":
		span.Set(traces.StatusMessage, value)
	case "servicename":
		d.resource.Set(traces.ServiceName, value)
	default:
		d.takeAPMField(s, path, value)
	}
}

func firstOf(first, second []byte) []byte {
	if first != nil {
		return first
	}
	return second
}

func isFailure(status []byte) bool {
	switch string(status) {
	case "2", "2.0", "STATUS_CODE_ERROR", "Error", "failure":
		return true
	}
	return false
}

// microsWritten reads a date, or Unix milliseconds with a fraction, or whole microseconds.
func (d *Decoder) microsWritten(written []byte) int64 {
	if written == nil {
		return 0
	}
	if bytes.IndexByte(written, ':') >= 0 {
		if at := row.ParseDate(string(written)); !at.IsZero() {
			return at.UnixMicro()
		}
	}
	const firstMicros = 1e14
	number, err := strconv.ParseFloat(string(written), 64)
	if err != nil || !(number >= 0 && number <= lastMicros) {
		d.fault = fmt.Errorf("%.40q is not a time", written)
		return 0
	}
	if number < firstMicros {
		number *= 1000
	}
	return int64(number)
}
