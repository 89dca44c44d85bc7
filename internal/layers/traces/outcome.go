package traces

import (
	"bytes"

	"github.com/svcmap/svcmap/internal/graph/calls"
)

// failed follows Zipkin, where the tag holds the message, and Jaeger, where it may be false.
func (a *Attributes) failed() bool {
	return a.has(errorTag) && string(a.get(errorTag)) != "false" || string(a.get(statusTag)) == "ERROR"
}

// outcome returns the flags that say how a span ended. A status code counts for more than an error's words, which may
// be about a call further down.
func (d *Draft) outcome() Flags {
	flags := d.Flags & Failed
	if d.failed() {
		flags = Failed
	}
	if code := d.get(rpcStatus); len(code) > 0 && string(code) != "0" {
		return flags | outcomeOfRPC(code)
	}
	if code := d.get(httpStatus); len(code) == len("200") {
		return flags | outcomeOfHTTP(code)
	}
	if flags == 0 {
		return 0
	}
	for _, attribute := range [...]Attribute{errorType, StatusMessage, errorTag} {
		switch kind, _ := calls.FailureNamed(d.get(attribute)); kind {
		case calls.Refused:
			return Failed | Refused
		case calls.TimedOut:
			return Failed | TimedOut
		default:
		}
	}
	return Failed
}

func outcomeOfHTTP(code []byte) Flags {
	switch {
	case code[0] == '4':
		return Rejected
	case string(code) == "504":
		return Failed | TimedOut
	case code[0] == '5':
		return Failed
	}
	return 0
}

// outcomeOfRPC reads gRPC's codes, by number or by name.
func outcomeOfRPC(code []byte) Flags {
	switch string(code) {
	case "4", "DEADLINE_EXCEEDED":
		return Failed | TimedOut
	case "14", "UNAVAILABLE":
		return Failed | Refused
	case "2", "UNKNOWN", "12", "UNIMPLEMENTED", "13", "INTERNAL", "15", "DATA_LOSS":
		return Failed
	case "1", "CANCELLED", "3", "INVALID_ARGUMENT", "5", "NOT_FOUND", "6", "ALREADY_EXISTS", "7", "PERMISSION_DENIED",
		"8", "RESOURCE_EXHAUSTED", "9", "FAILED_PRECONDITION", "10", "ABORTED", "11", "OUT_OF_RANGE", "16", "UNAUTHENTICATED":
		return Rejected
	}
	return 0
}

// waits reports whether a span that is no call is time spent on the network, as in connecting or looking up a name.
func (d *Draft) waits(kind Kind) bool {
	return kind <= Internal && (d.has(serverAddress) || d.has(oldServerAddress) || bytes.HasPrefix(d.Name, []byte("dns."))) &&
		!d.has(httpMethod) && !d.has(rpcMethod)
}

// Faulty reports whether the span failed, other than by the fault of its caller.
func (s *Shape) Faulty() bool { return s.Flags&(Failed|Rejected) == Failed }

// Failed reports whether either side says so. A request that the callee rejected has not, unless the answer came late.
func (c *Call) Failed(shapes *Shapes) bool {
	timed := shapes.At(c.Timed(shapes).Shape)
	if c.To == nil {
		return timed.Faulty()
	}
	server := shapes.At(c.To.Shape)
	return server.Faulty() || timed.Faulty() && (!server.is(Rejected) || timed.is(TimedOut))
}

// failure returns the kind of a failed call's error, if it is not a status.
func (c *Call) failure(shapes *Shapes) (kind calls.Measure, known bool) {
	if c.From == nil {
		return 0, false
	}
	client := shapes.At(c.From.Shape)
	switch {
	case client.Kind != Client && client.Kind != Producer:
		return 0, false
	case client.is(TimedOut):
		return calls.TimedOut, true
	}
	// A server that left a span was reached, and only passes on what befell its own calls.
	return calls.Refused, client.is(Refused) && c.To == nil
}
