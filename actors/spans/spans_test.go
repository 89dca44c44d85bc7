package spans_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/actors/spans"
	"github.com/svcmap/svcmap/internal/feeds/otlp"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/layers/traces/tracetest"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/query/explore"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/storage/archive"
	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
)

var allTime = topology.Range{To: topology.LastWindow + 1}

// flaky fails some writes, half of them after they were applied.
type flaky struct {
	sinks.Store
	every  atomic.Uint64
	writes atomic.Uint64
}

func (f *flaky) Write(ctx context.Context, namespace string, batches ...sinks.Batch) error {
	n := f.writes.Add(1)
	every := f.every.Load()
	if every == 0 || n%every != 0 {
		return f.Store.Write(ctx, namespace, batches...)
	}
	if n/every%2 == 0 {
		_ = f.Store.Write(ctx, namespace, batches...)
	}
	return errors.New("the store failed")
}

type member struct {
	*pipeline.Pipeline
	t     *testing.T
	store *flaky
}

func start(t *testing.T, config pipeline.Config) member {
	directory, err := live.New(live.Config{})
	require.NoError(t, err)
	store := &flaky{Store: memory.New()}
	config.Store = store
	config.Directory = directory
	config.OnDemand = true
	config.Blobs = blobs.InStore{Store: store}
	p := pipeline.New(config)
	require.NoError(t, p.Start(t.Context()))
	t.Cleanup(func() { assert.NoError(t, p.Stop(context.Background())) })
	return member{p, t, store}
}

func (m member) insist(try func() error) {
	for attempt := 0; ; attempt++ {
		err := try()
		if err == nil {
			return
		}
		require.Less(m.t, attempt, 200, err)
	}
}

func (m member) send(sent ...tracetest.Span) {
	m.insist(func() error {
		_, err := spans.NewReceiver(m.Env, m.Source).OTLP(m.t.Context(), otlp.Request{Body: tracetest.Request(sent...)})
		return err
	})
}

func (m member) settle() { m.insist(func() error { return m.Settle(m.t.Context()) }) }
func (m member) archive() {
	m.insist(func() error { return spans.WriteArchive(m.t.Context(), m.Env, false) })
}

func (m member) edges() map[string]uint64 {
	graph, err := query.New(m.Env).Graph(m.t.Context(), query.Scope{Span: allTime, At: time.Now(), View: topology.Resolved})
	require.NoError(m.t, err)
	edges := map[string]uint64{}
	for _, edge := range graph.Edges {
		edges[edge.Source+">"+edge.Target] = edge.Trace.Requests
	}
	return edges
}

func (m member) counter(name string) (sum uint64) {
	counters, err := catalog.Counters(m.t.Context(), m.store, calls.Trace, allTime)
	require.NoError(m.t, err)
	for _, window := range counters {
		sum += window[name]
	}
	return sum
}

func TestEverySpanCountsAndIsArchivedOnceThoughTheStoreFails(t *testing.T) {
	// The second has no room for an index.
	for seed, config := range []pipeline.Config{{Shards: 3}, {Shards: 1, Memory: 2000}} {
		fleet := tracetest.NewFleet(uint64(seed), 8)
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		var sent []tracetest.Span
		for trace := range 200 {
			sent = append(sent, fleet.Trace(time.Duration(trace/20)*5*time.Minute-200*time.Millisecond)...)
		}
		distinct := len(sent)
		sent = append(sent, sent[:500]...)
		random.Shuffle(len(sent), func(i, j int) { sent[i], sent[j] = sent[j], sent[i] })
		m := start(t, config)
		for batch := range slices.Chunk(sent, 200) {
			m.store.every.Store(uint64(31 + random.IntN(30)))
			m.send(batch...)
			m.settle()
			m.store.every.Store(uint64(5 + random.IntN(4)))
			m.archive()
		}
		assert.Equal(t, fleet.Truth, m.edges())
		assert.Equal(t, []uint64{uint64(distinct), 0}, []uint64{m.counter("spans"), m.counter("unpaired_spans")})
		var archived traces.Set
		whole, err := spans.Archive(m.Env).Read(t.Context(), archive.Scan{To: 1 << 60, MaxRows: 1 << 20, Into: &archived})
		require.NoError(t, err)
		assert.True(t, whole)
		assert.Len(t, archived.Spans, distinct)
	}
}

func TestALargeWindowIsTheSameInOneRoundOrMany(t *testing.T) {
	fleet := tracetest.NewFleet(1, 60)
	var sent []tracetest.Span
	for trace := range 600 {
		sent = append(sent, fleet.Trace(time.Duration(trace)*400*time.Millisecond)...)
	}
	// So most spans wait for their other halves, which then retract their calls.
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(sent), func(i, j int) { sent[i], sent[j] = sent[j], sent[i] })
	mapAfter := func(rounds int, now time.Time) []servicemap.Edge {
		m := start(t, pipeline.Config{Now: func() time.Time { return now }})
		for batch := range slices.Chunk(sent, len(sent)/rounds) {
			m.send(batch...)
			m.settle()
		}
		require.Equal(t, fleet.Truth, m.edges())
		graph, err := query.New(m.Env).Graph(t.Context(), query.Scope{Span: allTime, At: now, View: topology.Resolved})
		require.NoError(t, err)
		return graph.Edges
	}
	recent := tracetest.Epoch().Add(5 * time.Minute)
	whole := mapAfter(1, recent)
	assert.Equal(t, whole, mapAfter(30, recent), "with the totals in memory")
	assert.Equal(t, whole, mapAfter(30, recent.Add(time.Hour)), "with the totals read again for each round")
}

