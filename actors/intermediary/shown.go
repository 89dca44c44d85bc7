package intermediary

import (
	"context"
	"errors"
	"slices"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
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
	seen := &names.Seen{Inventory: j.env.Directory.Inventory(), Span: period.Horizon()}
	units := slices.Collect(rollup.Hours.Units(seen.Span))
	for layer := range calls.Layer(calls.Layers) {
		var errNodes, errBindings error
		seen.Nodes[layer], errNodes = catalog.NodesIn(ctx, j.env.Store, layer, units)
		seen.Bindings[layer], errBindings = catalog.BindingsIn(ctx, j.env.Store, layer, units)
		if err := errors.Join(errNodes, errBindings); err != nil {
			return err
		}
	}
	r := reading{env: j.env, names: names.New(seen), span: seen.Span}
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
		for _, caller := range r.onNetwork(key.Caller) {
			for _, callee := range r.onNetwork(key.Callee) {
				shown.Pairs[[2]string{caller, callee}] |= 1 << layer
			}
			if layer == calls.Trace { // only a service's own spans make it a caller
				shown.Instrumented[caller] |= 1 << layer
			}
		}
	})
	if err != nil {
		return err
	}
	return r.each(ctx, layer, backends, topology.In, func(key calls.Key) {
		if key.Inferred {
			return
		}
		for _, callee := range r.onNetwork(key.Callee) {
			shown.Instrumented[callee] |= 1 << layer
		}
	})
}

// onNetwork lists the names that a node has in hops.
func (r *reading) onNetwork(node topology.Endpoint) []string {
	return r.names.Stored(calls.Network, []string{node.Node()})
}

func (r *reading) each(ctx context.Context, layer calls.Layer, nodes []string, side topology.Side, visit func(calls.Key)) error {
	request := &messages.GetCalls{Layer: uint32(layer), Selection: entity.Select(r.span, side, 0), Brief: true}
	ids := make([]string, len(nodes))
	for i, node := range nodes {
		ids[i] = r.names.ID(node)
	}
	blocks, err := actors.AskAll[*messages.Calls](ctx, r.env, entity.Name, actors.Each(r.names.Stored(layer, ids), request))
	for _, block := range blocks {
		for _, call := range block.List {
			stored := calls.KeyOf(call)
			// Such a call may have gone to another backend, which sends no spans.
			doubtful := call.Requests > call.Errors && r.names.IsSuspect(stored.Callee.Name())
			if key, isCall := r.names.Rename(stored); isCall && !doubtful {
				visit(key)
			}
		}
	}
	return err
}
