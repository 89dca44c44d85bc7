package decider_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors/decider"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/sinktest"
)

// storeFormat1 stores the evidence of connections in the first window.
func (m *member) storeFormat1(unnamed *messages.Unnamed, connections ...connection) {
	sums := sumsOf(connections...)
	clues := &messages.Clues{
		Nodes: sums.Endpoints, Callers: sums.Callers, Callees: sums.Callees, Traits: sums.Traits,
		OtherPorts: sums.OtherPorts, AllWindows: []uint64{1, 0}, Period: uint32(first.Period()),
	}
	for range connections {
		clues.Windows = append(clues.Windows, 1, 0)
	}
	m.put(layout.Format1Clues(first.Period()), clues)
	if unnamed != nil {
		m.put(layout.Format1Unnamed(first.Period()), unnamed)
	}
}

func (m *member) put(at layout.Location, message proto.Message) {
	value, err := proto.Marshal(message)
	require.NoError(m, err)
	require.NoError(m, at.Swap(m.Context(), m.env.Store, nil, value))
}

func unnamedInFirst(attributed ...*messages.Holders) *messages.Unnamed {
	at := uint64(first.Start().Unix())
	return &messages.Unnamed{
		Endpoints: []string{string(unnamed)}, Times: []uint64{at + 10, at + 11, 1, 0}, Attributed: attributed,
	}
}

func TestEvidenceOfFormat1DecidesLaterWindows(t *testing.T) {
	m := start(t, memory.New())
	m.storeFormat1(nil, telling...)
	require.Equal(t, reversed, m.edges(first+topology.WindowsPerPeriod, doubtful))
}

func TestAWindowOfFormat1HearsOnlyOfAChange(t *testing.T) {
	m := start(t, memory.New())
	m.storeFormat1(nil, doubtful)
	require.Equal(t, presumed, m.edges(first+1, doubtful))
	require.Empty(t, m.noticed())
	m.edges(first+2, telling...)
	require.Equal(t, []uint64{topology.NodeHash(db)}, m.noticed()[first])
}

func TestAnUpgradeThatWasCutShortKeepsWhatCameSince(t *testing.T) {
	store := sinktest.Wrap(memory.New())
	m := start(t, store)
	m.storeFormat1(nil, telling[0])
	lastOfRouters := layout.Evidence(6, 7, first.Period())
	store.FailWrites(func(_ string, batches []sinks.Batch) sinktest.Fault {
		if len(batches[0].If) > 0 && string(batches[0].If[0].Key) == string(lastOfRouters.Key) {
			return sinktest.FailBefore
		}
		return sinktest.None
	})
	_, err := m.consult(first+1, sumsOf(telling[1]))
	require.ErrorIs(t, err, sinktest.ErrInjected)
	store.FailWrites(nil)
	m.edges(first+1, telling[1])

	_, err = m.env.Member.Ask(t.Context(), decider.Name, "routers/7", &messages.Evidence{Period: uint32(first.Period())})
	require.NoError(t, err)
	m.env.Member.Drop(decider.Name)
	require.Equal(t, reversed, m.edges(first+2, doubtful))
}

func TestAnAddressOfFormat1IsNamedByAReview(t *testing.T) {
	m := start(t, memory.New())
	m.storeFormat1(unnamedInFirst(), connection{unnamed, db, 443, 40000})
	m.setInventory("address,service\n10.0.0.1,web\n")
	require.NoError(t, decider.Review(t.Context(), m.env, true))
	require.Equal(t, map[topology.Window][]uint64{first: nil}, m.noticed(), "all of the window")
}

func TestANameOfFormat1Stands(t *testing.T) {
	m := start(t, memory.New())
	at := first.Start().Unix()
	tenure := &messages.Tenure{From: at + 10, Until: at + 11, Holder: string(web)}
	call := connection{unnamed, db, 443, 40000}
	m.storeFormat1(unnamedInFirst(&messages.Holders{Address: string(unnamed), Tenures: []*messages.Tenure{tenure}}), call)
	m.setInventory("address,service\n10.0.0.1,other\n")
	require.Equal(t, []string{"web > db"}, m.edges(first, call))
}
