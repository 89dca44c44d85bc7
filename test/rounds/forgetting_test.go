package rounds_test

import (
	"context"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/test/harness"
)

// afterDeriving calls a function when a round reads the feeds' reports, which is when its sheets are made but not written.
type afterDeriving struct {
	sinks.Store
	call func()
}

func (s *afterDeriving) Get(ctx context.Context, namespace, id string, keys ...[]byte) ([][]byte, error) {
	if feeds := layout.Feeds(calls.Network, 0); namespace == feeds.Namespace && id == layout.ID(feeds.Partition) {
		s.call()
	}
	return s.Store.Get(ctx, namespace, id, keys...)
}

// A member that sees another join and leave at once drops its actors, and then has the old view again. The lane's
// member may have seen neither change.
func TestAMemberThatForgetsUnseenLosesNothing(t *testing.T) {
	fleet, err := simulator.Generate(simulator.Config{
		Seed: 1, Services: 20, AddressesPerService: 2, Edges: 30, Connections: 200, Start: noon, Duration: time.Minute,
	})
	require.NoError(t, err)
	store := &afterDeriving{Store: memory.New()}
	m := start(t, store, harness.Bytes(t, fleet.WriteInventory), 1, 0)
	store.call = sync.OnceFunc(func() {
		for _, kind := range m.Env.Member.Stats() {
			if kind.Kind != lane.Name {
				m.Env.Member.Drop(kind.Kind)
			}
		}
	})
	log := harness.Bytes(t, func(w io.Writer) error { return fleet.Write(w, simulator.AWS) })
	require.NoError(t, m.commit(string(log), source.Claims{}))
	_ = m.Settle(t.Context()) // a round that fails is left open
	require.NoError(t, m.Settle(t.Context()))
	m.restart()
	require.NoError(t, fleet.Truth().Check(m.graph(topology.Resolved)))
}
