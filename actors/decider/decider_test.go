package decider_test

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/actors/decider"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/sinktest"
)

// Alone, doubtful looks like a call to web. With telling, db's port repeats, so web called.
var (
	doubtful = connection{db, web, 20001, 50000}
	telling  = []connection{{db, service("api"), 20002, 50000}, {db, service("job"), 20003, 50000}}
	presumed = []string{"db > web"}
	reversed = []string{"web > db"}
)

func TestALaterFactReachesTheWindowThatAsked(t *testing.T) {
	for name, later := range map[string]topology.Window{"same period": first + 1, "period before": first - 1} {
		t.Run(name, func(t *testing.T) {
			m := start(t, memory.New())
			require.Equal(t, presumed, m.edges(first, doubtful))
			require.Empty(t, m.noticed())

			m.env.Member.Drop(decider.Name)
			m.edges(later, telling...)
			nodes, oldest := m.takeNotices()
			require.Equal(t, []uint64{topology.NodeHash(db)}, nodes[first])
			require.EqualValues(t, cause, oldest)
			require.Equal(t, reversed, m.edges(first, doubtful))

			m.edges(later, telling...)
			require.Empty(t, m.noticed(), "a repeat")
		})
	}
}

func TestEvidenceReachesOnlyTheNextPeriod(t *testing.T) {
	m := start(t, memory.New())
	m.edges(first+2*topology.WindowsPerPeriod, telling...)
	require.Equal(t, presumed, m.edges(first, doubtful))
}

func TestNoFailedWriteLosesANotice(t *testing.T) {
	for _, fault := range []sinktest.Fault{sinktest.FailBefore, sinktest.FailAfter} {
		for failing := int32(1); ; failing++ {
			store := sinktest.Wrap(memory.New())
			m := start(t, store)
			m.edges(first, doubtful)
			var writes atomic.Int32
			store.FailWrites(func(string, []sinks.Batch) (chosen sinktest.Fault) {
				if writes.Add(1) == failing {
					chosen = fault
				}
				return chosen
			})
			if _, err := m.consult(first+1, sumsOf(telling...)); err == nil {
				require.Greater(t, failing, int32(2))
				break
			}
			store.FailWrites(nil)
			// The window acts on any notice at once, which may be before the sender has tried again.
			var edges []string
			for range 2 {
				if m.noticed()[first] != nil {
					edges = m.edges(first, doubtful)
				}
				m.edges(first+1, telling...)
			}
			require.Equal(t, reversed, edges, "write %d", failing)
		}
	}
}

func TestTwoActivationsShareWhatTheyLearn(t *testing.T) {
	store := memory.New()
	one := start(t, store)
	other := start(t, store)
	require.Equal(t, presumed, one.edges(first, doubtful))
	other.edges(first+1, telling...)
	require.Equal(t, reversed, one.edges(first, doubtful))
}

func TestEvidenceThatHasExpiredIsForgotten(t *testing.T) {
	m := start(t, memory.New())
	m.edges(first+1, telling...)
	require.Equal(t, reversed, m.edges(first, doubtful))
	for partition := range layout.Partitions {
		for level := range rollup.Level(rollup.Levels) {
			for _, dated := range layout.Expiring(calls.Network, level, partition, 1) {
				batch := sinks.Batch{ID: layout.ID(partition), Deletes: []sinks.Range{dated.Keys(first.Period().Range())}}
				require.NoError(t, m.env.Store.Write(t.Context(), dated.Namespace, batch))
			}
		}
	}
	require.Equal(t, presumed, m.edges(first, doubtful))
}

func TestWindowsMayConsultAtOnce(t *testing.T) {
	m := start(t, memory.New())
	var all errgroup.Group
	for i := range 40 {
		all.Go(func() error {
			sums := sumsOf(connection{db, service(fmt.Sprint("client", i)), uint16(20002 + i), 50000})
			_, err := m.consult(first+topology.Window(3*i), sums)
			return err
		})
	}
	require.NoError(t, all.Wait())
	m.env.Member.Drop(decider.Name)
	require.Equal(t, reversed, m.edges(first, doubtful))
}

func storedBytes(m *member) (bytes int) {
	for partition := range layout.Partitions {
		for entry, err := range sinks.All(m.Context(), m.env.Store, layout.Checkpoints, layout.ID(partition), sinks.Range{}) {
			require.NoError(m, err)
			bytes += len(entry.Value)
		}
	}
	return bytes
}

func TestALogDoesNotGrowWithItsWindows(t *testing.T) {
	m := start(t, memory.New())
	var steady []connection
	for i := range 1000 {
		steady = append(steady, connection{db, service(fmt.Sprint("client", i)), uint16(20002 + i), 50000})
	}
	m.edges(first, steady...)
	once := storedBytes(m)
	for w := range topology.Window(20) {
		m.edges(first+w, steady...)
	}
	require.Less(t, storedBytes(m), 4*once)
	require.NoError(t, decider.Pack(t.Context(), m.env, first.Period()))
	require.Less(t, storedBytes(m), once/2)
	m.env.Member.Drop(decider.Name)
	require.Equal(t, reversed, m.edges(first, doubtful))
}

func TestAReviewNamesAnAddressOnce(t *testing.T) {
	m := start(t, memory.New())
	call := connection{unnamed, db, 443, 40000}
	require.Equal(t, []string{"10.0.0.1 > db"}, m.edges(first, call))

	m.env.Member.Drop(decider.Name)
	m.setInventory("address,service\n10.0.0.1,web\n")
	require.NoError(t, decider.Review(t.Context(), m.env, false))
	nodes, oldest := m.takeNotices()
	require.Equal(t, map[topology.Window][]uint64{first: {topology.NodeHash(unnamed)}}, nodes)
	require.Equal(t, inbox.CauseAt(m.env.Now()), oldest)
	require.Equal(t, []string{"web > db"}, m.edges(first, call))

	m.env.Member.Drop(decider.Name)
	m.setInventory("address,service\n10.0.0.1,other\n")
	require.NoError(t, decider.Review(t.Context(), m.env, true))
	require.Empty(t, m.noticed())
	require.Equal(t, []string{"web > db"}, m.edges(first, call), "an edit renames no history")
}

func TestDamagedEvidenceIsRefusedAndLosesNothing(t *testing.T) {
	m := start(t, memory.New())
	m.edges(first+1, telling...)
	for shard := range 8 {
		damaged := &messages.Evidence{Period: uint32(first.Period()), Facts: []byte("short")}
		_, err := m.env.Member.Ask(t.Context(), decider.Name, fmt.Sprint("ports/", shard), damaged)
		require.ErrorContains(t, err, "damaged")
	}
	_, err := m.env.Member.Ask(t.Context(), decider.Name, "weather/0", &messages.Evidence{})
	require.ErrorContains(t, err, `no decider "weather/0"`)
	require.Equal(t, reversed, m.edges(first, doubtful))
}
