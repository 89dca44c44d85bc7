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
	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/internal/storage/roster"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
)

// start runs a member whose disk is full.
func start(t *testing.T, store sinks.Store) *actors.Env {
	directory, err := live.New(live.Config{})
	require.NoError(t, err)
	p := pipeline.New(pipeline.Config{Store: store, Directory: directory, OnDemand: true})
	p.Env.Member.Register(watcher.Kind(p.Env, watcher.Config{
		Map:        query.New(p.Env),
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
