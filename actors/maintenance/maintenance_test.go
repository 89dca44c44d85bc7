package maintenance_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors/actortest"
	"github.com/svcmap/svcmap/actors/maintenance"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/sinktest"
)

const web, api = "10.0.0.1", "10.0.0.2"

func uncompacted(t *testing.T, m *actortest.Member) int {
	manifest, err := catalog.Manifest(t.Context(), m.Env.Store, calls.Network)
	require.NoError(t, err)
	return manifest.Uncompacted()
}

// due returns a member with a period that is over and has been left alone.
func due(t *testing.T, store sinks.Store) *actortest.Member {
	m := actortest.Start(t, store, "")
	m.Show(actortest.Call(web, api))
	require.NoError(t, m.Tidy(t.Context()))
	require.Equal(t, 1, uncompacted(t, m), "the period is not over")
	m.Pass(12 * time.Hour)
	return m
}

func TestALateRecordTakesItsPeriodOffTheTask(t *testing.T) {
	m := due(t, memory.New())
	more, err := maintenance.Tidy(t.Context(), m.Env, calls.Network)
	require.NoError(t, err)
	require.True(t, more)
	m.Show(actortest.Call(web, api))
	require.NoError(t, m.Tidy(t.Context()))
	assert.Equal(t, 1, uncompacted(t, m))

	m.Pass(12 * time.Hour)
	require.NoError(t, m.Tidy(t.Context()))
	assert.Zero(t, uncompacted(t, m))
	assert.Equal(t, map[string]uint64{api: 200}, m.Counted(web))
}

func TestAPeriodWithPendingWorkIsLeftAlone(t *testing.T) {
	m := due(t, memory.New())
	m.Accept(actortest.Call(web, api))
	require.NoError(t, m.Tidy(t.Context()))
	assert.Equal(t, 1, uncompacted(t, m))
}

func TestATaskThatFailedRests(t *testing.T) {
	store := sinktest.Wrap(memory.New())
	m := due(t, store)
	store.FailWrites(func(namespace string, _ []sinks.Batch) (fault sinktest.Fault) {
		if namespace == layout.Links {
			fault = sinktest.FailBefore
		}
		return fault
	})
	require.ErrorIs(t, m.Tidy(t.Context()), sinktest.ErrInjected)
	store.FailWrites(nil)
	require.NoError(t, m.Tidy(t.Context()))
	assert.Equal(t, 1, uncompacted(t, m))

	m.Pass(time.Minute)
	require.NoError(t, m.Tidy(t.Context()))
	assert.Zero(t, uncompacted(t, m))
}
