package doorbell_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/actortest"
	"github.com/svcmap/svcmap/actors/doorbell"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks/memory"
)

func TestNewsReachesTheDriverAndTheQueries(t *testing.T) {
	var urgent atomic.Bool
	env := actortest.Only(t, memory.New(), func(env *actors.Env) []cluster.Kind {
		return []cluster.Kind{doorbell.Kind(env, func(ring *messages.Ring) { urgent.Store(ring.Urgent) })}
	})
	// Tell is impatient, so it is repeated.
	require.Eventually(t, func() bool {
		doorbell.Tell(t.Context(), env, &messages.Ring{Urgent: true})
		doorbell.Tell(t.Context(), env, &messages.Enriched{Nodes: []string{"web"}})
		return urgent.Load() && slices.Equal(env.Progress.Last().Enriched, []string{"web"})
	}, time.Minute, time.Millisecond)
}
