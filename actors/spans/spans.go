// Package spans is the tracing layer's actors, and its way in. docs/traces.md describes it.
package spans

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/shard"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/layers/traces/decode"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// Layer returns the layer.
func Layer(env *actors.Env) source.Layer {
	return source.Layer{
		Kind: cluster.Kind{
			Name: shard.KindName(calls.Trace), Mailbox: 8, Idle: 10 * time.Minute,
			New: func(identity string) cluster.Grain { return &actor{env: env, identity: identity} },
		},
		Formats:   []string{decode.OTLPProtobuf, decode.OTLPJSON, decode.Zipkin, decode.Jaeger},
		Recognise: decode.Recognise,
		Begin:     func(rules summing.Rules) source.Intake { return newIntake(env).follow(rules) },
	}
}

// actor publishes one shard of one window. That of window 0 also pairs the shard's spans, of all windows.
type actor struct {
	env      *actors.Env
	identity string
	// pairer is nil until it is loaded, and again after a failure, when it may be ahead of the store.
	pairer *pairer
}

func (a *actor) Handle(ctx context.Context, message proto.Message) (proto.Message, error) {
	at, err := shard.Parse(calls.Trace, a.identity)
	if err != nil {
		return nil, err
	}
	switch m := message.(type) {
	case *messages.Merge:
		return a.merge(ctx, at, m)
	case *messages.Derive:
		return a.derive(ctx, at, m)
	case *messages.ExpireSpans:
		a.pairer = nil // its index leads to the blocks that go
		return &messages.Chored{}, expire(ctx, a.env, at.Shard, m)
	}
	return nil, actors.Unexpected(message)
}

func (a *actor) merge(ctx context.Context, at *messages.WindowShard, m *messages.Merge) (_ *messages.Merged, err error) {
	p := a.pairer
	a.pairer = nil
	if p == nil {
		if p, err = loadPairer(ctx, a.env, at); err != nil {
			return nil, err
		}
	}
	if err := p.merge(ctx, m); err != nil {
		return nil, err
	}
	a.pairer = p
	merged := &messages.Merged{}
	for _, window := range p.state.Windows {
		merged.Stale = append(merged.Stale, &messages.WindowShard{Layer: at.Layer, Window: window, Shard: at.Shard})
	}
	return merged, nil
}

func (a *actor) derive(ctx context.Context, at *messages.WindowShard, m *messages.Derive) (*messages.Derived, error) {
	totals, err := readTotals(ctx, a.env, at.Shard, topology.Window(at.Window))
	if err != nil || totals.Spans == 0 && at.Window == 0 {
		return &messages.Derived{}, err
	}
	derived, err := shard.Publish(ctx, a.env, m.Round, at, totals.Calls)
	if err != nil {
		return nil, err
	}
	derived.Counters = map[string]uint64{"spans": totals.Spans, "unpaired_spans": totals.Unpaired}
	if totals.Uncertain > 0 {
		derived.Counters["uncertain_spans"] = totals.Uncertain
	}
	return derived, nil
}

func readTotals(ctx context.Context, env *actors.Env, shard uint32, w topology.Window) (*traces.Totals, error) {
	stored := &messages.SpanTotals{}
	if err := layout.SpanTotals(shard, w).Read(ctx, env.Store, stored); err != nil {
		return nil, err
	}
	totals := &traces.Totals{
		Calls: calls.Table{}, Spans: stored.Spans, Unpaired: stored.Unpaired, Uncertain: stored.Uncertain,
	}
	return totals, totals.Calls.AddBlock(stored.Calls, false)
}
