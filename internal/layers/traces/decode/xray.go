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
	method, url, status, client, database  []byte
	isSQL                                  bool
	// depth is how many segments lie round it.
	depth int
}

// readSegment appends one to the decoder's, followed by all below it.
func (d *Decoder) readSegment(in *jx.Decoder, depth int) error {
	s := segment{depth: depth}
	place := len(d.segments)
	d.segments = append(d.segments, s)
	err := object(in, func(key []byte) (err error) {
		switch into := s.field(key); {
		case into != nil:
			*into, err = text(in)
		case string(key) == "http" || string(key) == "sql":
			s.isSQL = s.isSQL || string(key) == "sql"
			err = s.readDetails(in, 1)
		case string(key) == "subsegments" && depth < maxSubsegments:
			err = array(in, func(in *jx.Decoder) error { return d.readSegment(in, depth+1) })
		default:
			err = in.Skip()
		}
		return err
	})
	d.segments[place] = s
	return err
}

func (s *segment) field(key []byte) *[]byte {
	switch string(key) {
	case "name":
		return &s.name
	case "id":
		return &s.id
	case "trace_id":
		return &s.trace
	case "parent_id":
		return &s.parent
	case "start_time":
		return &s.start
	case "end_time":
		return &s.end
	case "type":
		return &s.kind
	case "namespace":
		return &s.namespace
	case "fault":
		return &s.fault
	case "error":
		return &s.error
	case "inferred":
		return &s.guessed
	}
	return nil
}

// readDetails reads the fields of an object, and of the objects so many levels within it.
func (s *segment) readDetails(in *jx.Decoder, levels int) error {
	return object(in, func(key []byte) error {
		if in.Next() == jx.Object && levels > 0 {
			return s.readDetails(in, levels-1)
		}
		value, err := text(in)
		switch string(key) {
		case "method":
			s.method = value
		case "url":
			s.url = value
		case "status":
			s.status = value
		case "client_ip":
			s.client = value
		case "database_type":
			s.database = value
		}
		return err
	})
}

// xray reads a segment as a server's span, and its subsegments as the spans below it.
func (d *Decoder) xray(in *jx.Decoder) error {
	d.segments = d.segments[:0]
	if err := d.readSegment(in, 0); err != nil {
		return err
	}
	root := &d.segments[0]
	var parents [maxSubsegments + 2][]byte
	parents[0] = root.parent
	for i := range d.segments {
		s := &d.segments[i]
		parents[s.depth+1] = s.id
		span := d.begin()
		span.Trace = d.traceOfXRay(root.trace)
		span.ID = d.parseID(s.id, 8).Low
		span.Parent = d.parseID(parents[s.depth], 8).Low
		span.Service = root.name
		span.Setting.Read(&span.Attributes)
		d.describe(s)
		switch {
		case string(root.kind) == "subsegment":
			d.malformed(errLoneSubsegment)
		case s.depth == maxSubsegments:
			d.malformed(errTooDeep)
		case d.fault == nil && string(s.guessed) == "true": // X-Ray made it from the caller's subsegment
			d.passOver(flow.Duplicate)
		case d.fault == nil && s.end == nil:
			d.passOver(InProgress)
		default:
			d.finish()
		}
	}
	return nil
}

// traceOfXRay reads an id, 1-TIME-RANDOM, as OpenTelemetry does, so that spans of both pair.
func (d *Decoder) traceOfXRay(written []byte) traces.TraceID {
	time, random, _ := bytes.Cut(bytes.TrimPrefix(written, []byte("1-")), []byte("-"))
	return d.parseID(append(append(d.path[:0], time...), random...), 16)
}

func (d *Decoder) describe(s *segment) {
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
	set := func(key string, value []byte) {
		if value != nil {
			span.Set(traces.AttributeOf([]byte(key)), value)
		}
	}
	set("http.method", s.method)
	set("http.status_code", s.status)
	set("client.address", s.client)
	set("db.system", s.database)
	if !s.isSQL {
		set("http.url", s.url)
	}
	switch {
	case s.depth == 0:
		span.Kind = traces.Server
	case string(s.namespace) == "aws":
		span.Kind = traces.Client
		set("rpc.system", []byte("aws-api"))
		set("rpc.service", s.name)
	case s.isSQL: // its name is DATABASE@HOST
		span.Kind = traces.Client
		database, host, _ := bytes.Cut(s.name, []byte("@"))
		set("db.name", database)
		set("server.address", host)
	case string(s.namespace) == "remote":
		span.Kind = traces.Client
		if s.url == nil {
			set("server.address", s.name)
		}
	}
}

func (d *Decoder) microsOfSeconds(written []byte) int64 {
	seconds, err := strconv.ParseFloat(string(written), 64)
	if written != nil && (err != nil || !(seconds >= 0 && seconds <= lastMicros/1e6)) {
		d.fault = fmt.Errorf("%.40q is not a time in seconds since 1970", written)
		return 0
	}
	return int64(math.Round(seconds * 1e6))
}
