package calls_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

func service(name string) topology.Endpoint { return calls.Node(topology.Service, name) }

type request struct {
	callee, endpoint int
	failed           bool
	duration         time.Duration
	weight           float64
	trace            byte
}

func (r request) addTo(table calls.Table) {
	stats := table.At(calls.Key{Caller: service("a"), Callee: service(fmt.Sprint(r.callee))})
	counts := calls.Counts{Requests: 1}
	if r.failed {
		counts.Errors = 1
	}
	stats.Add(fmt.Sprint("/", r.endpoint), counts)
	stats.Latency.Add(r.duration)
	stats.Weigh(r.weight)
	stats.Example(calls.TraceID{r.trace}, r.failed)
}

func TestOrderAndBatchingChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		requests := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) request {
			return request{
				rapid.IntRange(0, 1).Draw(t, "callee"), rapid.IntRange(0, 5000).Draw(t, "endpoint"), rapid.Bool().Draw(t, "failed"),
				time.Duration(rapid.Int64().Draw(t, "duration")), rapid.Float64Range(0, 100).Draw(t, "weight"), rapid.Byte().Draw(t, "trace"),
			}
		}), 100, 200).Draw(t, "requests")
		whole := calls.Table{}
		merged := calls.Table{}
		for _, r := range requests {
			r.addTo(whole)
		}
		for batch := range slices.Chunk(rapid.Permutation(requests).Draw(t, "order"), rapid.IntRange(1, 90).Draw(t, "batch")) {
			part := calls.Table{}
			for _, r := range batch {
				r.addTo(part)
			}
			encoded, err := proto.Marshal(part.Block())
			require.NoError(t, err)
			block := &messages.Calls{}
			require.NoError(t, proto.Unmarshal(encoded, block))
			require.NoError(t, merged.AddBlock(block, false))
		}
		require.True(t, proto.Equal(whole.Block(), merged.Block()))
		for _, stats := range merged {
			require.LessOrEqual(t, len(stats.Endpoints), calls.MaxEndpoints)
		}
	})
}

func TestQuantilesAreClose(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		durations := rapid.SliceOfN(rapid.Int64Range(int64(20*time.Microsecond), int64(time.Hour)), 101, 101).Draw(t, "durations")
		var latency calls.Latency
		for _, d := range durations {
			latency.Add(time.Duration(d))
		}
		slices.Sort(durations)
		require.InEpsilon(t, durations[50], int64(latency.Quantile(0.5)), 0.07)
		require.InEpsilon(t, durations[99], int64(latency.Quantile(0.99)), 0.07)
	})
}

func TestBucketsAreSpreadEvenly(t *testing.T) {
	var latency calls.Latency
	latency.AddBucket(0, 100*time.Millisecond, 900)
	latency.AddBucket(100*time.Millisecond, time.Second, 95)
	latency.AddBucket(time.Second, time.Second, 5)
	require.InEpsilon(t, 50*time.Millisecond, latency.Quantile(0.45), 0.07)
	require.InEpsilon(t, time.Second, latency.Quantile(1), 0.07)
}

func TestEachCallIsReadOnce(t *testing.T) {
	type report struct {
		reporter string
		side     calls.Side
		requests uint64
	}
	for name, c := range map[string]struct {
		reports  []report
		requests uint64
	}{
		"both sides":          {[]report{{"", calls.AtCaller, 100}, {"", calls.AtCallee, 98}}, 98},
		"a proxy retries":     {[]report{{"", calls.AtCaller, 1}, {"", calls.AtCallee, 3}}, 3},
		"some never arrive":   {[]report{{"", calls.AtCaller, 90}, {"", calls.Undelivered, 10}, {"", calls.AtCallee, 90}}, 100},
		"only the caller":     {[]report{{"", calls.AtCaller, 1}}, 1},
		"one instance of ten": {[]report{{"", calls.AtCaller, 100}, {"", calls.AtCallee, 10}}, 100},
		"two reporters":       {[]report{{"istio", calls.AtCallee, 100}, {"otel", calls.AtCallee, 70}}, 100},
	} {
		table := calls.Table{}
		for _, r := range c.reports {
			table.At(calls.Key{Caller: service("a"), Callee: service("b"), Reporter: r.reporter, Side: r.side}).Add("", calls.Counts{Requests: r.requests})
		}
		edges := table.Read()
		require.Len(t, edges, 1, name)
		require.Equal(t, c.requests, edges[0].Requests, name)
	}
}

func TestAnyNameCanBeStored(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := string(rapid.SliceOfN(rapid.Byte(), 1, 300).Draw(t, "name"))
		table := calls.Table{}
		table.At(calls.Key{Caller: service(name), Callee: service("b"), Protocol: name}).Add(name, calls.Counts{Requests: 1})
		_, err := proto.Marshal(table.Block())
		require.NoError(t, err)
		require.Equal(t, service(name), service(name).Bare())
	})
}
