// Package intermediary is the actor for one balancer, gateway or proxy: it joins the hops in with the hops out.
package intermediary

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/actors/persistence"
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
	return cluster.Kind{Name: Name, Mailbox: 16, Idle: time.Minute, New: func(string) cluster.Grain { return &intermediary{env: env} }}
}

type intermediary struct{ env *actors.Env }

// job is the work on one Resolve.
type job struct {
	env       *actors.Env
	plan      *topology.Plan
	names     []string
	publisher entity.Publisher
	memos     []*messages.Write
	changed   []uint32
	owed      *messages.OwedFit
}

func (i *intermediary) Handle(ctx context.Context, message proto.Message) (proto.Message, error) {
	m, ok := message.(*messages.Resolve)
	if !ok {
		return nil, actors.Unexpected(message)
	}
	period := topology.Period(m.Period)
	var group []topology.Endpoint
	for _, endpoint := range m.Group {
		group = append(group, topology.Endpoint(endpoint))
	}
	junctions, err := connected(ctx, i.env, period, group)
	if err != nil {
		return nil, err
	}
	j := &job{env: i.env, plan: topology.NewPlan(period, junctions), publisher: entity.Publisher{Env: i.env, Round: m.Round}}
	for _, junction := range junctions {
		j.names = append(j.names, junction.Endpoint.Node())
	}
	if m.HasCalls {
		if err := j.consult(ctx, period); err != nil {
			return nil, err
		}
	}
	windows := topology.ActiveWindows(period, junctions)
	replanned, err := j.replan(ctx, m)
	if err != nil {
		return nil, err
	}
	if !replanned {
		windows = nil
	}
	// A window whose hops were all renamed is not active, but its edges must be retracted.
	for _, w := range m.Windows {
		windows = append(windows, topology.Window(w))
	}
	slices.Sort(windows)
	windows = slices.Compact(windows)
	for near := range topology.Runs(windows, func(first, w topology.Window) bool { return w < first+spanAtOnce }) {
		if err := j.resolve(ctx, near); err != nil {
			return nil, err
		}
	}
	return &messages.Resolved{Windows: j.changed, Owed: j.owed}, persistence.Stage(ctx, i.env, m.Round, j.memos...)
}

func (j *job) remember(write *messages.Write) {
	write.Memo = true
	j.memos = append(j.memos, write)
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
			if err := j.publish(name, w, flows, sent[name][n]); err != nil {
				return err
			}
		}
	}
	return j.publisher.Send(ctx)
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

func (j *job) publish(name string, w topology.Window, flows []topology.Flow, lastSent []byte) error {
	before := &messages.Sent{}
	if err := proto.Unmarshal(lastSent, before); err != nil {
		return err
	}
	j.env.Metrics.Rows.WithLabelValues(Name).Add(float64(len(flows)))
	after, changed, err := j.publisher.Replace(w, "i"+name, flows, before.Sheets)
	if err != nil || len(changed) == 0 {
		return err
	}
	write, err := layout.Sent(name, w).Encode(&messages.Sent{Sheets: after})
	j.remember(write)
	j.changed = append(j.changed, uint32(w))
	return err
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
