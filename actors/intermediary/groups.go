package intermediary

import (
	"context"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// WindowsPerRound is the most windows that the settler picks for one round.
const WindowsPerRound = 16

// Changes lists the windows in which the hops of each intermediary changed.
type Changes map[topology.Endpoint][]topology.Window

// ResolveAll brings up to date the edges that the changes bear on, and returns the windows whose edges changed.
// Intermediaries that call each other form a group, which the first by name resolves, so loops need no protocol.
func ResolveAll(ctx context.Context, env *actors.Env, round uint64, hasCalls bool, changes Changes) ([]uint32, error) {
	seeds := map[topology.Period][]topology.Endpoint{}
	for endpoint, windows := range changes {
		for _, w := range windows {
			for _, p := range w.Period().Around() {
				if n := len(seeds[p]); n == 0 || seeds[p][n-1] != endpoint {
					seeds[p] = append(seeds[p], endpoint)
				}
			}
		}
	}
	backlog, err := readBacklog(ctx, env, changes)
	if err != nil {
		return nil, err
	}
	backlog.addDue(seeds)
	var calls []cluster.Call
	for _, p := range slices.Sorted(maps.Keys(seeds)) {
		junctions, err := connected(ctx, env, p, seeds[p])
		if err != nil {
			return nil, err
		}
		for _, group := range topology.Groups(p, junctions, changes) {
			m := request(round, p, group, changes)
			m.HasCalls = hasCalls
			m.Busy = backlog.busy[p]
			calls = append(calls, cluster.Call{Identity: group[0].Node(), Message: m})
		}
	}
	replies, err := actors.AskAll[*messages.Resolved](ctx, env, Name, calls)
	if err != nil {
		return nil, err
	}
	var windows []uint32
	for _, reply := range replies {
		windows = append(windows, reply.Windows...)
	}
	return windows, backlog.note(ctx, env, round, replies)
}

func request(round uint64, p topology.Period, group []topology.Endpoint, changes Changes) *messages.Resolve {
	m := &messages.Resolve{Round: round, Period: uint32(p), FirstChanged: uint32(topology.LastWindow)}
	for _, endpoint := range group {
		m.Group = append(m.Group, string(endpoint))
		for _, changed := range changes[endpoint] {
			if p.Horizon().Contains(changed) {
				m.FirstChanged = min(m.FirstChanged, uint32(changed))
			}
			for w := range changed.Near().Windows() {
				if w.Period() == p {
					m.Windows = append(m.Windows, uint32(w))
				}
			}
		}
	}
	slices.Sort(m.Windows)
	m.Windows = slices.Compact(m.Windows)
	return m
}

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
