// Package watch is the one actor that keeps the watches: it applies the rules, and holds the queue of deliveries.
// An alert and its deliveries are stored in one write, so none is raised twice, and none goes untold.
package watch

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/alerts/watch"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/storage/roster"
	"github.com/svcmap/svcmap/messages"
)

// Name is the kind's name and its namespace in the store. Identity is its one actor, and that actor's id there.
const (
	Name     = "watches"
	Identity = "0"
)

// Map is what the watches ask about the resolved map. Resolved and HasEdge fail if any part of the answer cannot be had.
type Map interface {
	// Incidents returns the diagnosis of a present.
	Incidents(ctx context.Context, now time.Time) (*servicemap.Diagnosis, error)
	// Resolved returns the map of a span, with the properties at a time. Its calls have only counts, unless it is timed.
	Resolved(ctx context.Context, span topology.Range, at time.Time, timed bool) (*servicemap.Map, error)
	// HasEdge is false also where a node is unknown.
	HasEdge(ctx context.Context, span topology.Range, source, target string) (bool, error)
}

// Config is what the actor needs besides its member.
type Config struct {
	watch.Settings
	Map Map
	// DiskFullAt returns zero if that is not in sight.
	DiskFullAt func(context.Context) (time.Time, error)
	// Missing lists the members that have left without draining.
	Missing func(context.Context) ([]roster.Member, error)
}

// Kind returns the kind.
func Kind(env *actors.Env, config Config) cluster.Kind {
	return cluster.Kind{Name: Name, Mailbox: 64, New: func(string) cluster.Grain {
		return &watcher{env: env, config: config}
	}}
}

// Ask sends the actor a message.
func Ask[T proto.Message](ctx context.Context, env *actors.Env, message proto.Message) (T, error) {
	return cluster.Reply[T](env.Member.Ask(ctx, Name, Identity, message))
}

// Evaluate applies the rules as of a time, unless they have been applied as of a later one.
func Evaluate(ctx context.Context, env *actors.Env, at time.Time) error {
	_, err := Ask[*messages.WatchRefusal](ctx, env, &messages.EvaluateWatches{At: at.UnixMilli()})
	return err
}

type watcher struct {
	// timed is set if the last map had a threshold for latency.
	timed  bool
	env    *actors.Env
	config Config
	// state is nil until it is loaded, and after a failed write. Version is that of the store's copy.
	state   *watch.State
	version []byte
}

func (w *watcher) Handle(ctx context.Context, message proto.Message) (proto.Message, error) {
	if err := w.load(ctx); err != nil {
		return nil, err
	}
	var refusal error
	switch m := message.(type) {
	case *messages.GetWatches:
		return w.state.Report(), nil
	case *messages.TakeDeliveries:
		return &messages.Deliveries{List: w.state.Due(m.Receiver, w.config.Receivers[m.Receiver].Batch, w.env.Now())}, nil
	case *messages.EvaluateWatches:
		if m.At <= w.state.Head.Evaluated {
			return &messages.WatchRefusal{}, nil
		}
		sight, err := w.look(ctx, time.UnixMilli(m.At))
		if err != nil {
			return nil, err
		}
		w.state.Evaluate(w.config.Settings, sight)
	case *messages.WatchIncidents:
		return &messages.WatchRefusal{}, w.watchIncidents(ctx, time.UnixMilli(m.At))
	case *messages.DeliveryOutcome:
		w.state.Conclude(m, w.env.Now())
	case *messages.Silence:
		refusal = w.state.AddSilence(m)
	case *messages.EndSilence:
		refusal = w.state.EndSilence(m.Id)
	default:
		return nil, actors.Unexpected(message)
	}
	if refusal != nil {
		return &messages.WatchRefusal{Reason: refusal.Error()}, nil
	}
	return &messages.WatchRefusal{}, w.save(ctx)
}
