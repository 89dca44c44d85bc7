package intermediary

import (
	"context"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// connected returns the outlines of these intermediaries, and of all that they lead to or are reached from.
func connected(ctx context.Context, env *actors.Env, p topology.Period, next []topology.Endpoint) ([]*topology.Junction, error) {
	var junctions []*topology.Junction
	seen := map[string]bool{}
	for len(next) > 0 {
		var level []topology.Endpoint
		var nodes []string
		for _, endpoint := range next {
			if !seen[endpoint.Node()] {
				seen[endpoint.Node()] = true
				level = append(level, endpoint)
				nodes = append(nodes, endpoint.Node())
			}
		}
		outlines, err := actors.AskAll[*messages.Outline](ctx, env, entity.Name, actors.Each(nodes, &messages.GetOutline{Period: uint32(p)}))
		if err != nil {
			return nil, err
		}
		next = nil
		for i, outline := range outlines {
			j := newJunction(env, p, level[i], outline)
			junctions = append(junctions, j)
			next = append(next, j.Neighbours()...)
		}
	}
	return junctions, nil
}

func newJunction(env *actors.Env, p topology.Period, endpoint topology.Endpoint, outline *messages.Outline) *topology.Junction {
	inventory := env.Directory.Inventory()
	routes := map[uint16]topology.Endpoint{}
	if service := inventory.Service(endpoint.Node()); service != nil {
		for port, name := range service.RoutesDuring(p.Span().From.Start().Unix(), p.Span().To.Start().Unix()) {
			kind := topology.Service
			if backend := inventory.Service(name); backend != nil {
				kind = backend.Kind
			}
			routes[port] = topology.NewEndpoint(kind, name, "", "")
		}
	}
	j := topology.NewJunction(endpoint, routes)
	for side, hops := range outline.Sides {
		activity := hops.Activity
		for hop := range topology.Flows(hops.Hops, topology.Side(side)) {
			j.Add(topology.Side(side), &hop.Link, topology.Activity(activity))
			activity = activity[len(topology.Activity{}):]
		}
	}
	return j
}
