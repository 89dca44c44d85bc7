package decode

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-faster/jx"
)

var (
	errNoSpans = errors.New("not OTLP, Zipkin v2 or Jaeger JSON")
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
	zipkin := false
	err := object(in, func(key []byte) (err error) {
		switch string(key) {
		case "spans":
			trace.spans, err = in.Raw()
		case "processes":
			trace.processes, err = in.Raw()
		case "traceId":
			zipkin = true
			err = in.Skip()
		default:
			err = d.envelope(in, key)
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case zipkin:
		return d.zipkin([][]byte{raw})
	}
	return d.jaeger(trace)
}

// envelope reads a field that holds spans in OTLP, or in an answer of Jaeger's or Tempo's API.
func (d *Decoder) envelope(in *jx.Decoder, key []byte) error {
	switch string(key) {
	case "resourceSpans", "resource_spans", "batches":
		return array(in, func(in *jx.Decoder) error { return errors.Join(d.resourcesJSON(in), d.pause()) })
	case "data", "result", "trace":
		if next := in.Next(); next == jx.Array || next == jx.Object {
			return d.nested(in)
		}
	}
	return in.Skip()
}

// maxDepth is how many envelopes and lists may lie round a span.
const maxDepth = 6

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

var errFound = errors.New("found")

func isZipkinSpan(in *jx.Decoder) bool {
	err := in.Capture(func(in *jx.Decoder) error {
		return object(in, func(key []byte) error {
			if string(key) == "traceId" || string(key) == "id" || string(key) == "localEndpoint" {
				return errFound
			}
			return in.Skip()
		})
	})
	return errors.Is(err, errFound)
}
