package api_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/messages"
)

// The machines, by the last byte of their addresses. The inventory lacks the last.
const (
	webHost = 1 + iota
	cartHost
	dbHost
	proxyHost
	searchHost
	strangeHost
)

const machines = `address,service,kind
10.0.0.1,web,
10.0.0.2,cart,
10.0.0.3,db,
10.0.0.4,proxy,load_balancer
10.0.0.5,search,
`

// sent is traffic as the agents at both ends report it.
type sent struct {
	second, from, to, bytes int
	denied                  bool
}

func (s *server) report(traffic ...sent) {
	status := &messages.Flow{Time: start, Observer: "machine", Status: &messages.AgentStatus{Interval: 10}}
	batch := &messages.FlowBatch{Flows: []*messages.Flow{status}}
	for _, one := range traffic {
		for _, end := range []messages.Flow_End{messages.Flow_END_SRC, messages.Flow_END_DST} {
			batch.Flows = append(batch.Flows, &messages.Flow{
				Time: uint64(start + one.second), Src: []byte{10, 0, 0, byte(one.from)}, Dst: []byte{10, 0, 0, byte(one.to)},
				DstPort: 80, Protocol: 6, Bytes: uint64(one.bytes), Packets: 1, Opener: messages.Flow_END_SRC, SeenAt: end,
				Denied: one.denied, ByMinute: true,
			})
		}
	}
	encoded, err := proto.Marshal(batch)
	require.NoError(s.t, err)
	s.ingest("agents", string(encoded))
}

// answers spells what some questions say of a range.
func (s *server) answers(from, to int) (lines []string) {
	for _, path := range []string{"/v1/graph?", "/v1/graph?hops=true&", "/v1/denied?", "/v1/services/db/callers?", "/v1/services/web/dependencies?"} {
		m := get[servicemap.Map](s, path+between(from, to))
		lines = append(lines, fmt.Sprint(path, seconds(m.From, m.To), m.Denied))
		for _, edge := range m.Edges {
			lines = append(lines, fmt.Sprint(edge.Source, ">", edge.Target, edge.Via, *edge.Network))
		}
	}
	for _, node := range get[servicemap.BlastRadius](s, "/v1/services/db/blast-radius?"+between(from, to)).Affected {
		lines = append(lines, "affected "+node.ID)
	}
	return lines
}

func TestARangeOfMinutesShowsWhatItsOwnRecordsWould(t *testing.T) {
	call := rapid.Custom(func(t *rapid.T) []sent {
		one := sent{second: rapid.IntRange(0, 14).Draw(t, "minute")*60 + rapid.IntRange(0, 59).Draw(t, "second"), bytes: rapid.IntRange(100, 999).Draw(t, "bytes")}
		path := rapid.SampledFrom([][]int{
			{webHost, proxyHost, cartHost}, {cartHost, dbHost}, {searchHost, dbHost}, {webHost, searchHost}, {strangeHost, dbHost},
		}).Draw(t, "path")
		one.denied = len(path) == 2 && rapid.Bool().Draw(t, "denied")
		var hops []sent
		for i := range path[1:] {
			one.from = path[i]
			one.to = path[i+1]
			hops = append(hops, one)
		}
		return hops
	})
	for seed := range 12 {
		traffic := slices.Concat(rapid.SliceOfN(call, 20, 40).Example(seed)...)
		from := 60 * (seed % 7)
		to := from + 60*(1+seed*5%8)
		whole := serveWithHistory(t, machines, api.Limits{}, rollup.DefaultPolicy())
		for batch := range slices.Chunk(rapid.Permutation(traffic).Example(seed), 1+seed) {
			whole.report(batch...)
			whole.answers(from, to) // so that the entities must keep up
		}
		part := serve(t, machines, api.Limits{})
		part.report(slices.DeleteFunc(traffic, func(s sent) bool { return s.second < from || s.second >= to })...)
		want := part.answers(from, to)
		require.Equal(t, fmt.Sprint("/v1/graph?", [2]int{from, to}, []int{}), want[0])
		require.Equal(t, want, whole.answers(from, to), "seed %d", seed)

		whole.setClock(minute(24 * 60))
		require.NoError(t, whole.pipeline.Tidy(t.Context()))
		manifest, err := catalog.Manifest(t.Context(), whole.store, calls.Network)
		require.NoError(t, err)
		require.Zero(t, manifest.Uncompacted())
		whole.forget()
		require.Equal(t, want, whole.answers(from, to), "compacted, seed %d", seed)
	}
}

func TestABackendHasNoEdgeWhileItsBalancerSendsItNothing(t *testing.T) {
	s := serve(t, machines, api.Limits{})
	s.report(
		sent{second: 5, from: webHost, to: proxyHost, bytes: 400},
		sent{second: 5, from: proxyHost, to: cartHost, bytes: 100}, sent{second: 6, from: proxyHost, to: searchHost, bytes: 300},
		sent{second: 65, from: webHost, to: proxyHost, bytes: 400}, sent{second: 65, from: proxyHost, to: cartHost, bytes: 400},
	)
	bytes := func(from, to int) map[string]uint64 {
		byCallee := map[string]uint64{}
		for _, edge := range get[servicemap.Map](s, "/v1/graph?"+between(from, to)).Edges {
			byCallee[edge.Target] = edge.Network.Bytes
		}
		return byCallee
	}
	assert.Equal(t, map[string]uint64{"cart": 500, "search": 300}, bytes(0, 300))
	assert.Equal(t, map[string]uint64{"cart": 100, "search": 300}, bytes(0, 60))
	assert.Equal(t, map[string]uint64{"cart": 400}, bytes(60, 120))
}

func TestAnEndIsWidenedToTheCoarsestRecordOfItsWindow(t *testing.T) {
	s := serve(t, machines, api.Limits{})
	s.report(sent{second: 70, from: webHost, to: cartHost, bytes: 100}, sent{second: 370, from: webHost, to: cartHost, bytes: 100})
	m := get[servicemap.Map](s, "/v1/graph?"+between(75, 385))
	assert.Equal(t, [2]int64{60, 420}, seconds(m.From, m.To))

	s.ingest("files", oneFlow)
	m = get[servicemap.Map](s, "/v1/graph?"+between(75, 385))
	assert.Equal(t, [2]int64{0, 420}, seconds(m.From, m.To))
	assert.EqualValues(t, 300, m.Edges[0].Network.Bytes)
}

func TestACalleeLearnsOfEachMinuteInWhichItIsCalled(t *testing.T) {
	s := serve(t, machines, api.Limits{})
	affected := func() int {
		return get[servicemap.BlastRadius](s, "/v1/services/db/blast-radius?"+between(60, 120)).Total
	}
	s.report(sent{second: 5, from: cartHost, to: dbHost, bytes: 100})
	assert.Zero(t, affected())
	s.report(sent{second: 55, from: cartHost, to: dbHost, bytes: 100}, sent{second: 65, from: cartHost, to: dbHost, bytes: 100})
	assert.Equal(t, 1, affected())
}
