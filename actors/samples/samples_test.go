package samples_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/actors/samples"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/decode"
	"github.com/svcmap/svcmap/internal/layers/ipc/ipctest"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/sinktest"
)

const (
	firstWindow = topology.Window(5_890_896)
	windows     = 24
)

// truth is the requests and errors of each caller in each window.
type truth map[string][2]uint64

func (t truth) add(w topology.Window, caller string, requests, errors uint64) {
	key := fmt.Sprint(w, caller)
	if requests > 0 {
		t[key] = [2]uint64{t[key][0] + requests, t[key][1] + errors}
	}
}

// pause is the seconds between two scrapes. Some are longer than a lane looks back.
var pause = rapid.OneOf(rapid.Int64Range(100, 700), rapid.Int64Range(100, 700), rapid.Int64Range(700, 3000))

// scrapes simulates pods that restart, and whose series of errors appears only with the first error.
func scrapes(t *rapid.T) (all []ipctest.Sample, want truth) {
	want = truth{}
	for pod := range rapid.IntRange(1, 4).Draw(t, "pods") {
		caller := fmt.Sprint("web", pod%3)
		counts := [2]uint64{1000, 0}
		at := firstWindow.Start().Unix() + rapid.Int64Range(0, 900).Draw(t, "first")
		for first := true; topology.WindowAt(at) < firstWindow+windows; at, first = at+pause.Draw(t, "pause"), false {
			grown := [2]uint64{rapid.Uint64Range(1, 50).Draw(t, "ok"), rapid.Uint64Range(0, 1).Draw(t, "failed")}
			// Only a restart that lowers the counters can be seen.
			if counts[0] > grown[0] && counts[1] == 0 && rapid.IntRange(0, 4).Draw(t, "restart") == 0 {
				counts[0] = 0
			}
			for i, code := range []string{"200", "500"} {
				if counts[i] += grown[i]; counts[i] > 0 {
					labels := ipctest.Istio("istio_requests_total", "source", caller, "cart", "instance", fmt.Sprint(pod), "response_code", code)
					all = append(all, ipctest.Sample{Labels: labels, Millis: at * 1000, Value: float64(counts[i])})
				}
			}
			if !first {
				want.add(topology.WindowAt(at), "shop/"+caller, grown[0]+grown[1], grown[1])
			}
		}
	}
	return all, want
}

func TestCountsDoNotDependOnTheRun(t *testing.T) {
	catalog := ipc.NewCatalog(nil)
	directory, err := live.New(live.Config{})
	require.NoError(t, err)
	rapid.Check(t, func(t *rapid.T) {
		ctx := context.Background()
		all, want := scrapes(t)
		all = append(all, rapid.SliceOfN(rapid.SampledFrom(all), 0, 10).Draw(t, "repeats")...)
		if rapid.Bool().Draw(t, "shuffled") {
			all = rapid.Permutation(all).Draw(t, "order")
		}
		store := sinktest.Wrap(memory.New())
		config := pipeline.Config{
			Store: store, Directory: directory, OnDemand: true, Shards: rapid.IntRange(1, 3).Draw(t, "shards"), OneRun: rapid.Bool().Draw(t, "one run"),
		}
		p := pipeline.New(config)
		require.NoError(t, p.Start(ctx))
		defer func() { require.NoError(t, p.Stop(ctx)) }()
		for batch := range slices.Chunk(all, rapid.IntRange(1, 20).Draw(t, "batch")) {
			collector := catalog.Collect(ipc.Rules{Shards: p.Env.Shards})
			_, err := decode.RemoteWrite2(ipctest.Encode(2, batch...), collector)
			require.NoError(t, err)
			encoded, err := samples.Drain(collector, "test")
			require.NoError(t, err)
			require.NoError(t, p.Source.Commit(ctx, encoded, source.Claims{}))
			switch event := rapid.IntRange(0, 19).Draw(t, "event"); {
			case event < 15:
				require.NoError(t, p.Settle(ctx))
			case event < 18:
				failRound(ctx, t, p, store)
			case event == 18:
				require.NoError(t, p.Stop(ctx))
				p = pipeline.New(config)
				require.NoError(t, p.Start(ctx))
			}
		}
		require.NoError(t, p.Settle(ctx))
		require.Equal(t, want, counted(ctx, t, p))
	})
}

// failRound fails one write of a round, before or after it is applied.
func failRound(ctx context.Context, t *rapid.T, p *pipeline.Pipeline, store *sinktest.Faulty) {
	left := rapid.IntRange(1, 20).Draw(t, "write")
	fault := rapid.SampledFrom([]sinktest.Fault{sinktest.FailBefore, sinktest.FailAfter}).Draw(t, "fault")
	store.FailWrites(func(string, []sinks.Batch) sinktest.Fault {
		left--
		if left == 0 {
			return fault
		}
		return sinktest.None
	})
	defer store.FailWrites(nil)
	if err := p.Settle(ctx); err != nil {
		require.ErrorContains(t, err, sinktest.ErrInjected.Error())
	}
}

func counted(ctx context.Context, t *rapid.T, p *pipeline.Pipeline) truth {
	got := truth{}
	for w := firstWindow; w < firstWindow+windows; w++ {
		graph, err := query.New(p.Env).Graph(ctx, query.Scope{Span: topology.Range{From: w, To: w + 1}, At: p.Env.Now(), View: topology.Resolved})
		require.NoError(t, err)
		for _, edge := range graph.Edges {
			got.add(w, edge.Source, edge.IPC.Requests, edge.IPC.Errors)
		}
	}
	return got
}
