package rounds_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors/intermediary"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/sinktest"
	"github.com/svcmap/svcmap/test/harness"
)

func smallBalancer(seed uint64) simulator.Balancer {
	config := simulator.SharedBalancer(seed)
	config.Callers = 5
	config.Backends = 4
	config.Calls = 1
	config.Windows = 48
	config.Start = noon
	return config
}

func (m *member) settle(log string) {
	require.NoError(m.t, m.commit(log, source.Claims{}))
	require.NoError(m.t, m.Settle(m.t.Context()))
}

// The subtest's name is the seed.
func TestTheFitDoesNotDependOnTheRun(t *testing.T) {
	for seed := range *seeds / 2 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			config := smallBalancer(seed)
			config.Start = noon.Add(-2 * time.Hour)
			config.Moving = 1
			config.Lag = 20
			config.Rare = 1
			fleet := config.Generate()
			inventory := harness.Bytes(t, fleet.WriteInventory)
			log := string(harness.Bytes(t, func(w io.Writer) error { return fleet.WriteShuffled(w, simulator.AWS, seed) }))
			calm := start(t, memory.New(), inventory, 1, 0)
			calm.settle(log)
			want := calm.graph(topology.Resolved)
			require.Less(t, len(want.Edges), config.Callers*config.Backends)
			lines := slices.Collect(strings.Lines(log))
			var inputs []string
			for some := range slices.Chunk(lines[1:], len(lines)/8) {
				inputs = append(inputs, lines[0]+strings.Join(some, ""))
			}
			require.Equal(t, want, commitRoughly(t, seed, inventory, inputs, 150).graph(topology.Resolved))
		})
	}
}

func TestLiveTrafficSeldomRefits(t *testing.T) {
	t.Parallel()
	const liveWindows, roundsPerWindow = 12, 5
	config := smallBalancer(1)
	fleet := config.Generate()
	inventory := harness.Bytes(t, fleet.WriteInventory)
	log := string(harness.Bytes(t, func(w io.Writer) error { return fleet.Write(w, simulator.AWS) }))
	lines := slices.Collect(strings.Lines(log))
	perWindow := fleet.Len() / config.Windows
	live := len(lines) - liveWindows*perWindow

	store := sinktest.Wrap(memory.New())
	m := start(t, store, inventory, 1, 0)
	m.settle(strings.Join(lines[:live], ""))
	name := fleet.Truth().Edges[0].Via[0]
	period := topology.WindowAt(noon.Unix()).Period()
	replans := countWrites(store, layout.Plan(name, period))
	for some := range slices.Chunk(lines[live:], perWindow/roundsPerWindow) {
		m.settle(lines[0] + strings.Join(some, ""))
	}
	assert.EqualValues(t, 2*liveWindows/3, replans.Load(), "once in a quarter of an hour, before and after")

	whole := start(t, memory.New(), inventory, 1, 0)
	whole.settle(log)
	assert.Equal(t, whole.graph(topology.Resolved), m.graph(topology.Resolved))
	assert.NoError(t, fleet.Truth().Check(m.graph(topology.Resolved)))
	fit, err := intermediary.FitOf(t.Context(), store, name, period)
	require.NoError(t, err)
	assert.EqualValues(t, 41, fit.Windows)
}

// Each round of a shuffled backfill has windows of every period.
func TestABackfillFitsEachPeriodAFewTimes(t *testing.T) {
	t.Parallel()
	config := smallBalancer(2)
	config.Windows = 3 * topology.WindowsPerPeriod
	fleet := config.Generate()
	store := sinktest.Wrap(memory.New())
	m := start(t, store, harness.Bytes(t, fleet.WriteInventory), 1, 0)
	name := fleet.Truth().Edges[0].Via[0]
	period := topology.WindowAt(noon.Unix()).Period() + 1
	plans := countWrites(store, layout.Plan(name, period))
	m.settle(string(harness.Bytes(t, func(w io.Writer) error { return fleet.WriteShuffled(w, simulator.AWS, 1) })))
	assert.LessOrEqual(t, plans.Load(), int32(5), "in 15 rounds")
	fit, err := intermediary.FitOf(t.Context(), store, name, period)
	require.NoError(t, err)
	assert.EqualValues(t, config.Windows-7, fit.Windows)
}

