// Package spans is the core of the tracing layer's lanes, and its way in. docs/traces.md describes it.
package spans

import (
	"context"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/actors/publish"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/layers/traces/decode"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

const stage = layout.Stage(calls.Trace)

// Layer returns the layer.
func Layer(env *actors.Env) source.Layer {
	return source.Layer{
		Stage: lane.Stage{
			Stage: stage, WindowsPerRound: 16,
			New: func(own layout.Lane) lane.Core { return newPairer(env, own) },
		},
		Formats:   []string{decode.OTLPProtobuf, decode.OTLPJSON, decode.Zipkin, decode.Jaeger, decode.XRay, decode.Indexed},
		Divisible: true,
		Recognise: decode.Recognise,
		Begin:     func(rules summing.Rules) source.Intake { return newIntake(env).follow(rules) },
	}
}

func (p *pairer) Derive(ctx context.Context, work *lane.Work, emit func(*messages.Derived) error) error {
	for _, notice := range work.Notices {
		w := topology.Window(notice.At.Window)
		totals, err := p.totalsOf(ctx, w)
		if err != nil {
			return err
		}
		if totals.Spans == 0 && w == 0 {
			continue
		}
		derived, err := publish.Calls(ctx, p.env, work.Turn, w, totals.Calls)
		if err != nil {
			return err
		}
		derived.Report.Counters = map[string]uint64{"spans": totals.Spans, "unpaired_spans": totals.Unpaired}
		if totals.Uncertain > 0 {
			derived.Report.Counters["uncertain_spans"] = totals.Uncertain
		}
		if err := emit(derived); err != nil {
			return err
		}
	}
	return nil
}
