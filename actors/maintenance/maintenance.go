// Package maintenance is the actor that keeps one layer's history: it finds what is due on the manifest, and hands the
// steps to compactors and lanes. Records go on being merged meanwhile, and call off the work on their periods.
package maintenance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Name is the kind's name.
const Name = "maintenance"

// A task that failed rests, so that one which cannot be done, as with a bucket that is down, does not keep back the
// others.
const shortestRest, longestRest = 5 * time.Second, 5 * time.Minute

var errOvertaken = errors.New("another member has taken over the maintenance")

// Kind returns the kind. Its identity is a layer's name.
func Kind(env *actors.Env) cluster.Kind {
	return cluster.Kind{Name: Name, Mailbox: 16, New: func(identity string) cluster.Grain {
		m := &maintainer{env: env, resting: map[string]pause.Rest{}}
		m.coarsened = env.Now() // the last activation may just have done so
		for layer := range calls.Layer(calls.Layers) {
			if layer.String() == identity {
				m.layer = layer
			}
		}
		return m
	}}
}

// Tidy does one step of a layer's maintenance, and reports whether there may be more.
func Tidy(ctx context.Context, env *actors.Env, layer calls.Layer) (more bool, err error) {
	reply, err := cluster.Reply[*messages.Tidied](env.Member.Ask(ctx, Name, layer.String(), &messages.Tidy{}))
	return reply.GetMore(), err
}

type maintainer struct {
	env   *actors.Env
	layer calls.Layer
	// ledger is nil until there is work, and again after a failure. Its version names the task.
	ledger *inbox.Ledger
	// task is the one under way, or nil.
	task    *task
	resting map[string]pause.Rest
	// coarsened is when queries were last told of a level that expired.
	coarsened time.Time
}

// task is work that takes several steps.
type task struct {
	name string
	// first, if set, is called before the steps, and last after them.
	first, last func(context.Context) error
	// kind is that of the actors that the steps go to.
	kind  string
	steps []cluster.Call
	// periods are those that it is for. One that changes meanwhile is taken off, and finish is given the others.
	periods []topology.Period
	finish  func(*rollup.Entry)
	// done, if set, is called once all of it is durable.
	done func()
}

func (m *maintainer) Handle(ctx context.Context, message proto.Message) (proto.Message, error) {
	if _, ok := message.(*messages.Tidy); !ok {
		return nil, actors.Unexpected(message)
	}
	if m.task == nil {
		if err := m.begin(ctx); err != nil || m.task == nil {
			return &messages.Tidied{}, err
		}
	}
	t := m.task
	defer m.env.Metrics.Phase(t.name)()
	if err := m.step(ctx, t); err != nil {
		m.task = nil
		m.ledger = nil
		rest := m.resting[t.name]
		rest.Failed(m.env.Now(), shortestRest, longestRest)
		m.resting[t.name] = rest
		return nil, fmt.Errorf("%s of the %s layer: %w", t.name, m.layer, err)
	}
	return &messages.Tidied{More: true}, nil
}

// begin notes the most pressing task on the manifest, if there is one.
func (m *maintainer) begin(ctx context.Context) error {
	// Mostly nothing is due, and one read shows that.
	manifest, err := catalog.Manifest(ctx, m.env.Store, m.layer)
	if err != nil || m.plan(manifest, nil) == nil {
		return err
	}
	waiting, err := m.waitingPeriods(ctx)
	if err != nil {
		return err
	}
	if manifest, err = catalog.Manifest(ctx, m.env.Store, m.layer); err != nil || m.plan(manifest, waiting) == nil {
		return err
	}
	if err := m.nextVersion(ctx); err != nil {
		return err
	}
	var t *task
	_, err = catalog.Update(ctx, m.env.Store, m.layer, func(manifest *rollup.Manifest) bool {
		t = nil
		if manifest.Task < m.ledger.Version {
			t = m.plan(manifest, waiting)
		}
		if t == nil {
			return false
		}
		manifest.Task = m.ledger.Version
		manifest.Unchanged = slices.Clone(t.periods)
		return true
	})
	if err == nil {
		m.task = t
	}
	return err
}