func countWrites(store *sinktest.Faulty, at layout.Location) *atomic.Int32 {
	var count atomic.Int32
	store.FailWrites(func(namespace string, batches []sinks.Batch) sinktest.Fault {
		for _, batch := range batches {
			if namespace == at.Namespace && slices.ContainsFunc(batch.Puts, func(e sinks.Entry) bool { return bytes.Equal(e.Key, at.Key) }) {
				count.Add(1)
			}
		}
		return sinktest.None
	})
	return &count
}

// rhythmic is four hours of calls along paths of hosts, each of which is named by the last byte of its address.
type rhythmic struct{ strings.Builder }

const rhythmicInventory = `address,service,kind,zone
10.0.0.1,a,,
10.0.0.2,b,,
10.0.0.3,c,,
10.0.0.10,gateway,api_gateway,
10.0.0.11,lb,load_balancer,
10.0.0.21,x,,east
10.0.0.22,y,,east
10.0.0.23,y,,west
10.0.0.24,z,,
`

// call has the rhythm of the path's first host.
func (r *rhythmic) call(from, until int, path ...int) {
	for w := from; w < until; w++ {
		size := 100_000 + topology.Mix(uint64(path[0]), uint64(w+1))%900_000
		for hop := range len(path) - 1 {
			client := fmt.Sprint("10.0.0.", path[hop])
			server := fmt.Sprint("10.0.0.", path[hop+1])
			port := 40000 + 100*path[0] + w
			for _, observer := range []string{client, server} {
				fmt.Fprintln(r, "eni-"+observer, client, server, port, 443, 6, size/1000, size, noon.Unix()+int64(300*w), "ACCEPT", client, server)
			}
		}
	}
}

func (r *rhythmic) pairs(t *testing.T, more ...string) (pairs []string) {
	m := start(t, memory.New(), []byte(rhythmicInventory), 1, 0)
	for _, input := range append(more, header+r.String()) {
		m.settle(input)
	}
	for _, e := range m.graph(topology.Resolved).Edges {
		pairs = append(pairs, e.Source+">"+e.Target+map[bool]string{true: "?"}[e.Inferred])
	}
	return pairs
}

func TestRhythmsThroughAChain(t *testing.T) {
	var r rhythmic
	r.call(0, 48, 1, 10, 11, 21)
	r.call(0, 48, 2, 10, 11, 22)
	r.call(0, 48, 3, 11, 24)
	assert.Equal(t, []string{"a>x?", "b>y?", "c>z?"}, r.pairs(t))
}

func TestARouteThatIsNewerThanTheFit(t *testing.T) {
	var r rhythmic
	r.call(0, 47, 1, 11, 21)
	r.call(47, 48, 1, 11, 22)
	r.call(0, 48, 2, 11, 22)
	r.call(0, 48, 3, 11, 21)
	assert.Subset(t, r.pairs(t), []string{"a>x?", "a>y?", "b>y?", "c>x?"})
	assert.NotContains(t, r.pairs(t), "b>x?")
}

func TestTracesOverruleTheFit(t *testing.T) {
	var r rhythmic
	r.call(0, 48, 1, 11, 21)
	r.call(0, 48, 2, 11, 22)
	r.call(0, 48, 3, 11, 24)
	const span = `{"traceId":"%016x","id":"%016x",%s"kind":%q,"timestamp":%d,"localEndpoint":{"serviceName":%q}}`
	traces := "[" + fmt.Sprintf(span, 1, 1, "", "CLIENT", noon.UnixMicro(), "a") + "," +
		fmt.Sprintf(span, 1, 2, `"parentId":"0000000000000001",`, "SERVER", noon.UnixMicro(), "y") + "]"
	assert.Equal(t, []string{"a>x?", "a>y", "b>y?", "c>z?"}, r.pairs(t, traces))
}
