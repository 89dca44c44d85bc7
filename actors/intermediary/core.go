package intermediary

import (
	"context"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// Stage returns that of the intermediaries. A round takes a day of a backfill, since each one fits its periods anew.
func Stage(env *actors.Env) lane.Stage {
	return lane.Stage{
		Stage: layout.Intermediaries, WindowsPerRound: 4 * topology.WindowsPerPeriod, ColdReach: coldReach,
		New: func(own layout.Lane) lane.Core { return &core{env: env, lane: own} },
	}
}

func coldReach(p topology.Period) (reach topology.Span) {
	for _, near := range p.Around() {
		reach = reach.Union(near.Horizon())
	}
	return reach
}

// core finds the groups that a lane's notices bear on. Intermediaries that call each other form a group, which the
// first by name resolves, so loops need no protocol.
type core struct {
	env  *actors.Env
	lane layout.Lane
}

// changes lists the windows in which the hops of each intermediary changed.
type changes map[topology.Endpoint][]topology.Window

func (c *core) Derive(ctx context.Context, work *lane.Work, emit func(*messages.Derived) error) error {
	changed, err := c.changesIn(ctx, work.Notices)
	if err != nil || len(changed) == 0 {
		return err
	}
	requests, err := c.requests(ctx, work, changed)
	if err != nil {
		return err
	}
	for len(requests) > 0 {
		replies, err := c.ask(ctx, requests)
		if err != nil {
			return err
		}
		var again []*messages.Resolve
		for i, reply := range replies {
			switch {
			case reply.Derived != nil:
				err = emit(reply.Derived)
			case reply.Owner != 0:
				err = emit(changed.forward(requests[i], layout.Lane(reply.Owner)))
			default:
				var next *messages.Resolve
				next, err = c.awaitRivals(ctx, requests[i], reply.Rivals)
				again = append(again, next)
			}
			if err != nil {
				return err
			}
		}
		requests = again
	}
	return nil
}

func (c *core) changesIn(ctx context.Context, notices []*messages.Notice) (changes, error) {
	changed := changes{}
	var own []string
	if slices.ContainsFunc(notices, (*messages.Notice).GetWhole) {
		kinds, err := catalog.Nodes(ctx, c.env.Store, topology.Window(notices[0].At.Window).Period().Horizon())
		if err != nil {
			return nil, err
		}
		for id, kind := range kinds {
			junction := topology.NewEndpoint(kind, id, "", "")
			if kind.Intermediary() && layout.LaneOfJunction(junction, c.env.Shards) == c.lane {
				own = append(own, string(junction))
			}
		}
	}
	for _, notice := range notices {
		junctions := notice.Junctions
		if notice.Whole {
			junctions = slices.Concat(junctions, own)
		}
		for _, junction := range junctions {
			endpoint := topology.Endpoint(junction).Bare()
			changed[endpoint] = append(changed[endpoint], topology.Window(notice.At.Window))
		}
	}
	return changed, nil
}

func (c *core) requests(ctx context.Context, work *lane.Work, changed changes) ([]*messages.Resolve, error) {
	hasCalls := false
	for _, layer := range calls.CallLayers() {
		shelf, err := catalog.Shelf(ctx, c.env.Store, layer)
		if err != nil {
			return nil, err
		}
		hasCalls = hasCalls || len(shelf.Entries) > 0
	}
	var requests []*messages.Resolve
	for _, p := range topology.Window(work.Notices[0].At.Window).Period().Around() {
		junctions, err := connected(ctx, c.env, p, slices.Sorted(maps.Keys(changed)))
		if err != nil {
			return nil, err
		}
		for _, group := range topology.Groups(p, junctions, changed) {
			m := changed.request(p, group)
			m.Turn = work.Turn
			m.HasCalls = hasCalls
			requests = append(requests, m)
		}
	}
	return requests, nil
}

func (c *core) ask(ctx context.Context, requests []*messages.Resolve) ([]*messages.Resolved, error) {
	asked := make([]cluster.Call, len(requests))
	for i, m := range requests {
		asked[i] = cluster.Call{Identity: topology.Endpoint(m.Group[0]).Node(), Message: m}
	}
	return actors.AskAll[*messages.Resolved](ctx, c.env, Name, asked)
}

// awaitRivals returns the request that is to be sent next. Lanes wait only for higher ones, so none waits for itself.
func (c *core) awaitRivals(ctx context.Context, m *messages.Resolve, rivals []uint32) (*messages.Resolve, error) {
	lanes := make([]layout.Lane, len(rivals))
	for i, rival := range rivals {
		lanes[i] = layout.Lane(rival)
	}
	next := proto.CloneOf(m)
	next.Awaited = append(next.Awaited, rivals...)
	return next, lane.Await(ctx, c.env, lanes)
}

func (c changes) request(p topology.Period, group []topology.Endpoint) *messages.Resolve {
	m := &messages.Resolve{Period: uint32(p), FirstChanged: uint32(topology.LastWindow)}
	for _, endpoint := range group {
		m.Group = append(m.Group, string(endpoint))
		for _, changed := range c[endpoint] {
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

// forward passes the changes of a request's group on to its owner.
func (c changes) forward(m *messages.Resolve, owner layout.Lane) *messages.Derived {
	derived := &messages.Derived{}
	for _, junction := range m.Group {
		for _, w := range c[topology.Endpoint(junction)] {
			derived.Forwarded = append(derived.Forwarded, &messages.Notice{At: owner.At(w), Junctions: []string{junction}})
		}
	}
	return derived
}
