package decider_test

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/decider"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

const (
	// first is the first window of a period.
	first = topology.Window(5_890_824)
	cause = 1234
)

var (
	web     = service("web")
	db      = service("db")
	unnamed = topology.NewEndpoint(topology.Address, "10.0.0.1", "", "")
)

func service(name string) topology.Endpoint {
	return topology.NewEndpoint(topology.Service, name, "", "")
}

type directory struct {
	actors.Directory
	current atomic.Pointer[inventory.Inventory]
}

func (d *directory) Inventory() *inventory.Inventory { return d.current.Load() }

// member is a cluster of one that has only deciders, for one lane.
type member struct {
	testing.TB
	env       *actors.Env
	directory *directory
}

func start(t testing.TB, store sinks.Store) *member {
	m := &member{TB: t, directory: &directory{}}
	m.directory.current.Store(&inventory.Inventory{})
	m.env = &actors.Env{
		Member: cluster.New(cluster.Config{}), Store: store, Directory: m.directory, Shards: 1, Memory: 256 << 20,
		Now: func() time.Time { return first.Start().Add(time.Hour) },
	}
	m.env.Member.Register(decider.Kind(m.env))
	require.NoError(t, m.env.Member.Start(t.Context()))
	t.Cleanup(func() { require.NoError(t, m.env.Member.Stop(context.Background())) })
	return m
}

func (m *member) setInventory(csv string) {
	path := filepath.Join(m.TempDir(), "inventory.csv")
	require.NoError(m, os.WriteFile(path, []byte(csv), 0o600))
	loaded, err := inventory.Load(path)
	require.NoError(m, err)
	m.directory.current.Store(loaded)
}

// connection is presumed to go to its lower port.
type connection struct {
	caller, callee topology.Endpoint
	lower, higher  uint16
}

func sumsOf(connections ...connection) *messages.Sums {
	dictionary := aggregate.NewDictionary()
	rows := make([]aggregate.Row, len(connections))
	for i, c := range connections {
		rows[i] = aggregate.Row{
			Key: aggregate.Key{
				Caller: dictionary.Endpoints.ID(c.caller), Callee: dictionary.Endpoints.ID(c.callee),
				Port: c.lower, Basis: topology.ByLowerPort,
			},
			PortUse: aggregate.OnePort(c.higher, aggregate.Payload|aggregate.CallerSent),
			Ends:    topology.Ends{{Bytes: 100, Packets: 1}},
		}
		if c.caller.Kind() == topology.Address || c.callee.Kind() == topology.Address {
			rows[i].Times = aggregate.OneTime(10)
		}
	}
	encoder := aggregate.NewSumsEncoder(dictionary, len(rows))
	for i := range rows {
		encoder.Add(&rows[i], 0)
	}
	return encoder.Sums
}

func (m *member) consult(w topology.Window, sums *messages.Sums) (*aggregate.Decisions, error) {
	decisions := &aggregate.Decisions{}
	at := &messages.WindowShard{Window: uint32(w)}
	return decisions, decider.Client{Env: m.env, Cause: cause}.Consult(m.Context(), nil, at, sums, nil, decisions)
}

// edges consults about a whole window, and returns its edges.
func (m *member) edges(w topology.Window, connections ...connection) (edges []string) {
	sums := sumsOf(connections...)
	decisions, err := m.consult(w, sums)
	require.NoError(m, err)
	for _, flow := range aggregate.Apply(nil, sums, w, decisions) {
		edges = append(edges, flow.Caller.Name()+" > "+flow.Callee.Name())
	}
	return edges
}

// takeNotices returns the nodes that each window has been told of, and the oldest cause.
func (m *member) takeNotices() (nodes map[topology.Window][]uint64, oldest int64) {
	nodes = map[topology.Window][]uint64{}
	lane := layout.LaneOf(layout.Stage(calls.Network), 0)
	id := layout.ID(lane.Home())
	for entry, err := range sinks.All(m.Context(), m.env.Store, layout.Segments, id, lane.Pending()) {
		require.NoError(m, err)
		pending := &messages.Pending{}
		require.NoError(m, proto.Unmarshal(entry.Value, pending))
		if len(nodes) == 0 {
			oldest = layout.ReadLaneKey(entry.Key).Cause
		}
		w := topology.Window(pending.Notice.At.Window)
		nodes[w] = append(nodes[w], pending.Notice.Nodes...)
	}
	taken := sinks.Batch{ID: id, Deletes: []sinks.Range{lane.Pending()}}
	require.NoError(m, m.env.Store.Write(m.Context(), layout.Segments, taken))
	return nodes, oldest
}

func (m *member) noticed() map[topology.Window][]uint64 {
	nodes, _ := m.takeNotices()
	return nodes
}
