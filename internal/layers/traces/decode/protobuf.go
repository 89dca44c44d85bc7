package decode

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/svcmap/svcmap/internal/base/wire"
	"github.com/svcmap/svcmap/internal/layers/traces"
)

// The tags of opentelemetry.proto.trace.v1, named after their message and field.
const (
	requestResources   = 1<<3 | wire.Sized
	resourcesResource  = 1<<3 | wire.Sized
	resourcesScopes    = 2<<3 | wire.Sized
	resourcesLibraries = 1000<<3 | wire.Sized
	resourceAttribute  = 1<<3 | wire.Sized
	scopeSpan          = 2<<3 | wire.Sized

	spanTrace     = 1<<3 | wire.Sized
	spanID        = 2<<3 | wire.Sized
	spanState     = 3<<3 | wire.Sized
	spanParent    = 4<<3 | wire.Sized
	spanName      = 5<<3 | wire.Sized
	spanKind      = 6<<3 | wire.Varint
	spanStart     = 7<<3 | wire.Fixed64
	spanEnd       = 8<<3 | wire.Fixed64
	spanAttribute = 9<<3 | wire.Sized
	spanLink      = 13<<3 | wire.Sized
	spanStatus    = 15<<3 | wire.Sized
	statusCode    = 3<<3 | wire.Varint
	statusMessage = 2<<3 | wire.Sized

	attributeKey   = 1<<3 | wire.Sized
	attributeValue = 2<<3 | wire.Sized
	valueString    = 1<<3 | wire.Sized
	valueBool      = 2<<3 | wire.Varint
	valueInteger   = 3<<3 | wire.Varint
	valueDouble    = 4<<3 | wire.Fixed64
)

const statusError = 2

// firstRecord is the first span, metric or log of a request, since OTLP's signals have one outline.
func firstRecord(head []byte) []byte {
	if len(head) == 0 || head[0] != requestResources {
		return nil
	}
	resources := wire.First(head, requestResources)
	scope := wire.First(resources, resourcesScopes)
	if scope == nil {
		scope = wire.First(resources, resourcesLibraries)
	}
	return wire.First(scope, scopeSpan)
}

func looksLikeProtobuf(head []byte) bool {
	span := firstRecord(head)
	return len(wire.First(span, spanTrace)) == 16 && len(wire.First(span, spanID)) == 8 && len(wire.First(span, spanStart)) == 8
}

func holdsLogs(head []byte) bool {
	const logTime, logObserved = 1<<3 | wire.Fixed64, 11<<3 | wire.Fixed64
	record := firstRecord(head)
	return len(record) > 0 && record[0] != spanTrace && (wire.First(record, logTime) != nil || wire.First(record, logObserved) != nil)
}

// framed recognises what the Collector's file exporter writes: each request, of any signal, after its length in four bytes.
func framed(head []byte) bool {
	return len(head) > 4 && binary.BigEndian.Uint32(head) <= MaxMessage && len(firstRecord(head[4:])) > 0
}

func (d *Decoder) request(message []byte) error {
	if holdsLogs(message) {
		d.passOver(Logs)
		return nil
	}
	return wire.Each(message, requestResources, 0, d.resources)
}

func (d *Decoder) resources(message []byte) error {
	d.resource.Reset()
	err := wire.Each(wire.First(message, resourcesResource), resourceAttribute, 0, func(pair []byte) error { return attribute(pair, &d.resource) })
	if err != nil {
		return err
	}
	d.service = d.resource.AppendService(d.service[:0])
	d.draft.Service = d.service
	d.draft.Setting.Read(&d.resource)
	return wire.Each(message, resourcesScopes, resourcesLibraries, func(scope []byte) error { return wire.Each(scope, scopeSpan, 0, d.span) })
}

func (d *Decoder) span(message []byte) (err error) {
	span := d.begin()
	var start, end uint64
	for len(message) > 0 && err == nil {
		tag, value, rest := wire.Next(message)
		message = rest
		switch tag {
		case 0:
			return wire.ErrDamaged
		case spanAttribute:
			err = attribute(value, &span.Attributes)
		case spanTrace:
			span.Trace = traceID(value)
		case spanID:
			span.ID = id(value)
		case spanParent:
			span.Parent = id(value)
		case spanState:
			span.Set(traces.TraceState, value)
		case spanName:
			span.Name = value
		case spanKind:
			span.Kind = kindNumbered(wire.Number(value))
		case spanStart:
			start = binary.LittleEndian.Uint64(value)
		case spanEnd:
			end = binary.LittleEndian.Uint64(value)
		case spanLink:
			d.link(traces.Reference{Trace: traceID(wire.First(value, spanTrace)), ID: id(wire.First(value, spanID))})
		case spanStatus:
			if wire.Number(wire.First(value, statusCode)) == statusError {
				span.Flags |= traces.Failed
				span.Set(traces.StatusMessage, wire.First(value, statusMessage))
			}
		}
	}
	if err == nil {
		d.times(start, end)
		d.finish()
	}
	return err
}

// attribute looks at a value only if its key is wanted.
func attribute(pair []byte, into *traces.Attributes) error {
	key, value, usual := wire.ShortPair(pair)
	if !usual {
		if tag, _, _ := wire.Next(pair); tag == 0 && len(pair) > 0 {
			return wire.ErrDamaged
		}
		key = wire.First(pair, attributeKey)
		value = wire.First(pair, attributeValue)
	}
	wanted := traces.AttributeOf(key)
	if wanted == traces.Ignored {
		return nil
	}
	switch tag, value, _ := wire.Next(value); tag {
	case valueString:
		into.Set(wanted, value)
	case valueBool:
		into.Set(wanted, boolText(wire.Number(value) != 0))
	case valueInteger:
		into.SetNumber(wanted, int64(wire.Number(value)))
	case valueDouble:
		into.Set(wanted, strconv.AppendFloat(nil, math.Float64frombits(binary.LittleEndian.Uint64(value)), 'g', -1, 64))
	}
	return nil
}

var trueText, falseText = []byte("true"), []byte("false")

func boolText(value bool) []byte {
	if value {
		return trueText
	}
	return falseText
}

func traceID(raw []byte) traces.TraceID {
	if len(raw) == 16 {
		return traces.TraceID{High: id(raw[:8]), Low: id(raw[8:])}
	}
	return traces.TraceID{Low: id(raw)}
}

func id(raw []byte) uint64 {
	if len(raw) != 8 {
		return 0
	}
	return binary.BigEndian.Uint64(raw)
}
