package decode

import (
	"cmp"

	"github.com/go-faster/jx"

	"github.com/svcmap/svcmap/internal/layers/traces"
)

// annotation is one of Zipkin v1: an event, or with a key a tag.
type annotation struct {
	key, value             []byte
	time                   int64
	service, address, port []byte
}

// side is the events that begin and end one service's part in a v1 span.
type side struct {
	kind       traces.Kind
	begin, end string
	// remote is the tag whose endpoint is the other end.
	remote string
}

// sides has a client before its server. A server's tag for its client is left out, since many tracers put their own name there.
var sides = [...]side{
	{traces.Client, "cs", "cr", "sa"},
	{traces.Server, "sr", "ss", ""},
	{traces.Producer, "ms", "ws", "ma"},
	{traces.Consumer, "mr", "", "ma"},
}

func (d *Decoder) readAnnotations(in *jx.Decoder) error {
	before := d.fault
	d.fault = d.annotationFault
	err := array(in, func(in *jx.Decoder) error {
		read, err := d.annotation(in)
		d.annotations = append(d.annotations, read)
		return err
	})
	d.annotationFault = d.fault
	d.fault = before
	return err
}

func (d *Decoder) annotation(in *jx.Decoder) (a annotation, err error) {
	err = object(in, func(key []byte) (err error) {
		switch string(key) {
		case "key":
			a.key, err = text(in)
		case "value":
			a.value, err = text(in)
		case "timestamp":
			a.time, err = d.micros(in)
		case "endpoint":
			a.service, a.address, a.port, err = endpoint(in)
		default:
			err = in.Skip()
		}
		return err
	})
	return a, err
}

func event(all []annotation, value string) *annotation {
	for i := range all {
		if all[i].key == nil && string(all[i].value) == value && value != "" {
			return &all[i]
		}
	}
	return nil
}

// sidesIn lists those that a span has events of. One of v1 can hold both ends of a call.
func sidesIn(all []annotation, found []side) []side {
	for _, s := range sides {
		if event(all, s.begin) != nil || s.kind != traces.Producer && event(all, s.end) != nil {
			found = append(found, s)
		}
	}
	return found
}

// takeSide completes the draft as the nth side of a v1 span, and returns how many that has.
func (d *Decoder) takeSide(all []annotation, nth int) int {
	span := &d.draft
	found := sidesIn(all, make([]side, 0, len(sides)))
	own := side{remote: "sa"}
	if nth < len(found) {
		own = found[nth]
		span.Kind = own.kind
		// Only the side that made the id gives the span its time.
		borrowed := nth > 0 || span.Start == 0
		if borrowed && own.kind == traces.Server {
			span.Flags = traces.Shared
		}
		d.takeEvents(event(all, own.begin), event(all, own.end), borrowed)
	}
	for i := range all {
		d.takeAnnotation(&all[i], own)
	}
	return len(found)
}

func (d *Decoder) takeEvents(begin, end *annotation, timed bool) {
	span := &d.draft
	span.Service = cmp.Or(begin, end).service
	if timed {
		span.Start = cmp.Or(begin, end).time
		span.Duration = 0
	}
	if span.Duration == 0 && begin != nil && end != nil {
		span.Duration = end.time - begin.time
	}
}

func (d *Decoder) takeAnnotation(a *annotation, own side) {
	span := &d.draft
	switch key := string(a.key); key {
	case "sa", "ca", "ma":
		if key == own.remote {
			span.Kind = cmp.Or(own.kind, traces.Client)
			span.Set(traces.RemoteService, a.service)
			span.Set(traces.RemoteAddress, a.address)
			span.Set(traces.RemotePort, a.port)
		}
	default:
		if len(span.Service) == 0 {
			span.Service = a.service
		}
		if a.key != nil && (len(a.service) == 0 || string(a.service) == string(span.Service)) {
			span.Set(traces.AttributeOf(a.key), a.value)
		}
	}
}
