package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/internal/base/pause"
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

// diagnosisOfAFleet times diagnoses of a fleet in which one service is failing: on a server with the default settings while
// spans keep arriving, and as the first question after a restart.
func diagnosisOfAFleet(b *bench) error {
	return once(func(t testing.TB) {
		reportSlotBytes(t)
		server := b.serve(t)
		fleet := &tracedFleet{services: b.edges / calleesEach, random: rand.New(rand.NewPCG(1, 0))}
		fleet.faultAt = time.Now().Truncate(tracedEvery)
		fleet.next = fleet.faultAt.Add(-tracedTime)
		report("taking in the past", b.costOf(t, "diagnosis-spans", func() {
			fleet.sendUntil(t, server, fleet.faultAt)
			settle(t, server)
		}, server))

		stop := fleet.flow(t, server)
		defer stop()
		time.Sleep(max(time.Until(fleet.faultAt.Add(time.Minute)), 2*tracedEvery))
		diagnose := func() {
			var found servicemap.Diagnosis
			require.NoError(t, json.Unmarshal([]byte(server.OK(http.MethodGet, "/v1/diagnosis", nil)), &found))
			require.Len(t, found.Causes, 1, found.Summary)
			require.Equal(t, serviceName(faultyService), found.Causes[0].ID)
		}
		var seconds timings
		busy := b.costOf(t, "diagnosis", func() {
			for range 3 * b.runs {
				began := time.Now()
				diagnose()
				seconds = append(seconds, time.Since(began).Seconds())
				time.Sleep(1370 * time.Millisecond) // so that they fall at any point of the server's own work
			}
		}, server)
		fmt.Printf("  %.2f cores, with the spans, the watches and these questions; peak %.0f MiB\n", busy.CPU/busy.Wall, peakMiB(t, server))
		b.verdict(seconds.quantile(0.5) < 1, "a diagnosis: %.2f s, at worst %.2f s of %d, target under 1 s",
			seconds.quantile(0.5), slices.Max(seconds), len(seconds))

		stop()
		require.Zero(t, server.Stop())
		server.Start()
		first := b.costOf(t, "diagnosis-cold", diagnose, server)
		b.verdict(first.Wall < 2, "the first after a restart: %.2f s, for %.2f s of CPU, target under 2 s", first.Wall, first.CPU)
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
	sheets := maps.Collect(totals.Calls.Sheets())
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

// tracedFleet has each service serve one request in each slot, one service after another.
type tracedFleet struct {
	services int
	random   *rand.Rand
	faultAt  time.Time
	// next is the time of the next request, and turn its service.
	next time.Time
	turn int
}

func (f *tracedFleet) sendUntil(t testing.TB, server *harness.Server, end time.Time) {
	var senders errgroup.Group
	senders.SetLimit(spanSenders)
	for f.next.Before(end) {
		var spans []tracetest.Span
		for f.next.Before(end) && len(spans) < 8*requestSpans {
			spans = append(spans, fanOut(f.random, f.turn, f.services, f.next.Sub(tracetest.Epoch()), !f.next.Before(f.faultAt))...)
			f.turn = (f.turn + 1) % f.services
			f.next = f.next.Add(tracedEvery / time.Duration(f.services))
		}
		senders.Go(func() error { return postSpans(server, tracetest.Request(spans...)) })
	}
	assert.NoError(t, senders.Wait())
}

// flow sends the spans as they happen, until it is stopped.
func (f *tracedFleet) flow(t testing.TB, server *harness.Server) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var sender sync.WaitGroup
	sender.Go(func() {
		for pause.For(ctx, time.Second/requestsPerSecond) {
			f.sendUntil(t, server, time.Now())
		}
	})
	return func() {
		cancel()
		sender.Wait()
	}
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
