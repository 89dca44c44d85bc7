package decode

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/svcmap/svcmap/internal/layers/traces"
)

// The tags of opentelemetry.proto.trace.v1, named after their message and field.
const (
	requestResources   = 1<<3 | sized
	resourcesResource  = 1<<3 | sized
	resourcesScopes    = 2<<3 | sized
	resourcesLibraries = 1000<<3 | sized
	resourceAttribute  = 1<<3 | sized
	scopeSpan          = 2<<3 | sized

	spanTrace     = 1<<3 | sized
	spanID        = 2<<3 | sized
	spanState     = 3<<3 | sized
	spanParent    = 4<<3 | sized
	spanName      = 5<<3 | sized
	spanKind      = 6<<3 | varint
	spanStart     = 7<<3 | fixed64
	spanEnd       = 8<<3 | fixed64
	spanAttribute = 9<<3 | sized
	spanLink      = 13<<3 | sized
	spanStatus    = 15<<3 | sized
	statusCode    = 3<<3 | varint

	attributeKey   = 1<<3 | sized
	attributeValue = 2<<3 | sized
	valueString    = 1<<3 | sized
	valueBool      = 2<<3 | varint
	valueInteger   = 3<<3 | varint
	valueDouble    = 4<<3 | fixed64
)

const statusError = 2

// looksLikeProtobuf goes down to the first span's ids, since OTLP's metrics and logs have the same outline.
func looksLikeProtobuf(head []byte) bool {
	if len(head) == 0 || head[0] != requestResources {
		return false
	}
	resources := first(head, requestResources)
	scope := first(resources, resourcesScopes)
	if scope == nil {
		scope = first(resources, resourcesLibraries)
	}
	span := first(scope, scopeSpan)
	return len(first(span, spanTrace)) == 16 && len(first(span, spanID)) == 8 && len(first(span, spanStart)) == 8
}

// framed recognises what the Collector's file exporter writes: each request after its length in four bytes.
func framed(head []byte) bool {
	return len(head) > 4 && binary.BigEndian.Uint32(head) <= MaxMessage && looksLikeProtobuf(head[4:])
}

func (d *Decoder) request(message []byte) error {
	return each(message, requestResources, 0, d.resources)
}

func (d *Decoder) resources(message []byte) error {
	d.resource.Reset()
	err := each(first(message, resourcesResource), resourceAttribute, 0, func(pair []byte) error { return attribute(pair, &d.resource) })
	if err != nil {
		return err
	}
	d.service = d.resource.AppendService(d.service[:0])
	d.draft.Service = d.service
	return each(message, resourcesScopes, resourcesLibraries, func(scope []byte) error { return each(scope, scopeSpan, 0, d.span) })
}

func (d *Decoder) span(message []byte) (err error) {
	span := d.begin()
	var start, end uint64
	for len(message) > 0 && err == nil {
		tag, value, rest := next(message)
		message = rest
		switch tag {
		case 0:
			return errWire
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
			span.Kind = kindNumbered(number(value))
		case spanStart:
			start = binary.LittleEndian.Uint64(value)
		case spanEnd:
			end = binary.LittleEndian.Uint64(value)
		case spanLink:
			d.link(traces.Reference{Trace: traceID(first(value, spanTrace)), ID: id(first(value, spanID))})
		case spanStatus:
			if number(first(value, statusCode)) == statusError {
				span.Flags |= traces.Failed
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
	tag, key, _ := next(pair)
	if tag == 0 && len(pair) > 0 {
		return errWire
	}
	if tag != attributeKey {
		key = first(pair, attributeKey)
	}
	wanted := traces.AttributeOf(key)
	if wanted == traces.Ignored {
		return nil
	}
	switch tag, value, _ := next(first(pair, attributeValue)); tag {
	case valueString:
		into.Set(wanted, value)
	case valueBool:
		into.Set(wanted, boolText(number(value) != 0))
	case valueInteger:
		into.Set(wanted, strconv.AppendInt(nil, int64(number(value)), 10))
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
