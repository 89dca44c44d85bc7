package decode

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/traces"
)

// maxSubsegments is how deep they may lie within each other.
const maxSubsegments = 64

var (
	errLoneSubsegment = errors.New("a subsegment by itself names no service; export whole traces with aws xray batch-get-traces")
	errTooDeep        = fmt.Errorf("subsegments lie over %d deep", maxSubsegments)
)

// segment is one of X-Ray, or a subsegment, with its values as they are written.
type segment struct {
	name, id, trace, parent, start, end    []byte
	kind, namespace, fault, error, guessed []byte
	http, sql, subsegments                 []byte
}

func readSegment(raw []byte) (s segment, err error) {
	in := jx.DecodeBytes(raw)
	err = object(in, func(key []byte) (err error) {
		switch string(key) {
		case "name":
			s.name, err = text(in)
		case "id":
			s.id, err = text(in)
		case "trace_id":
			s.trace, err = text(in)
		case "parent_id":
			s.parent, err = text(in)
		case "start_time":
			s.start, err = text(in)
		case "end_time":
			s.end, err = text(in)
		case "type":
			s.kind, err = text(in)
		case "namespace":
			s.namespace, err = text(in)
		case "fault":
			s.fault, err = text(in)
		case "error":
			s.error, err = text(in)
		case "inferred":
			s.guessed, err = text(in)
		case "http":
			s.http, err = in.Raw()
		case "sql":
			s.sql, err = in.Raw()
		case "subsegments":
			s.subsegments, err = in.Raw()
		default:
			err = in.Skip()
		}
		return err
	})
	return s, err
}

// owner is what a subsegment takes from those round it.
type owner struct {
	trace   traces.TraceID
	parent  uint64
	service []byte
	depth   int
	// lone is set within a subsegment that came without its segment.
	lone bool
}

// xray reads a segment as a server's span, and its subsegments as the spans below it.
func (d *Decoder) xray(raw []byte, above owner) error {
	s, err := readSegment(raw)
	if err != nil {
		return err
	}
	span := d.begin()
	if above.depth == 0 {
		above = d.ownerOf(&s)
		span.Kind = traces.Server
	}
	if above.lone {
		d.fault = errLoneSubsegment
	}
	span.Trace = above.trace
	span.Parent = above.parent
	span.Service = above.service
	span.ID = d.parseID(s.id, 8).Low
	span.Setting.Read(&span.Attributes)
	if err := d.describe(&s); err != nil {
		return err
	}
	below := owner{trace: above.trace, parent: span.ID, service: above.service, depth: above.depth + 1, lone: above.lone}
	if above.depth == maxSubsegments {
		d.fault = errTooDeep
	}
	sound := d.fault == nil
	switch {
	case sound && string(s.guessed) == "true": // X-Ray made it from the caller's subsegment
		d.passOver(flow.Duplicate)
	case sound && s.end == nil:
		d.passOver(InProgress)
	default:
		d.finish()
	}
	if above.depth == maxSubsegments {
		return nil
	}
	return within(s.subsegments, func(in *jx.Decoder) error {
		return array(in, func(in *jx.Decoder) error {
			raw, err := in.Raw()
			return errors.Join(err, d.xray(raw, below))
		})
	})
}

// ownerOf reads a trace's id, 1-TIME-RANDOM, as OpenTelemetry does, so that spans of both pair.
func (d *Decoder) ownerOf(s *segment) owner {
	digits := bytes.ReplaceAll(bytes.TrimPrefix(s.trace, []byte("1-")), []byte("-"), nil)
	return owner{trace: d.parseID(digits, 16), parent: d.parseID(s.parent, 8).Low, service: s.name, lone: string(s.kind) == "subsegment"}
}

func (d *Decoder) describe(s *segment) error {
	span := &d.draft
	span.Name = s.name
	span.Start = d.microsOfSeconds(s.start)
	span.Duration = d.microsOfSeconds(s.end) - span.Start
	switch {
	case string(s.fault) == "true":
		span.Flags = traces.Failed
	case string(s.error) == "true":
		span.Flags = traces.Rejected
	}
	err := errors.Join(d.takeFields(s.http, httpFields, 1), d.takeFields(s.sql, sqlFields, 0))
	switch set := func(key string, value []byte) { span.Set(traces.AttributeOf([]byte(key)), value) }; {
	case span.Kind == traces.Server:
	case string(s.namespace) == "aws":
		span.Kind = traces.Client
		set("rpc.system", []byte("aws-api"))
		set("rpc.service", s.name)
	case s.sql != nil: // its name is DATABASE@HOST
		span.Kind = traces.Client
		database, host, _ := bytes.Cut(s.name, []byte("@"))
		set("db.name", database)
		set("server.address", host)
	case string(s.namespace) == "remote":
		span.Kind = traces.Client
		if !bytes.Contains(s.http, []byte(`"url"`)) {
			set("server.address", s.name)
		}
	}
	return err
}

// These give the OpenTelemetry attribute for each field of a segment's objects.
var (
	httpFields = map[string]string{"method": "http.method", "url": "http.url", "status": "http.status_code", "client_ip": "client.address"}
	sqlFields  = map[string]string{"database_type": "db.system"}
)

// takeFields reads those of an object, and of the objects so many levels within it.
func (d *Decoder) takeFields(raw []byte, attributes map[string]string, levels int) error {
	return within(raw, func(in *jx.Decoder) error {
		return object(in, func(key []byte) error {
			inner := in.Next() == jx.Object
			value, err := text(in)
			if inner && levels > 0 {
				return errors.Join(err, d.takeFields(value, attributes, levels-1))
			}
			d.draft.Set(traces.AttributeOf([]byte(attributes[string(key)])), value)
			return err
		})
	})
}

func (d *Decoder) microsOfSeconds(written []byte) int64 {
	seconds, err := strconv.ParseFloat(string(written), 64)
	if written != nil && (err != nil || !(seconds >= 0 && seconds <= lastMicros/1e6)) {
		d.fault = fmt.Errorf("%.40q is not a time in seconds since 1970", written)
		return 0
	}
	return int64(math.Round(seconds * 1e6))
}
