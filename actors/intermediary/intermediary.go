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
	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/actors/publish"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// Name is the kind's name.
const Name = "intermediary"

// spanAtOnce bounds the windows whose hops are in memory together.
const spanAtOnce = 12

// Kind returns the kind. Its identity is the intermediary's id. The hops themselves are cached by its entity.
func Kind(env *actors.Env) cluster.Kind {
	return cluster.Kind{
		Name: Name, Mailbox: 16, Idle: time.Minute,
		New: func(string) cluster.Grain { return &intermediary{env: env} },
		Beside: func(node string) (string, string) {
			return lane.Place(layout.LaneOfJunction(topology.NewEndpoint(topology.Service, node, "", ""), env.Shards))
		},
	}
}

type intermediary struct{ env *actors.Env }

// job is the work on one Resolve.
type job struct {
	*messages.Resolve
	env       *actors.Env
	period    topology.Period
	junctions []*topology.Junction
	// names and memos go by the junctions.
	names     []string
	memos     []*messages.PlanMemo
	plan      *topology.Plan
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
	if err := j.readGroup(ctx); err != nil {
		return nil, err
	}
	if refusal := j.claim(); refusal != nil {
		return refusal, nil
	}
	if err := j.run(ctx); err != nil {
		return nil, err
	}
	return &messages.Resolved{Derived: &messages.Derived{Output: j.publisher.Take(), Windows: j.changed}}, nil
}

func (j *job) readGroup(ctx context.Context) (err error) {
	group := make([]topology.Endpoint, len(j.Group))
	for i, endpoint := range j.Group {
		group[i] = topology.Endpoint(endpoint)
	}
	if j.junctions, err = connected(ctx, j.env, j.period, group); err != nil {
		return err
	}
	for _, junction := range j.junctions {
		memo, err := readMemo(ctx, j.env.Store, junction.Endpoint.Node(), j.period)
		if err != nil {
			return err
		}
		j.names = append(j.names, junction.Endpoint.Node())
		j.memos = append(j.memos, memo)
	}
	return nil
}

// claim returns nil if the sender's lane may resolve the group now. A group belongs to the lowest lane that any of its
// members has or has had in the period, so that two lanes never write the edges of one intermediary at once.
func (j *job) claim() *messages.Resolved {
	var others []uint32
	for i, junction := range j.junctions {
		last := cmp.Or(j.memos[i].Lane, uint32(layout.LaneOfJunction(junction.Endpoint, j.env.Shards)))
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
	j.plan = topology.NewPlan(j.period, j.junctions)
	if j.HasCalls {
		if err := j.consult(ctx, j.period); err != nil {
			return err
		}
	}
	memos, replanned, err := j.replan(ctx)
	if err != nil {
		return err
	}
	if err := j.publisher.Add(ctx, &messages.Output{First: memos.First}); err != nil {
		return err
	}
	var windows []topology.Window
	if replanned {
		windows = topology.ActiveWindows(j.period, j.junctions)
	}
	// A window whose hops were all renamed is not active, but its edges must be retracted.
	for _, w := range j.Windows {
		windows = append(windows, topology.Window(w))
	}
	slices.Sort(windows)
	windows = slices.Compact(windows)
	for near := range topology.Runs(windows, func(first, w topology.Window) bool { return w < first+spanAtOnce }) {
		if err := j.resolve(ctx, near); err != nil {
			return err
		}
	}
	return j.publisher.Add(ctx, &messages.Output{Last: memos.Last})
}

func (j *job) resolve(ctx context.Context, windows []topology.Window) error {
	hops, err := j.fetch(ctx, topology.Span{From: windows[0].Near().From, To: windows[len(windows)-1].Near().To}, j.plan.Witnesses())
	if err != nil {
		return err
	}
	sent := map[string][][]byte{}
	for _, name := range j.names {
		if sent[name], err = j.lastSent(ctx, name, windows); err != nil {
			return err
		}
	}
	for n, w := range windows {
		for name, flows := range j.plan.Resolve(w, hops) {
			if err := j.publish(ctx, name, w, flows, sent[name][n]); err != nil {
				return err
			}
		}
	}
	return nil
}

// lastSent gives a window that is compacted all whom the intermediary told in its period.
func (j *job) lastSent(ctx context.Context, name string, windows []topology.Window) ([][]byte, error) {
	told := layout.Told(name, windows[0].Period())
	keys := [][]byte{told.Key}
	for _, w := range windows {
		keys = append(keys, layout.Sent(name, w).Key)
	}
	values, err := j.env.Store.Get(ctx, told.Namespace, layout.ID(told.Partition), keys...)
	if err != nil {
		return nil, err
	}
	for i, value := range values {
		if value == nil {
			values[i] = values[0]
		}
	}
	return values[1:], nil
}

func (j *job) publish(ctx context.Context, name string, w topology.Window, flows []topology.Flow, sent []byte) error {
	origin, err := publish.ReadStored(publish.Origin{Window: w, Name: "i" + name}, j.Turn, layout.Sent(name, w), sent)
	if err != nil {
		return err
	}
	j.env.Metrics.Rows.WithLabelValues(Name).Add(float64(len(flows)))
	output, err := origin.Replace(publish.FlowSheets(flows, func(topology.Endpoint) bool { return true }), 0)
	if err != nil {
		return err
	}
	if len(output.Sheets) > 0 {
		j.changed = append(j.changed, uint32(w))
	}
	return j.publisher.Add(ctx, output)
}

func (j *job) fetch(ctx context.Context, span topology.Span, witnesses []string) (*topology.Hops, error) {
	var calls []cluster.Call
	ask := func(nodes []string, side topology.Side, view topology.View) {
		calls = append(calls, actors.Each(nodes, &messages.GetSeries{Selection: entity.Select(span, side, view)})...)
	}
	ask(j.names, topology.Out, 1<<topology.Hop)
	ask(j.names, topology.In, 1<<topology.Hop)
	ask(witnesses, topology.Out, topology.Physical|1<<topology.Passing)
	replies, err := actors.AskAll[*messages.Series](ctx, j.env, entity.Name, calls)
	hops := topology.NewHops()
	for i, series := range replies {
		side := topology.Side(calls[i].Message.(*messages.GetSeries).Selection.Side)
		for n, w := range series.Windows {
			hops.Set(calls[i].Identity, side, topology.Window(w), topology.AppendFlows(nil, series.Links[n], side))
		}
	}
	return hops, err
}
