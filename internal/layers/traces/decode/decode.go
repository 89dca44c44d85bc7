// Package decode reads OTLP, and the JSON of Zipkin, Jaeger, X-Ray and search indexes, into slim spans. It takes only the fields that pairing needs.
package decode

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/traces"
)

// The formats. Those in JSON are read alike, since their keys tell them apart.
const (
	OTLPProtobuf = "otlp-traces-protobuf"
	OTLPJSON     = "otlp-traces-json"
	Zipkin       = "zipkin"
	Jaeger       = "jaeger"
	XRay         = "x-ray"
	Indexed      = "indexed-spans"
)

// The reasons for skipping a record, besides those of package flow.
const (
	// Logs is a message of OTLP's logs, which show no call.
	Logs flow.Reason = "logs"
	// InProgress is a segment of X-Ray that has not ended. It is sent again once it has.
	InProgress flow.Reason = "in_progress"
)

// MaxMessage is the most bytes of one protobuf message in a file.
const MaxMessage = 64 << 20

// lastMicros is in the year 2255. A later time is in another unit.
const lastMicros = 1 << 53

const bom = "\xef\xbb\xbf"

var errNoID = errors.New("a span needs a trace id of 8 or 16 bytes and an id of 8, neither all zeros")

// Decoder adds spans to its set. One goroutine uses it at a time.
type Decoder struct {
	traces.Set
	// NeedTime skips spans that have none. Earliest and Latest, unless zero, bound their start in Unix seconds.
	NeedTime         bool
	Earliest, Latest int64
	// Accepted counts spans, and Skip is told of all others.
	Accepted uint64
	Skip     func(flow.Skip)
	// Pause, if set, is called between the parts of a stream. It may take the spans, and its error ends the reading.
	Pause func() error
	// DocumentLimit, unless zero, stands in for MaxDocument.
	DocumentLimit int

	input    string
	position int64
	// line is set while the input is JSON lines, whose faults are reported by line rather than by span.
	line  int64
	depth int
	// lone is the format of the last line, if that was one span. Doubted is set once a line proves not to be like it.
	lone            string
	trying, doubted bool
	in              jx.Decoder
	reader          *bufio.Reader
	buffer          []byte
	draft           traces.Draft
	resource        traces.Attributes
	service         []byte
	path            [256]byte
	segments        []segment
	annotations     []annotation
	// annotationFault counts only in Zipkin v1, since v2 needs no annotation.
	annotationFault error
	// fault is what is wrong with the span being read.
	fault error
}

// Recognise returns the format of an input that starts with head, or "".
func Recognise(head []byte) string {
	if looksLikeProtobuf(head) || holdsLogs(head) || framed(head) {
		return OTLPProtobuf
	}
	text := bytes.TrimLeft(bytes.TrimPrefix(head, []byte(bom)), " \t\r\n")
	if len(text) == 0 || text[0] != '{' && text[0] != '[' {
		return ""
	}
	has := func(key string) bool { return bytes.Contains(text, []byte(`"`+key+`"`)) }
	switch {
	case has("resourceSpans") || has("resource_spans") || has("batches") && has("resource") || has("resourceLogs") || has("resource_logs"):
		return OTLPJSON
	case has("traceID") && (has("spans") || has("processes") || has("operationName")):
		return Jaeger
	case has("spanId") && has("startTime") || has("SpanId") && has("Kind") || has("span_id") && has("kind") && has("@timestamp"),
		has("transaction") && has("trace") && has("duration") || has("trace.id") && has("processor.event"):
		return Indexed
	case has("traceId") && has("id") && text[0] == '[' || has("traceId") && (has("localEndpoint") || has("annotations")):
		return Zipkin
	case has("trace_id") && has("start_time") && has("id") && has("name") || has("Segments") && has("Document"):
		return XRay
	}
	return ""
}

// Message reads a whole message. After an error, the spans before it are in the set.
func (d *Decoder) Message(name string, json bool, message []byte) error {
	d.input = name
	d.position = 0
	d.line = 0
	if json {
		return d.documents(bytes.TrimPrefix(message, []byte(bom)))
	}
	return d.request(message)
}

func (d *Decoder) begin() *traces.Draft {
	d.draft.Reset()
	d.fault = nil
	return &d.draft
}

// finish accepts or skips the span that was read.
func (d *Decoder) finish() {
	d.position++
	span := &d.draft
	seconds := span.Start / 1e6
	switch {
	case d.fault != nil:
		d.malformed(d.fault)
	case span.ID == 0 || span.Trace == traces.TraceID{}:
		d.malformed(errNoID)
	case span.Start < 0 || span.Start > lastMicros:
		d.malformed(fmt.Errorf("the start, %d, is not in microseconds since 1970", span.Start))
	case span.Start == 0 && d.NeedTime:
		d.skip(flow.Skip{Reason: flow.NoTime})
	case d.Latest != 0 && seconds > d.Latest:
		d.skip(flow.Skip{Reason: flow.Future, Start: seconds})
	case seconds < d.Earliest:
		d.skip(flow.Skip{Reason: flow.TooOld, Start: seconds})
	default:
		span.Duration = min(max(span.Duration, 0), math.MaxInt64/1000)
		d.Accepted++
		d.Add(span)
	}
}

func (d *Decoder) passOver(reason flow.Reason) {
	d.position++
	d.skip(flow.Skip{Reason: reason})
}

func (d *Decoder) malformed(fault error) {
	detail := fault.Error()
	if !utf8.ValidString(detail) || len(detail) > 300 {
		detail = fmt.Sprintf("%.300q", detail)
	}
	d.skip(flow.Skip{Reason: flow.Malformed, Detail: detail})
}

func (d *Decoder) skip(skip flow.Skip) {
	if d.trying {
		d.doubted = true
		return
	}
	skip.Input = d.input
	skip.Line = cmp.Or(d.line, d.position)
	d.Skip(skip)
}

func (d *Decoder) pause() error {
	if d.Pause == nil {
		return nil
	}
	return d.Pause()
}

func (d *Decoder) link(to traces.Reference) {
	if to.ID != 0 && to.Trace != (traces.TraceID{}) {
		d.draft.Links = append(d.draft.Links, to)
	}
}

// times takes OTLP's nanoseconds.
func (d *Decoder) times(start, end uint64) {
	d.draft.Start = int64(start / 1000)
	d.draft.Duration = int64((max(end, start) - start) / 1000)
}

func kindNumbered(number uint64) traces.Kind {
	if number > uint64(traces.Consumer) {
		return traces.Unspecified
	}
	return traces.Kind(number)
}
