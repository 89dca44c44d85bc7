package decode

import (
	"errors"
	"slices"

	"github.com/go-faster/jx"

	"github.com/svcmap/svcmap/internal/layers/traces"
)

// jaegerTrace holds the two fields of a trace as they are written, since the processes usually come last.
type jaegerTrace struct{ spans, processes []byte }

type jaegerProcess struct {
	service []byte
	setting traces.Setting
}

type jaegerReference struct {
	traces.Reference
	follows bool
}

func (d *Decoder) jaeger(trace jaegerTrace) error {
	services := map[string]jaegerProcess{}
	err := within(trace.processes, func(in *jx.Decoder) error {
		return object(in, func(id []byte) (err error) {
			services[string(id)], err = d.process(in)
			return err
		})
	})
	return errors.Join(err, within(trace.spans, func(in *jx.Decoder) error {
		return array(in, func(in *jx.Decoder) error { return d.jaegerSpan(in, services) })
	}))
}

func (d *Decoder) process(in *jx.Decoder) (process jaegerProcess, err error) {
	d.resource.Reset()
	err = object(in, func(key []byte) error {
		switch string(key) {
		case "serviceName":
			name, err := text(in)
			d.resource.Set(traces.ServiceName, name)
			return err
		case "tags":
			return pairs(in, &d.resource)
		case "tag":
			return members(in, &d.resource)
		}
		return in.Skip()
	})
	process.service = d.resource.AppendService(nil)
	process.setting.Read(&d.resource)
	return process, err
}

func (d *Decoder) jaegerSpan(in *jx.Decoder, services map[string]jaegerProcess) error {
	span := d.begin()
	var processID []byte
	var process jaegerProcess
	var references []jaegerReference
	err := object(in, func(key []byte) (err error) {
		switch string(key) {
		case "traceID":
			span.Trace, err = d.traceID(in)
		case "spanID":
			span.ID, err = d.spanID(in)
		case "parentSpanID":
			span.Parent, err = d.spanID(in)
		case "operationName":
			span.Name, err = text(in)
		case "startTime":
			span.Start, err = d.micros(in)
		case "duration":
			span.Duration, err = d.micros(in)
		case "tags":
			err = pairs(in, &span.Attributes)
		case "tag":
			err = members(in, &span.Attributes)
		case "processID":
			processID, err = text(in)
		case "process":
			process, err = d.process(in)
		case "references":
			err = array(in, func(in *jx.Decoder) error {
				to, follows, err := d.reference(in)
				references = append(references, jaegerReference{to, follows})
				return err
			})
		default:
			err = in.Skip()
		}
		return err
	})
	if err != nil {
		return err
	}
	if len(process.service) == 0 {
		process = services[string(processID)]
	}
	span.Service = process.service
	span.Setting = process.setting
	d.refer(references)
	d.finish()
	return nil
}

// refer takes one reference within the trace as the parent, CHILD_OF before FOLLOWS_FROM, and the others as links.
func (d *Decoder) refer(references []jaegerReference) {
	span := &d.draft
	for _, follows := range [...]bool{false, true} {
		i := slices.IndexFunc(references, func(r jaegerReference) bool {
			return r.follows == follows && r.Trace == span.Trace && (span.Parent == 0 || span.Parent == r.ID)
		})
		if i >= 0 {
			span.Parent = references[i].ID
			if follows {
				span.Flags |= traces.Follows
			}
			break
		}
	}
	if len(references) == 1 && references[0].ID == span.Parent {
		return
	}
	for _, r := range references {
		if r.ID != span.Parent || r.follows {
			d.link(r.Reference)
		}
	}
}