func (m *maintainer) nextVersion(ctx context.Context) (err error) {
	if m.ledger == nil {
		m.ledger, err = inbox.TakeOver(ctx, m.env.Store, layout.LaneOf(layout.Maintenance, int(m.layer)))
	} else {
		err = m.ledger.Save(ctx, sinks.Batch{})
	}
	if err != nil {
		m.ledger = nil
	}
	return err
}

// lanes lists those that write the layer's sheets.
func (m *maintainer) lanes() []layout.Lane {
	lanes := m.env.Lanes(layout.Stage(m.layer))
	if m.layer == layout.Intermediaries.Layer() {
		lanes = append(lanes, m.env.Lanes(layout.Intermediaries)...)
	}
	return lanes
}

// waitingPeriods returns those whose sheets are out of date. An intermediary's hops bear on the periods around them.
func (m *maintainer) waitingPeriods(ctx context.Context) (periods rollup.Runs, err error) {
	survey, err := inbox.Take(ctx, m.env.Store)
	if err != nil {
		return nil, err
	}
	for _, lane := range m.lanes() {
		windows, err := survey.OutOfDate(ctx, m.env.Store, lane)
		if err != nil {
			return nil, err
		}
		for _, run := range windows {
			if lane.Stage() == layout.Intermediaries {
				run = run.From.Period().Horizon().Union((run.To - 1).Period().Horizon())
			}
			periods = periods.With(rollup.Periods(run))
		}
	}
	return periods, nil
}

func (m *maintainer) step(ctx context.Context, t *task) error {
	if first := t.first; first != nil {
		t.first = nil
		if err := first(ctx); err != nil {
			return err
		}
	}
	if err := m.do(ctx, t, t.take(len(m.env.Member.View().Members))); err != nil || len(t.steps) > 0 {
		return err
	}
	m.task = nil
	return m.end(ctx, t)
}

// take returns a step for each member, all for different actors. An expiry is done whole, since lanes wait for it.
func (t *task) take(members int) (some []cluster.Call) {
	if t.name == expiring {
		members = len(t.steps)
	}
	for _, call := range t.steps[:min(max(members, 1), len(t.steps))] {
		if slices.ContainsFunc(some, func(earlier cluster.Call) bool { return earlier.Identity == call.Identity }) {
			break
		}
		some = append(some, call)
	}
	t.steps = t.steps[len(some):]
	return some
}

func (m *maintainer) do(ctx context.Context, t *task, some []cluster.Call) error {
	if len(some) == 0 {
		return nil
	}
	for i := range some {
		if step, ok := some[i].Message.(*messages.Step); ok {
			step = proto.CloneOf(step)
			step.Turn = m.ledger.Turn(0)
			some[i].Message = step
		}
	}
	replies, err := actors.AskAll[*messages.Stepped](ctx, m.env, t.kind, some)
	for i, reply := range replies {
		if step, ok := some[i].Message.(*messages.Step); ok && reply.Next != nil {
			next := &messages.Step{Layer: step.Layer, Busy: step.Busy, From: reply.Next}
			t.steps = append(t.steps, cluster.Call{Identity: some[i].Identity, Message: next})
		}
	}
	return err
}

func (m *maintainer) end(ctx context.Context, t *task) error {
	if t.last != nil {
		if err := t.last(ctx); err != nil {
			return err
		}
	}
	if len(t.periods) > 0 {
		err := m.update(ctx, func(manifest *rollup.Manifest) {
			for _, p := range manifest.Unchanged {
				t.finish(&manifest.Within(p.Range())[0])
			}
			manifest.Unchanged = nil
		})
		if err != nil {
			return err
		}
	}
	delete(m.resting, t.name)
	if t.done != nil {
		t.done()
	}
	return nil
}

// update changes the manifest, unless another activation has begun a task since.
func (m *maintainer) update(ctx context.Context, change func(*rollup.Manifest)) error {
	manifest, err := catalog.Update(ctx, m.env.Store, m.layer, func(manifest *rollup.Manifest) bool {
		current := manifest.Task == m.ledger.Version
		if current {
			change(manifest)
		}
		return current
	})
	if err == nil && manifest.Task != m.ledger.Version {
		return errOvertaken
	}
	return err
}
