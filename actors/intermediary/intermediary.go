// Package intermediary is the actor for one balancer, gateway or proxy: it joins the hops in with the hops out.
package intermediary

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/actors/publish"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/resolve"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// Name is the kind's name.
const Name = "intermediary"

// spanAtOnce bounds the windows whose hops are in memory together.
const spanAtOnce = 12

// Kind returns the kind. Its identity is the intermediary's id. It lives beside its entity, which caches the hops.
func Kind(env *actors.Env) cluster.Kind {
	return cluster.Kind{
		Name: Name, Mailbox: 16, Idle: time.Minute, Beside: entity.Place,
		New: func(string) cluster.Grain {
			return &intermediary{env: env, alone: map[topology.Period]*group{}}
		},
	}
}

type intermediary struct {
	env *actors.Env
	// alone caches the periods in which it is a group by itself.
	alone map[topology.Period]*group
}

func (i *intermediary) Weight() (bytes int) {
	for _, cached := range i.alone {
		bytes += cached.bytes()
	}
	return bytes
}

func (i *intermediary) Shrink() { clear(i.alone) }

func (i *intermediary) keep(p topology.Period, g *group) {
	if len(g.junctions) == 1 {
		i.alone[p] = g
	}
}

// job is the work on one Resolve.
type job struct {
	*messages.Resolve
	*group
	env    *actors.Env
	period topology.Period
	// names and plans go by the junctions.
	names     []string
	plans     []*messages.PlanCheckpoint
	publisher *publish.Publisher
	changed   []uint32
}

func (i *intermediary) Handle(ctx context.Context, message proto.Message) (proto.Message, error) {
	m, ok := message.(*messages.Resolve)
	if !ok || m.Turn == nil {
		return nil, actors.Unexpected(message)
	}
	j := &job{Resolve: m, env: i.env, period: topology.Period(m.Period)}
	j.publisher = &publish.Publisher{Env: i.env, Turn: m.Turn}
	g, err := connected(ctx, i.env, j.period, m.Group, i.alone[j.period])
	if err != nil {
		return nil, err
	}
	delete(i.alone, j.period)
	j.group = g
	if endpoints := g.endpoints(); !slices.Equal(endpoints, m.Group) {
		return &messages.Resolved{Group: endpoints}, nil
	}
	if len(m.Windows) == 0 && len(resolve.ActiveWindows(j.period, g.junctions)) == 0 {
		i.keep(j.period, g)
		return &messages.Resolved{}, nil
	}
	if now := (basis{m.Turn.Lane, m.Turn.Epoch}); g.checkpoints.basis != now {
		g.checkpoints = newCheckpoints(now)
	}
	if err := j.readPlans(ctx); err != nil {
		return nil, err
	}
	if refusal := j.claim(); refusal != nil {
		return refusal, nil
	}
	if err := j.run(ctx); err != nil {
		return nil, err
	}
	i.keep(j.period, g)
	return &messages.Resolved{Derived: &messages.Derived{Output: j.publisher.Take(), Windows: j.changed}}, nil
}

func (j *job) readPlans(ctx context.Context) error {
	for _, junction := range j.junctions {
		name := junction.Endpoint.Node()
		values, err := j.checkpoints.get(ctx, j.env.Store, layout.Plan(name, j.period))
		if err != nil {
			return err
		}
		plan := &messages.PlanCheckpoint{}
		if err := proto.Unmarshal(values[0], plan); err != nil {
			return err
		}
		j.names = append(j.names, name)
		j.plans = append(j.plans, plan)
	}
	return nil
}

func (j *job) write(ctx context.Context, output *messages.Output) error {
	j.checkpoints.note(output)
	return j.publisher.Add(ctx, output)
}

// claim returns nil if the sender's lane may resolve the group now. A group belongs to the lowest lane that any of its
// members has or has had in the period, so that two lanes never write the edges of one intermediary at once.
func (j *job) claim() *messages.Resolved {
	var others []uint32
	for i, junction := range j.junctions {
		last := cmp.Or(j.plans[i].Lane, uint32(layout.LaneOfJunction(junction.Endpoint, j.env.Shards)))
		if last != j.Turn.Lane && !slices.Contains(j.Awaited, last) {
			others = append(others, last)
		}
	}
	slices.Sort(others)
	switch {
	case len(others) == 0:
		return nil
	case others[0] < j.Turn.Lane:
		return &messages.Resolved{Owner: others[0]}
	}
	return &messages.Resolved{Rivals: slices.Compact(others)}
}

func (j *job) run(ctx context.Context) error {
	if j.plan == nil {
		j.plan = resolve.NewPlan(j.period, j.junctions)
	}
	j.plan.Reset()
	if j.HasCalls {
		if err := j.consult(ctx, j.period); err != nil {
			return err
		}
	}
	plans, replanned, err := j.replan(ctx)
	if err != nil {
		return err
	}
	if err := j.write(ctx, &messages.Output{First: plans.First}); err != nil {
		return err
	}
	windows := j.outdated(replanned)
	for near := range topology.Runs(windows, func(first, w topology.Window) bool { return w < first+spanAtOnce }) {
		if err := j.resolve(ctx, near); err != nil {
			return err
		}
	}
	return j.write(ctx, &messages.Output{Last: plans.Last})
}
