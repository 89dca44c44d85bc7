package decode

import (
	"errors"

	"github.com/go-faster/jx"

	"github.com/svcmap/svcmap/internal/layers/traces"
)

func (d *Decoder) resourcesJSON(in *jx.Decoder) error {
	var resource, scopes, libraries []byte
	err := fields(in, func(key []byte) *[]byte {
		switch string(key) {
		case "resource":
			return &resource
		case "scopeSpans", "scope_spans":
			return &scopes
		case "instrumentationLibrarySpans", "instrumentation_library_spans":
			return &libraries
		}
		return nil
	})
	d.resource.Reset()
	err = errors.Join(err, within(resource, func(in *jx.Decoder) error {
		return only(in, "attributes", func(in *jx.Decoder) error { return pairs(in, &d.resource) })
	}))
	d.service = d.resource.AppendService(d.service[:0])
	d.draft.Service = d.service
	d.draft.Setting.Read(&d.resource)
	return errors.Join(err, within(scopes, d.scopesJSON), within(libraries, d.scopesJSON))
}

// only reads one field of an object.
func only(in *jx.Decoder, name string, read func(*jx.Decoder) error) error {
	return object(in, func(key []byte) error {
		if string(key) != name {
			return in.Skip()
		}
		return read(in)
	})
}

func (d *Decoder) scopesJSON(in *jx.Decoder) error {
	return array(in, func(in *jx.Decoder) error {
		return only(in, "spans", func(in *jx.Decoder) error { return array(in, d.spanJSON) })
	})
}

func (d *Decoder) spanJSON(in *jx.Decoder) error {
	span := d.begin()
	var start, end uint64
	err := object(in, func(key []byte) (err error) {
		var value []byte
		switch string(key) {
		case "traceId", "trace_id":
			span.Trace, err = d.traceID(in)
		case "spanId", "span_id":
			span.ID, err = d.spanID(in)
		case "parentSpanId", "parent_span_id":
			span.Parent, err = d.spanID(in)
		case "traceState", "trace_state":
			value, err = text(in)
			span.Set(traces.TraceState, value)
		case "name":
			span.Name, err = text(in)
		case "kind":
			value, err = text(in)
			span.Kind = kindWritten(value)
		case "startTimeUnixNano", "start_time_unix_nano":
			start, err = d.integer(in)
		case "endTimeUnixNano", "end_time_unix_nano":
			end, err = d.integer(in)
		case "attributes":
			err = pairs(in, &span.Attributes)
		case "links":
			err = array(in, d.linkJSON)
		case "status":
			err = d.statusJSON(in)
		default:
			err = in.Skip()
		}
		return err
	})
	if err == nil {
		d.times(start, end)
		d.finish()
	}
	return err
}

func kindWritten(value []byte) traces.Kind {
	if len(value) == 1 {
		return kindNumbered(uint64(value[0] - '0'))
	}
	return traces.KindNamed(string(value))
}

func (d *Decoder) statusJSON(in *jx.Decoder) error {
	return object(in, func(key []byte) error {
		value, err := text(in)
		switch string(key) {
		case "message":
			d.draft.Set(traces.StatusMessage, value)
		case "code":
			if string(value) == "2" || string(value) == "STATUS_CODE_ERROR" {
				d.draft.Flags |= traces.Failed
			}
		}
		return err
	})
}

func (d *Decoder) linkJSON(in *jx.Decoder) error {
	to, _, err := d.reference(in)
	d.link(to)
	return err
}

// reference reads an OTLP link or a Jaeger reference.
func (d *Decoder) reference(in *jx.Decoder) (to traces.Reference, follows bool, err error) {
	err = object(in, func(key []byte) (err error) {
		switch string(key) {
		case "traceId", "trace_id", "traceID":
			to.Trace, err = d.traceID(in)
		case "spanId", "span_id", "spanID":
			to.ID, err = d.spanID(in)
		case "refType":
			var kind []byte
			kind, err = text(in)
			follows = string(kind) == "FOLLOWS_FROM"
		default:
			err = in.Skip()
		}
		return err
	})
	return to, follows, err
}
