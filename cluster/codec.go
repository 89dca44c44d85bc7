package cluster

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/svcmap/svcmap/cluster/internal/transport"
	"github.com/svcmap/svcmap/messages"
)

// remoteError has the text of another member's error, and wraps the same cause if that is one of those below.
type remoteError struct {
	text  string
	cause error
}

func (e *remoteError) Error() string { return e.text }
func (e *remoteError) Unwrap() error { return e.cause }

var causes = []struct {
	code messages.EnvelopeCause
	err  error
}{
	{messages.EnvelopeCause_ENVELOPE_CAUSE_UNAVAILABLE, ErrUnavailable},
	{messages.EnvelopeCause_ENVELOPE_CAUSE_DEADLINE, context.DeadlineExceeded},
	{messages.EnvelopeCause_ENVELOPE_CAUSE_CANCELED, context.Canceled},
}

// encodeValue turns a message that cannot be encoded into an error, which fails only the calls that use it.
func encodeValue(result Result) *messages.EnvelopeValue {
	value := &messages.EnvelopeValue{}
	if result.Reply != nil {
		name := proto.MessageName(result.Reply)
		data, err := proto.Marshal(result.Reply)
		if err != nil {
			return encodeValue(Result{Err: fmt.Errorf("encode %s: %w", name, err)})
		}
		value.TypeName = string(name)
		value.Data = data
	}
	if result.Err != nil {
		value.Cause = messages.EnvelopeCause_ENVELOPE_CAUSE_OTHER
		value.Error = []byte(result.Err.Error())
		for _, cause := range causes {
			if errors.Is(result.Err, cause.err) {
				value.Cause = cause.code
				break
			}
		}
	}
	return value
}

func decodeValue(value *messages.EnvelopeValue) Result {
	result := Result{Err: decodeError(value)}
	if name := value.GetTypeName(); name != "" {
		messageType, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName(name))
		if err != nil {
			return Result{Err: fmt.Errorf("unknown message type %q: the members run different versions", name)}
		}
		result.Reply = messageType.New().Interface()
		if err := proto.Unmarshal(value.GetData(), result.Reply); err != nil {
			return Result{Err: fmt.Errorf("decode %s: %w", name, err)}
		}
	}
	return result
}

func decodeError(value *messages.EnvelopeValue) error {
	if value.GetCause() == messages.EnvelopeCause_ENVELOPE_CAUSE_UNSPECIFIED {
		return nil
	}
	err := &remoteError{text: string(value.GetError())}
	for _, cause := range causes {
		if cause.code == value.GetCause() {
			err.cause = cause.err
		}
	}
	return err
}

func encodeCalls(kind string, calls []Call) *messages.EnvelopeRequest {
	request := &messages.EnvelopeRequest{
		Kind:           kind,
		Identities:     make([][]byte, len(calls)),
		MessageIndexes: make([]uint32, len(calls)),
	}
	indexes := map[proto.Message]uint32{}
	for i, call := range calls {
		index, seen := indexes[call.Message]
		if !seen {
			index = uint32(len(indexes)) //nolint:gosec // Far more than MaxPayload holds.
			indexes[call.Message] = index
			request.Messages = append(request.Messages, encodeValue(Result{Reply: call.Message}))
		}
		request.Identities[i] = []byte(call.Identity)
		request.MessageIndexes[i] = index
	}
	return request
}

// decodeCalls returns the calls that could be read, and a result for every call with the errors of the others.
func decodeCalls(request *messages.EnvelopeRequest) (share, []Result) {
	values := make([]Result, len(request.GetMessages()))
	for i, value := range request.GetMessages() {
		values[i] = decodeValue(value)
	}
	var readable share
	indexes := request.GetMessageIndexes()
	results := make([]Result, len(request.GetIdentities()))
	for i, identity := range request.GetIdentities() {
		if i >= len(indexes) || int(indexes[i]) >= len(values) {
			results[i].Err = errors.New("the call has no message")
		} else if value := values[indexes[i]]; value.Err != nil {
			results[i].Err = value.Err
		} else {
			readable.add(i, Call{Identity: string(identity), Message: value.Reply})
		}
	}
	return readable, results
}

func marshalPayload(message proto.Message) ([]byte, error) {
	if size := proto.Size(message); size > transport.MaxPayload {
		return nil, fmt.Errorf("%d bytes are too many to send between members; the limit is %d MiB",
			size, transport.MaxPayload>>20)
	}
	return proto.MarshalOptions{UseCachedSize: true}.Marshal(message)
}
