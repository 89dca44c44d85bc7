package intermediary

import (
	"context"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/names"
	"github.com/svcmap/svcmap/internal/layers/flows/resolve"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/messages"
)

// consult tells the plan what the call layers show of its undecided pairs, within the period's horizon.
func (j *job) consult(ctx context.Context, period topology.Period) error {
	callers, backends := j.plan.Undecided()
	if len(callers) == 0 {
		return nil
	}
	var seen [calls.Layers]map[string]topology.Kind
	for layer := range seen {
		var err error
		if seen[layer], err = catalog.NodesOf(ctx, j.env.Store, calls.Layer(layer), period.Horizon()); err != nil {
			return err
		}
	}
	r := reading{env: j.env, names: names.New(j.env.Directory.Inventory(), seen), span: period.Horizon()}
	shown := resolve.Shown{Pairs: map[[2]string]uint8{}, Instrumented: map[string]uint8{}}
	for _, layer := range calls.CallLayers() {
		if err := r.add(ctx, shown, layer, callers, backends); err != nil {
			return err
		}
	}
	j.plan.Consult(shown)
	return nil
}

type reading struct {
	env   *actors.Env
	names *names.Names
	span  topology.Range
}

func (r *reading) add(ctx context.Context, shown resolve.Shown, layer calls.Layer, callers, backends []string) error {
	err := r.each(ctx, layer, append(callers[:len(callers):len(callers)], backends...), topology.Out, func(key calls.Key) {
		shown.Pairs[[2]string{key.Caller.Node(), key.Callee.Node()}] |= 1 << layer
		if layer == calls.Trace { // only a service's own spans make it a caller
			shown.Instrumented[key.Caller.Node()] |= 1 << layer
		}
	})
	if err != nil {
		return err
	}
	return r.each(ctx, layer, backends, topology.In, func(key calls.Key) {
		if !key.Inferred {
			shown.Instrumented[key.Callee.Node()] |= 1 << layer
		}
	})
}

func (r *reading) each(ctx context.Context, layer calls.Layer, nodes []string, side topology.Side, visit func(calls.Key)) error {
	request := &messages.GetCalls{Layer: uint32(layer), Selection: entity.Select(r.span, side, 0), Brief: true}
	blocks, err := actors.AskAll[*messages.Calls](ctx, r.env, entity.Name, actors.Each(r.names.Stored(layer, nodes), request))
	for _, block := range blocks {
		for _, call := range block.List {
			visit(r.names.Rename(calls.KeyOf(call)))
		}
	}
	return err
}
