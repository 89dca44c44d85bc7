package decode

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-faster/jx"
)

var (
	errNoSpans = errors.New("not the JSON of OTLP, Zipkin, Jaeger or X-Ray")
	errMetrics = errors.New("these are metrics among spans; write each message on a line of its own, as the Collector does")
	errSyntax  = errors.New("not valid JSON")
)

// documents reads JSON values that follow each other.
func (d *Decoder) documents(data []byte) error {
	in := jx.DecodeBytes(data)
	for rest := data; len(bytes.TrimSpace(rest)) > 0; in.ResetBytes(rest) {
		// All of it is checked first, so that a damaged document gives no spans.
		raw, err := in.Raw()
		if err != nil {
			return fmt.Errorf("%w: %.200s", errSyntax, err.Error()) // it names each level of nesting
		}
		if err := d.document(raw); err != nil {
			return err
		}
		rest = rest[cap(rest)-cap(raw)+len(raw):]
	}
	return nil
}

func (d *Decoder) document(raw []byte) error {
	in := jx.DecodeBytes(raw)
	switch in.Next() {
	case jx.Array:
		return d.list(in)
	case jx.Object:
	default:
		return errNoSpans
	}
	var trace jaegerTrace
	// span is the format of a document that is one span.
	var span string
	var indexed bool
	// inner is a trace in an answer of Tempo, unless the document proves to be a span of Elastic APM.
	var inner []byte
	var keys, strange int
	err := object(in, func(key []byte) (err error) {
		keys++
		switch string(key) {
		case "spans":
			trace.spans, err = in.Raw()
		case "processes":
			trace.processes, err = in.Raw()
		case "traceId":
			span = Zipkin
			err = in.Skip()
		case "spanID":
			span = Jaeger
			err = in.Skip()
		case "trace_id":
			span = XRay
			err = in.Skip()
		case "spanId", "span_id", "SpanId", "transaction", "span", "trace.id":
			indexed = true
			err = in.Skip()
		case "trace":
			inner, err = in.Raw()
		default:
			var known bool
			if known, err = d.envelope(in, key); !known {
				strange++
			}
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case indexed:
		return d.loneSpan(Indexed, jx.DecodeBytes(raw), raw)
	case span != "":
		return d.loneSpan(span, jx.DecodeBytes(raw), raw)
	case inner != nil && jx.DecodeBytes(inner).Next() == jx.Object:
		return d.nested(jx.DecodeBytes(inner))
	case (strange == keys || inner != nil) && (keys > 0 || d.depth > 0): // {} by itself is an empty request of OTLP
		d.position++
		d.malformed(errNoSpans)
	}
	return d.jaeger(trace)
}

// loneSpan reads a document that is one span, with which in starts.
func (d *Decoder) loneSpan(format string, in *jx.Decoder, raw []byte) error {
	if d.depth == 0 {
		d.lone = format
	}
	switch format {
	case Indexed:
		return d.indexed(in)
	case Zipkin:
		return d.loneZipkin(in, raw)
	case Jaeger:
		return d.jaegerSpan(in, nil)
	}
	return d.xray(in)
}

// likeLast reads a line as the format of the one before, which spares two passes over it. It reports whether all was sound,
// and otherwise leaves nothing of the line.
func (d *Decoder) likeLast(line []byte) bool {
	if d.lone == "" || len(line) == 0 {
		return len(line) == 0
	}
	spans := len(d.Spans)
	accepted := d.Accepted
	d.trying = true
	d.doubted = false
	d.in.ResetBytes(line)
	err := d.loneSpan(d.lone, &d.in, line)
	d.trying = false
	if err == nil && !d.doubted && errors.Is(d.in.Skip(), io.EOF) {
		return true
	}
	d.Spans = d.Spans[:spans]
	d.Accepted = accepted
	return false
}

// envelope reads a field that holds spans in OTLP, or in an answer of Jaeger, Tempo, X-Ray or Elasticsearch.
func (d *Decoder) envelope(in *jx.Decoder, key []byte) (known bool, err error) {
	switch string(key) {
	case "resourceSpans", "resource_spans", "batches":
		return true, array(in, func(in *jx.Decoder) error { return errors.Join(d.resourcesJSON(in), d.pause()) })
	case "resourceLogs", "resource_logs":
		d.passOver(Logs)
		known = true
	case "resourceMetrics", "resource_metrics":
		d.malformed(errMetrics)
		known = true
	case "Document": // X-Ray's API gives each segment as a string
		if in.Next() == jx.String {
			return true, d.quoted(in)
		}
	case "data", "result", "Traces", "Segments", "responses", "hits", "docs", "_source":
		if next := in.Next(); next == jx.Array || next == jx.Object {
			return true, d.nested(in)
		}
	}
	return known, in.Skip()
}

// maxDepth is how many envelopes and lists may lie round a span.
const maxDepth = 8

func (d *Decoder) quoted(in *jx.Decoder) error {
	document, err := in.StrBytes()
	if err != nil {
		return err
	}
	if !jx.Valid(document) {
		d.malformed(errSyntax)
		return nil
	}
	return d.nested(jx.DecodeBytes(document))
}

func (d *Decoder) nested(in *jx.Decoder) error {
	d.depth++
	if d.depth > maxDepth {
		d.depth--
		return errNoSpans
	}
	defer func() { d.depth-- }()
	raw, err := in.Raw()
	if err != nil {
		return err
	}
	return errors.Join(d.document(raw), d.pause())
}

// list reads Zipkin's spans, or a list of any documents.
func (d *Decoder) list(in *jx.Decoder) error {
	var spans [][]byte
	err := in.Arr(func(in *jx.Decoder) error {
		if !isZipkinSpan(in) {
			return d.nested(in)
		}
		raw, err := in.Raw()
		spans = append(spans, raw)
		return err
	})
	return errors.Join(err, d.zipkin(spans))
}

// isZipkinSpan tells one by the spelling of its ids. One that lacks either is taken for a damaged one.
func isZipkinSpan(in *jx.Decoder) (found bool) {
	_ = in.Capture(func(in *jx.Decoder) error { // a fault comes again
		return object(in, func(key []byte) error {
			switch string(key) {
			case "localEndpoint":
				found = true
				return errDecided
			case "trace_id", "spanId":
				found = false
				return errDecided
			case "traceId", "id":
				if found { // it has both
					return errDecided
				}
				found = true
			}
			return in.Skip()
		})
	})
	return found
}

var errDecided = errors.New("decided")
