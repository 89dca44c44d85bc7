package intermediary

import (
	"cmp"
	"context"
	"slices"
	"weak"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/layers/flows/resolve"
	"github.com/svcmap/svcmap/messages"
)

// group is intermediaries that call each other, as they were in one period.
type group struct {
	junctions []*resolve.Junction
	// inventory gave their routes, and version is the sum of the versions of their outlines.
	inventory weak.Pointer[inventory.Inventory]
	version   uint64
	// plan is nil until it is needed.
	plan        *resolve.Plan
	checkpoints checkpoints
}

func (g *group) endpoints() []string {
	endpoints := make([]string, len(g.junctions))
	for i, junction := range g.junctions {
		endpoints[i] = string(junction.Endpoint)
	}
	return endpoints
}

func (g *group) bytes() int {
	const legBytes = 400 // in the junction, the plan and the rhythms
	legs := g.junctions[0].Legs
	return legBytes*(len(legs[topology.Out])+len(legs[topology.In])) + g.checkpoints.bytes + 32*len(g.checkpoints.read)
}

// connected returns the group of some intermediaries: all that they lead to or are reached from. That is the last one,
// which has one member or is nil, if it still holds.
func connected(ctx context.Context, env *actors.Env, p topology.Period, members []string, last *group) (*group, error) {
	known := env.Directory.Inventory()
	g := &group{inventory: weak.Make(known)}
	var next []topology.Endpoint
	for _, endpoint := range members {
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
			return nil, err
		}
		if last != nil && len(seen) == 1 && last.holds(level[0], outlines[0], known) {
			return last, nil
		}
		next = nil
		for i, outline := range outlines {
			j := newJunction(known, p, level[i], outline)
			g.junctions = append(g.junctions, j)
			g.version += outline.Version
			next = append(next, j.Neighbours()...)
		}
	}
	slices.SortFunc(g.junctions, func(a, b *resolve.Junction) int { return cmp.Compare(a.Endpoint, b.Endpoint) })
	return g, nil
}

func (g *group) holds(endpoint topology.Endpoint, outline *messages.Outline, known *inventory.Inventory) bool {
	return g.junctions[0].Endpoint == endpoint.Bare() && g.version == outline.Version && g.inventory.Value() == known
}

func newJunction(
	known *inventory.Inventory, p topology.Period, endpoint topology.Endpoint, outline *messages.Outline,
) *resolve.Junction {
	routes := map[uint16]topology.Endpoint{}
	if service := known.Service(endpoint.Node()); service != nil {
		for port, name := range service.RoutesDuring(p.Range().From.Start().Unix(), p.Range().To.Start().Unix()) {
			kind := topology.Service
			if backend := known.Service(name); backend != nil {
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
