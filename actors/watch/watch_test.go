package watch_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors"
	watcher "github.com/svcmap/svcmap/actors/watch"
	"github.com/svcmap/svcmap/internal/alerts/watch"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/storage/roster"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
)

// start runs a member whose disk is full.
func start(t *testing.T, store sinks.Store) *actors.Env {
	return startWith(t, store, func(env *actors.Env) watcher.Map { return query.New(env) })
}

func startWith(t *testing.T, store sinks.Store, mapOf func(*actors.Env) watcher.Map) *actors.Env {
	directory, err := live.New(live.Config{})
	require.NoError(t, err)
	p := pipeline.New(pipeline.Config{Store: store, Directory: directory, OnDemand: true})
	p.Env.Member.Register(watcher.Kind(p.Env, watcher.Config{
		Map:        mapOf(p.Env),
		Settings:   watch.Settings{Receivers: map[string]watch.Intake{watch.DefaultReceiver: {Batch: 10}}},
		DiskFullAt: func(context.Context) (time.Time, error) { return time.Now(), nil },
		Missing:    func(context.Context) ([]roster.Member, error) { return nil, nil },
	}))
	require.NoError(t, p.Start(t.Context()))
	t.Cleanup(func() { assert.NoError(t, p.Stop(context.Background())) })
	return p.Env
}

func due(t *testing.T, env *actors.Env) []*messages.Delivery {
	deliveries, err := watcher.Ask[*messages.Deliveries](t.Context(), env, &messages.TakeDeliveries{Receiver: watch.DefaultReceiver})
	require.NoError(t, err)
	return deliveries.List
}

func TestTwoActivationsRaiseOneAlert(t *testing.T) {
	store := memory.New()
	now := time.Now()
	old := start(t, store)
	current := start(t, store)
	require.Empty(t, due(t, old))
	require.NoError(t, watcher.Evaluate(t.Context(), current, now))
	require.ErrorIs(t, watcher.Evaluate(t.Context(), old, now.Add(time.Second)), sinks.ErrConflict)
	require.NoError(t, watcher.Evaluate(t.Context(), old, now.Add(time.Minute)))

	queued := due(t, old)
	require.Len(t, queued, 1)
	assert.Equal(t, due(t, current)[0].Alert.Id, queued[0].Alert.Id)
	assert.True(t, strings.HasPrefix(queued[0].Alert.Summary, "The store's disk will be full"))
	_, err := watcher.Ask[*messages.WatchRefusal](t.Context(), old, &messages.DeliveryOutcome{List: queued})
	require.NoError(t, err)
	old.Member.Drop(watcher.Name)
	assert.Empty(t, due(t, old))
}

// oneNode is a map that notes whether each question was for latency.
type oneNode struct {
	watcher.Map
	properties map[string]servicemap.Values
	timed      []bool
}

func (m *oneNode) Resolved(_ context.Context, span topology.Range, _ time.Time, timed bool) (*servicemap.Map, error) {
	if span.To > span.From+1 { // the other is of the window that is judged
		m.timed = append(m.timed, timed)
	}
	return &servicemap.Map{Nodes: []servicemap.Node{{ID: "api", Properties: m.properties}}}, nil
}

func TestLatencyIsReadOnlyWhileAThresholdNeedsIt(t *testing.T) {
	m := &oneNode{}
	env := startWith(t, memory.New(), func(env *actors.Env) watcher.Map {
		m.Map = query.New(env)
		return m
	})
	now := time.Now()
	readings := func(properties map[string]servicemap.Values) []bool {
		m.properties = properties
		m.timed = nil
		now = now.Add(time.Minute)
		require.NoError(t, watcher.Evaluate(t.Context(), env, now))
		return m.timed
	}
	threshold := map[string]servicemap.Values{"alert_latency": {"1s"}}
	assert.Equal(t, []bool{false}, readings(nil))
	assert.Equal(t, []bool{false, true}, readings(threshold))
	assert.Equal(t, []bool{true}, readings(threshold))
	assert.Equal(t, []bool{true}, readings(nil))
	assert.Equal(t, []bool{false}, readings(nil))
}
