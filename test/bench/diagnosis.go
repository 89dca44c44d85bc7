package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/layers/traces/decode"
	"github.com/svcmap/svcmap/internal/layers/traces/tracetest"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/test/harness"
)

const (
	calleesEach = 10
	// tracedTime is all that a diagnosis reads. In each slot of it, every edge has a call.
	tracedTime, tracedEvery = 20 * time.Minute, 10 * time.Second
	faultyService           = 7
)

// diagnosisOfAFleet times a diagnosis of a fleet in which one service has been failing for a minute.
func diagnosisOfAFleet(b *bench) error {
	return once(func(t testing.TB) {
		reportSlotBytes(t)
		server := b.newServer(t, "--watch-every", "0")
		server.Start()
		end := time.Now().Truncate(tracedEvery)
		report("taking in the spans", b.costOf(t, "diagnosis-spans", func() {
			sendTracedFleet(t, server, b.edges/calleesEach, end)
			settle(t, server)
		}, server))
		await(t, func() bool { return idleCores(t, server) < 0.1 }) // it still writes Parquet files
		diagnose := func() {
			var found servicemap.Diagnosis
			require.NoError(t, json.Unmarshal([]byte(server.OK(http.MethodGet, fmt.Sprint("/v1/diagnosis?to=", end.Unix()), nil)), &found))
			require.Len(t, found.Causes, 1, found.Summary)
			require.Equal(t, serviceName(faultyService), found.Causes[0].ID)
		}
		report("the first diagnosis", b.costOf(t, "diagnosis-cold", diagnose, server))
		var later []usage
		for range b.runs {
			later = append(later, b.costOf(t, "diagnosis", diagnose, server))
		}
		slices.SortFunc(later, func(a, b usage) int { return cmp.Compare(a.Wall, b.Wall) })
		report("a later one", later[len(later)/2])
		b.atMost("its time over one second", later[len(later)/2].Wall, 1)
	})
}

// reportSlotBytes sizes the sheets of one window of such a fleet, with and without what only a diagnosis needs.
func reportSlotBytes(t testing.TB) {
	const services = 1000
	random := rand.New(rand.NewPCG(1, 0))
	var spans []tracetest.Span
	for at := time.Duration(0); at < calls.SlotsPerWindow*tracedEvery; at += tracedEvery {
		for service := range services {
			spans = append(spans, fanOut(random, service, services, at, false)...)
		}
	}
	var decoder decode.Decoder
	require.NoError(t, decoder.Message("fleet", false, tracetest.Request(spans...)))
	merge, err := traces.NewMerge([][]byte{new(traces.Encoder).Encode(&decoder.Shapes, decoder.Spans)})
	require.NoError(t, err)
	totals := traces.Totals{Calls: calls.Table{}}
	for _, change := range merge.Finish(0).Changes {
		totals.Apply(change)
	}
	sheets := totals.Calls.Sheets()
	size := func(what string) {
		var plain, compressed int
		for _, sides := range sheets {
			sheet, err := calls.EncodeSheet(&sides[0], &sides[1])
			require.NoError(t, err)
			plain += len(sheet)
			compressed += len(zstd.EncodeTo(nil, sheet))
		}
		const edges = services * calleesEach
		fmt.Printf("  an edge in a window, %s: %d bytes, or %d with Zstandard\n", what, plain/edges, compressed/edges)
	}
	size("with slots")
	for _, sides := range sheets {
		for side := range sides {
			block := &sides[side]
			calls.DropPulses(block)
			block.List = slices.DeleteFunc(block.List, func(call *messages.Call) bool { return calls.Side(call.Side) == calls.Served })
		}
	}
	size("without")
}

func serviceName(i int) string { return fmt.Sprint("service-", i) }

func sendTracedFleet(t testing.TB, server *harness.Server, services int, end time.Time) {
	random := rand.New(rand.NewPCG(1, 0))
	var senders errgroup.Group
	senders.SetLimit(spanSenders)
	var batch []tracetest.Span
	for at := end.Add(-tracedTime); at.Before(end); at = at.Add(tracedEvery) {
		for service := range services {
			batch = append(batch, fanOut(random, service, services, at.Sub(tracetest.Epoch()), end.Sub(at) <= time.Minute)...)
			if len(batch) >= 8*requestSpans || service == services-1 {
				spans := batch
				senders.Go(func() error { return postSpans(server, tracetest.Request(spans...)) })
				batch = nil
			}
		}
	}
	require.NoError(t, senders.Wait())
}

// fanOut is a request in which a service calls each of its callees.
func fanOut(random *rand.Rand, service, services int, at time.Duration, faulty bool) []tracetest.Span {
	work := func() time.Duration { return time.Duration(5e6 * math.Exp(random.NormFloat64()/2)) }
	root := tracetest.Span{Trace: random.Uint64(), ID: 1, Service: serviceName(service), Name: "page", Kind: traces.Server, At: at, Duration: work()}
	spans := []tracetest.Span{root}
	for i := range calleesEach {
		callee := (service + 1 + i*i*i) % services
		failed := faulty && callee == faultyService || random.IntN(500) == 0
		server := tracetest.Span{
			Trace: root.Trace, ID: uint64(3 + 2*i), Parent: uint64(2 + 2*i), Service: serviceName(callee), Name: "get", Kind: traces.Server,
			At: at + spans[0].Duration, Duration: work(), Failed: failed,
		}
		client := server
		client.ID = server.Parent
		client.Parent = root.ID
		client.Service = root.Service
		client.Kind = traces.Client
		client.Duration += work() / 5
		spans[0].Duration += client.Duration
		spans[0].Failed = spans[0].Failed || failed
		spans = append(spans, client, server)
	}
	return spans
}
