package decode

import (
	"errors"

	"github.com/go-faster/jx"

	"github.com/svcmap/svcmap/internal/layers/traces"
)

var errZipkinV1 = errors.New("this is a Zipkin v1 span; send v2")

// zipkin reads one list of spans. A span with no time, as a late part of another is, takes that of the list's first
// span in its trace.
func (d *Decoder) zipkin(spans [][]byte) error {
	earliest := map[traces.TraceID]int64{}
	var untimed [][]byte
	for _, raw := range spans {
		if err := d.zipkinSpan(raw); err != nil {
			return err
		}
		span := &d.draft
		if span.Start == 0 {
			untimed = append(untimed, raw)
			continue
		}
		if known, seen := earliest[span.Trace]; !seen || span.Start < known {
			earliest[span.Trace] = span.Start
		}
		d.finish()
	}
	for _, raw := range untimed {
		if err := d.zipkinSpan(raw); err != nil {
			return err
		}
		d.draft.Start = earliest[d.draft.Trace]
		d.finish()
	}
	return nil
}

func (d *Decoder) zipkinSpan(raw []byte) error {
	span := d.begin()
	in := jx.DecodeBytes(raw)
	span.Service = nil
	var shared bool
	err := object(in, func(key []byte) (err error) {
		var value []byte
		switch string(key) {
		case "traceId":
			span.Trace, err = d.traceID(in)
		case "id":
			span.ID, err = d.spanID(in)
		case "parentId":
			span.Parent, err = d.spanID(in)
		case "name":
			span.Name, err = text(in)
		case "kind":
			value, err = text(in)
			span.Kind = traces.KindNamed(string(value))
		case "timestamp":
			span.Start, err = d.micros(in)
		case "duration":
			span.Duration, err = d.micros(in)
		case "shared":
			value, err = text(in)
			shared = string(value) == "true"
		case "localEndpoint":
			span.Service, _, _, err = endpoint(in)
		case "remoteEndpoint":
			var address, port []byte
			value, address, port, err = endpoint(in)
			span.Set(traces.RemotePort, port)
			span.Set(traces.RemoteService, value)
			span.Set(traces.RemoteAddress, address)
		case "tags":
			err = object(in, func(key []byte) error {
				value, err := text(in)
				span.Set(traces.AttributeOf(key), value)
				return err
			})
		case "binaryAnnotations":
			d.fault = errZipkinV1
			err = in.Skip()
		default:
			err = in.Skip()
		}
		return err
	})
	span.Setting.Read(&span.Attributes) // a resource's attributes come as tags
	if shared && (span.Kind == traces.Server || span.Kind == traces.Unspecified) {
		// Several servers may answer one client, and only their times tell them apart.
		span.Flags = traces.Shared
		span.Instance = uint32(span.Start)
	}
	return err
}

func endpoint(in *jx.Decoder) (service, address, port []byte, err error) {
	err = object(in, func(key []byte) (err error) {
		switch string(key) {
		case "serviceName":
			service, err = text(in)
		case "ipv4", "ipv6":
			address, err = text(in)
		case "port":
			port, err = text(in)
		default:
			err = in.Skip()
		}
		return err
	})
	return service, address, port, err
}
