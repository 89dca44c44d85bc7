package watch

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/messages"
)

// IncidentsSince returns when the oldest incident began whose alert is firing, or the start of 1970. It reads the store,
// since the actor itself waits for the diagnosis that asks.
func IncidentsSince(ctx context.Context, env *actors.Env) (time.Time, error) {
	head := &messages.WatchHead{}
	values, err := env.Store.Get(ctx, Name, Identity, []byte{headKey})
	if err == nil {
		err = proto.Unmarshal(values[0], head)
	}
	return time.UnixMilli(head.IncidentsSince), err
}

// Diagnose applies the rule for incidents alone, as of a time.
func Diagnose(ctx context.Context, env *actors.Env, at time.Time) error {
	_, err := Ask[*messages.WatchRefusal](ctx, env, &messages.WatchIncidents{At: at.UnixMilli()})
	return err
}

// watchIncidents writes only when there is news, since it runs every few seconds.
func (w *watcher) watchIncidents(ctx context.Context, now time.Time) error {
	found, err := w.config.Map.Incidents(ctx, now)
	if err != nil || !w.state.WatchIncidents(w.config.Settings, now, found) {
		return err
	}
	return w.save(ctx)
}
