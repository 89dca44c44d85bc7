package intermediary

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// derivation is the work on one Derive.
type derivation struct {
	*core
	turn     *messages.Turn
	emit     func(*messages.Derived) error
	changed  changes
	hasCalls bool
	// next holds the requests that are yet to be sent.
	next []*messages.Resolve
	// taken holds the group in which an intermediary has been resolved, or is about to be.
	taken map[member][]string
}

type member struct {
	period uint32
	node   string
}

func (d *derivation) request(p topology.Period, group []string) *messages.Resolve {
	m := &messages.Resolve{
		Turn: d.turn, Period: uint32(p), Group: group, HasCalls: d.hasCalls, FirstChanged: uint32(topology.LastWindow),
	}
	for _, endpoint := range group {
		for _, changed := range d.changed[topology.Endpoint(endpoint)] {
			if p.Horizon().Contains(changed) {
				m.FirstChanged = min(m.FirstChanged, uint32(changed))
			}
			if !changed.Near().Within(p.Range()).Empty() {
				m.Windows = append(m.Windows, uint32(changed))
			}
		}
	}
	slices.Sort(m.Windows)
	m.Windows = slices.Compact(m.Windows)
	return m
}

func (d *derivation) askNext(ctx context.Context) error {
	requests := d.next
	d.next = nil
	calls := make([]cluster.Call, len(requests))
	for i, m := range requests {
		calls[i] = cluster.Call{Identity: topology.Endpoint(m.Group[0]).Node(), Message: m}
	}
	replies, err := actors.AskAll[*messages.Resolved](ctx, d.env, Name, calls)
	if err != nil {
		return err
	}
	var regrouped []*messages.Resolve
	for i, reply := range replies {
		m := requests[i]
		d.take(m, reply.Group == nil)
		switch {
		case reply.Group != nil:
			regrouped = append(regrouped, d.request(topology.Period(m.Period), reply.Group))
		case reply.Derived != nil:
			err = d.emit(reply.Derived)
		case reply.Owner != 0:
			err = d.forward(m, layout.Lane(reply.Owner))
		case reply.Rivals != nil:
			err = d.awaitRivals(ctx, m, reply.Rivals)
		}
		if err != nil {
			return err
		}
	}
	for _, m := range regrouped {
		if err := d.addGroup(m); err != nil {
			return err
		}
	}
	return nil
}

func nodesOf(m *messages.Resolve) []string {
	nodes := make([]string, len(m.Group))
	for i, endpoint := range m.Group {
		nodes[i] = topology.Endpoint(endpoint).Node()
	}
	slices.Sort(nodes)
	return nodes
}

func (d *derivation) take(m *messages.Resolve, taken bool) {
	nodes := nodesOf(m)
	for _, node := range nodes {
		if taken {
			d.taken[member{m.Period, node}] = nodes
		} else {
			delete(d.taken, member{m.Period, node})
		}
	}
}

// addGroup leaves a group for the next round if it has changed under this one, whose writes are not yet durable.
func (d *derivation) addGroup(m *messages.Resolve) error {
	nodes := nodesOf(m)
	for _, node := range nodes {
		switch group := d.taken[member{m.Period, node}]; {
		case slices.Equal(group, nodes):
			return nil
		case group != nil:
			return d.forward(m, d.lane)
		}
	}
	d.take(m, true)
	d.next = append(d.next, m)
	return nil
}

// awaitRivals has the request sent again. Lanes wait only for higher ones, so none waits for itself.
func (d *derivation) awaitRivals(ctx context.Context, m *messages.Resolve, rivals []uint32) error {
	lanes := make([]layout.Lane, len(rivals))
	for i, rival := range rivals {
		lanes[i] = layout.Lane(rival)
	}
	again := proto.CloneOf(m)
	again.Awaited = append(again.Awaited, rivals...)
	d.next = append(d.next, again)
	return lane.Await(ctx, d.env, lanes)
}

// forward gives a lane notices of the changes in a request's group.
func (d *derivation) forward(m *messages.Resolve, to layout.Lane) error {
	derived := &messages.Derived{}
	for _, junction := range m.Group {
		for _, w := range d.changed[topology.Endpoint(junction)] {
			derived.Forwarded = append(derived.Forwarded, &messages.Notice{At: to.At(w), Junctions: []string{junction}})
		}
	}
	return d.emit(derived)
}
