package decode

import (
	"bytes"

	metrics "go.opentelemetry.io/proto/otlp/metrics/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// maxObjects bounds the memory of an export, in which two bytes can make an object of two hundred.
const maxObjects = 4_000_000

func hasTooManyObjects(body []byte, json bool) bool {
	if len(body) <= 2*maxObjects {
		return false
	}
	if json {
		return bytes.Count(body, []byte("{")) > maxObjects
	}
	return objectsIn(body, new(metrics.MetricsData).ProtoReflect().Descriptor(), 0) > maxObjects
}

// objectsIn counts the messages within one, up to any fault, which the decoder reports.
func objectsIn(message []byte, kind protoreflect.MessageDescriptor, depth int) (count int) {
	for depth <= maxNesting {
		number, wireType, size := protowire.ConsumeField(message)
		if size < 0 {
			break
		}
		if field := kind.Fields().ByNumber(number); wireType == protowire.BytesType && field != nil && field.Message() != nil {
			_, _, tagSize := protowire.ConsumeTag(message)
			inner, _ := protowire.ConsumeBytes(message[tagSize:])
			count += 1 + objectsIn(inner, field.Message(), depth+1)
		}
		message = message[size:]
	}
	return count
}
