package notes_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/examples/notes"
	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/test/testenv"
)

// start runs a member that has the new kind besides svcmap's own. Without a network it is embedded.
func start(t *testing.T, store sinks.Store, network *cluster.NetworkConfig) *actors.Env {
	directory, err := live.New(live.Config{})
	require.NoError(t, err)
	p := pipeline.New(pipeline.Config{Store: store, Directory: directory, Network: network, OnDemand: true})
	p.Env.Member.Register(notes.Kind(p.Env))
	require.NoError(t, p.Start(t.Context()))
	t.Cleanup(func() { assert.NoError(t, p.Stop(context.Background())) })
	return p.Env
}

func list(t *testing.T, env *actors.Env, service string) []string {
	all, err := notes.List(t.Context(), env, service)
	require.NoError(t, err)
	return all
}

func TestNotesOutliveTheirActor(t *testing.T) {
	env := start(t, memory.New(), nil)
	require.NoError(t, notes.Add(t.Context(), env, "checkout", "deploy frozen"))
	env.Member.Drop(notes.Name)
	require.NoError(t, notes.Add(t.Context(), env, "checkout", "rolled back"))
	assert.Equal(t, []string{"deploy frozen", "rolled back"}, list(t, env, "checkout"))
	assert.Empty(t, list(t, env, "payments"))
}

func TestASecondActivationOverwritesNothing(t *testing.T) {
	store := memory.New()
	old := start(t, store, nil)
	current := start(t, store, nil)
	require.NoError(t, notes.Add(t.Context(), old, "checkout", "one"))
	require.NoError(t, notes.Add(t.Context(), current, "checkout", "two"))
	require.ErrorIs(t, notes.Add(t.Context(), old, "checkout", "three"), sinks.ErrConflict)
	assert.Equal(t, []string{"one", "two"}, list(t, old, "checkout"))
}

func TestAnyMemberReachesTheSameActor(t *testing.T) {
	store := memory.New()
	network := &cluster.NetworkConfig{Consul: testenv.StartConsul(t).Address}
	a := start(t, store, network)
	b := start(t, store, network)
	require.Eventually(t, func() bool { return len(a.Member.View().Members) == 2 }, time.Minute, 10*time.Millisecond)
	require.NoError(t, notes.Add(t.Context(), a, "checkout", "from a"))
	require.NoError(t, notes.Add(t.Context(), b, "checkout", "from b"))
	assert.Equal(t, []string{"from a", "from b"}, list(t, a, "checkout"))
}
