package intermediary

import (
	"cmp"
	"context"
	"slices"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/resolve"
	"github.com/svcmap/svcmap/messages"
)

func groupOf(junctions []*resolve.Junction) []string {
	group := make([]string, len(junctions))
	for i, junction := range junctions {
		group[i] = string(junction.Endpoint)
	}
	return group
}

// connected returns, in order, the members of a group and all that they lead to or are reached from. It also returns
// the sum of the versions of their outlines.
func connected(
	ctx context.Context, env *actors.Env, p topology.Period, group []string,
) (junctions []*resolve.Junction, version uint64, err error) {
	var next []topology.Endpoint
	for _, endpoint := range group {
		next = append(next, topology.Endpoint(endpoint))
	}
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
			return nil, 0, err
		}
		next = nil
		for i, outline := range outlines {
			j := newJunction(env, p, level[i], outline)
			junctions = append(junctions, j)
			version += outline.Version
			next = append(next, j.Neighbours()...)
		}
	}
	slices.SortFunc(junctions, func(a, b *resolve.Junction) int { return cmp.Compare(a.Endpoint, b.Endpoint) })
	return junctions, version, nil
}

func newJunction(env *actors.Env, p topology.Period, endpoint topology.Endpoint, outline *messages.Outline) *resolve.Junction {
	inventory := env.Directory.Inventory()
	routes := map[uint16]topology.Endpoint{}
	if service := inventory.Service(endpoint.Node()); service != nil {
		for port, name := range service.RoutesDuring(p.Range().From.Start().Unix(), p.Range().To.Start().Unix()) {
			kind := topology.Service
			if backend := inventory.Service(name); backend != nil {
				kind = backend.Kind
			}
			routes[port] = topology.NewEndpoint(kind, name, "", "")
		}
	}
	j := resolve.NewJunction(endpoint, routes)
	for side, hops := range outline.Sides {
		activity := hops.Activity
		for hop := range topology.Flows(hops.Hops, topology.Side(side)) {
			j.Add(topology.Side(side), &hop.Link, resolve.Activity(activity))
			activity = activity[len(resolve.Activity{}):]
		}
	}
	return j
}