func TestADiagnosisChangesNoLaterAnswer(t *testing.T) {
	fleet := tracetest.NewFleet(1, 8)
	var sent []tracetest.Span
	for trace := range 200 {
		sent = append(sent, fleet.Trace(time.Duration(trace)*3*time.Second)...)
	}
	now := tracetest.Epoch().Add(10 * time.Minute)
	slots := calls.Slots{To: calls.SlotAt(now.Unix())}.Last(7 * time.Minute)
	scope := query.Scope{Span: slots.Windows(), Slots: slots, At: now, View: topology.Resolved}
	questions := map[string]func(*query.Engine) (any, error){
		"counts":  func(e *query.Engine) (any, error) { return e.Resolved(t.Context(), scope.Span, now, false) },
		"details": func(e *query.Engine) (any, error) { return e.Graph(t.Context(), scope) },
		"callers": func(e *query.Engine) (any, error) {
			around, err := e.Around(t.Context(), scope, sent[len(sent)/2].Service, topology.In, 0)
			return around.Edges, err
		},
		"history": func(e *query.Engine) (any, error) {
			source, target, _ := strings.Cut(slices.Min(slices.Collect(maps.Keys(fleet.Truth))), ">")
			history, err := e.History(t.Context(), scope, source, target)
			history.Status = servicemap.Status{}
			return history, err
		},
	}
	m := start(t, pipeline.Config{Shards: 2, Now: func() time.Time { return now }})
	m.send(sent...)
	m.settle()
	for name, ask := range questions {
		m.Env.Member.Drop(entity.Name)
		want, err := ask(query.New(m.Env))
		require.NoError(t, err)
		m.Env.Member.Drop(entity.Name)
		_, err = query.New(m.Env).Incidents(t.Context(), now)
		require.NoError(t, err)
		got, err := ask(query.New(m.Env))
		require.NoError(t, err)
		assert.Equal(t, want, got, name)
	}
}

func request(trace uint64, front, route, back string, failed bool) []tracetest.Span {
	sent := []tracetest.Span{
		{ID: 1, Service: front, Kind: traces.Server, Name: "home"},
		{ID: 2, Parent: 1, Service: front, Kind: traces.Client},
		{ID: 3, Parent: 2, Service: "api", Kind: traces.Server, Attributes: []string{"http.route", route}},
		{ID: 4, Parent: 3, Service: "api", Kind: traces.Client, Failed: failed, Duration: time.Duration(trace) * time.Millisecond, Attributes: []string{"peer.service", back}},
	}
	for i := range sent {
		sent[i].Trace = trace
	}
	return sent
}

func TestRequestPathsAreThoseThatWereTaken(t *testing.T) {
	m := start(t, pipeline.Config{Shards: 2})
	queue := []string{"messaging.destination.name", "jobs"}
	m.send(slices.Concat(request(1, "web", "/pay", "bank", true), request(2, "web", "/pay", "bank", false)[:2], request(3, "cron", "/report", "db", false))...)
	m.settle()
	m.archive() // so that trace 2 lies half in Parquet and half in the store
	m.send(append(slices.Concat(request(2, "web", "/pay", "bank", false), request(4, "web", "/pay", "bank", false)),
		tracetest.Span{Trace: 3, ID: 5, Parent: 3, Service: "api", Kind: traces.Producer, Attributes: queue},
		tracetest.Span{Trace: 5, ID: 1, Service: "mailer", Kind: traces.Consumer, Attributes: queue, Links: []uint64{3, 5}})...)
	m.settle()
	for range 2 {
		e := &explore.Explorer{Archive: spans.Archive(m.Env), Span: allTime}
		paths, err := e.Paths(t.Context(), "api", "", 10)
		require.NoError(t, err)
		var got []string
		for _, path := range paths.Paths {
			got = append(got, describe(path))
		}
		assert.Equal(t, []string{"3/1 web:home api:/pay bank:", "1/0 cron:home api:/report db:", "1/0 cron:home api:/report topic:jobs: mailer:"}, got)
		paths, err = e.Paths(t.Context(), "api", "/pay", 10)
		require.NoError(t, err)
		assert.Equal(t, []int{1, 3}, []int{paths.Total, paths.Traces})

		upstream, all, err := e.Upstream(t.Context(), "bank")
		require.NoError(t, err)
		assert.True(t, all)
		assert.Equal(t, map[string]bool{"web": true, "api": true}, upstream, "cron reaches it only on the map")

		examples, err := e.Examples(t.Context(), "api", "bank", 2)
		require.NoError(t, err)
		require.Len(t, examples.Examples, 2)
		assert.Equal(t, []string{tracetest.TraceID(1).String(), tracetest.TraceID(4).String()}, []string{examples.Examples[0].TraceID, examples.Examples[1].TraceID})
		m.archive()
	}
}

func describe(path servicemap.RequestPath) string {
	text := fmt.Sprintf("%d/%d", path.Traces, path.Errors)
	for _, step := range path.Steps {
		text += " " + step.Service + ":" + step.Endpoint
	}
	return text
}

func TestManyTracesAreSampled(t *testing.T) {
	m := start(t, pipeline.Config{})
	var sent []tracetest.Span
	for trace := range uint64(12_000) {
		sent = append(sent, request(trace+1, "web", "/pay", "bank", false)[2:]...)
	}
	m.send(sent...)
	m.settle()
	paths, err := (&explore.Explorer{Archive: spans.Archive(m.Env), Span: allTime}).Paths(t.Context(), "bank", "", 10)
	require.NoError(t, err)
	assert.True(t, paths.Sampled)
	assert.InEpsilon(t, 6000, paths.Paths[0].Traces, 0.1)
}
