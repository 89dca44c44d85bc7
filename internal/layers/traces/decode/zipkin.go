package decode

import (
	"cmp"

	"github.com/go-faster/jx"

	"github.com/svcmap/svcmap/internal/layers/traces"
)

// zipkinSide is a span of v2, or one side of a span of v1.
type zipkinSide struct {
	raw []byte
	nth int
}

// zipkin reads one list of spans. A span with no time, as a late part of another is, takes that of the list's first
// span in its trace.
func (d *Decoder) zipkin(spans [][]byte) error {
	earliest := map[traces.TraceID]int64{}
	var untimed []zipkinSide
	for _, raw := range spans {
		for nth, sides := 0, 1; nth < sides; nth++ {
			var err error
			if sides, err = d.zipkinSpan(jx.DecodeBytes(raw), nth); err != nil {
				return err
			}
			span := &d.draft
			if span.Start == 0 {
				untimed = append(untimed, zipkinSide{raw, nth})
				continue
			}
			if known, seen := earliest[span.Trace]; !seen || span.Start < known {
				earliest[span.Trace] = span.Start
			}
			d.finish()
		}
	}
	for _, side := range untimed {
		if _, err := d.zipkinSpan(jx.DecodeBytes(side.raw), side.nth); err != nil {
			return err
		}
		d.draft.Start = earliest[d.draft.Trace]
		d.finish()
	}
	return nil
}

// loneZipkin reads a span that is in no list.
func (d *Decoder) loneZipkin(in *jx.Decoder, raw []byte) error {
	sides, err := d.zipkinSpan(in, 0)
	for nth := 1; err == nil; nth++ {
		d.finish()
		if nth >= sides {
			break
		}
		_, err = d.zipkinSpan(jx.DecodeBytes(raw), nth)
	}
	return err
}

// zipkinSpan fills the draft with the nth side of a span, and returns how many that has.
func (d *Decoder) zipkinSpan(in *jx.Decoder, nth int) (sides int, err error) {
	span := d.begin()
	span.Service = nil
	var shared bool
	d.annotations = d.annotations[:0]
	d.annotationFault = nil
	err = object(in, func(key []byte) (err error) {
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
			err = members(in, &span.Attributes)
		case "annotations", "binaryAnnotations":
			err = d.readAnnotations(in)
		default:
			err = in.Skip()
		}
		return err
	})
	if shared && (span.Kind == traces.Server || span.Kind == traces.Unspecified) {
		span.Flags = traces.Shared
	}
	if err == nil && span.Service == nil && span.Kind == traces.Unspecified { // v1 has both only in its annotations
		d.fault = cmp.Or(d.fault, d.annotationFault)
		sides = d.takeSide(d.annotations, nth)
	}
	span.Setting.Read(&span.Attributes) // a resource's attributes come as tags
	if span.Flags == traces.Shared {
		// Several servers may answer one client, and only their times tell them apart.
		span.Instance = uint32(span.Start)
	}
	return sides, err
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
