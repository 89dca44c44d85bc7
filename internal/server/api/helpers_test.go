package api_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/test/harness"
)

// start is 2026-01-01T10:00:00Z.
const start = 1767261600

func minute(n int) time.Time { return time.Unix(start+60*int64(n), 0).UTC() }

// server is the API over a pipeline whose clock, store and inventory the test controls.
type server struct {
	t         testing.TB
	url       string
	inventory string
	pipeline  *pipeline.Pipeline
	engine    *query.Engine
	store     *failingStore
	now       atomic.Int64
	// traced counts the traces made, which gives each an id.
	traced int
}

// failingStore fails the scans of the keys that hold a name.
type failingStore struct {
	sinks.Store
	fault atomic.Pointer[func(from []byte) error]
	// broken names a namespace all of whose reads fail.
	broken atomic.Pointer[string]
}

func (s *failingStore) Get(ctx context.Context, namespace, id string, keys ...[]byte) ([][]byte, error) {
	if broken := s.broken.Load(); broken != nil && *broken == namespace {
		return nil, errBroken
	}
	return s.Store.Get(ctx, namespace, id, keys...)
}

func (s *failingStore) Scan(ctx context.Context, namespace, id string, keys sinks.Range, limit int) (sinks.Page, error) {
	if broken := s.broken.Load(); broken != nil && *broken == namespace {
		return sinks.Page{}, errBroken
	}
	if fault := s.fault.Load(); fault != nil {
		if err := (*fault)(keys.From); err != nil {
			return sinks.Page{}, err
		}
	}
	return s.Store.Scan(ctx, namespace, id, keys, limit)
}

func serve(t testing.TB, inventory string, limits api.Limits) *server {
	return serveWithHistory(t, inventory, limits, rollup.Policy{})
}

func serveWithHistory(t testing.TB, inventory string, limits api.Limits, history rollup.Policy) *server {
	s := &server{t: t, inventory: filepath.Join(t.TempDir(), "inventory.csv"), store: &failingStore{Store: memory.New()}}
	s.setClock(minute(59))
	require.NoError(t, os.WriteFile(s.inventory, []byte(inventory), 0o644))
	directory, err := live.New(live.Config{Files: []string{s.inventory}, Poll: 10 * time.Millisecond})
	require.NoError(t, err)
	go directory.Run(t.Context())
	s.pipeline = pipeline.New(pipeline.Config{
		Store: s.store, Directory: directory, OnDemand: true, History: history,
		Now: func() time.Time { return time.Unix(s.now.Load(), 0) },
	})
	require.NoError(t, s.pipeline.Start(t.Context()))
	t.Cleanup(func() { require.NoError(t, s.pipeline.Stop(context.Background())) })
	mux := http.NewServeMux()
	s.engine = query.New(s.pipeline.Env)
	api.Register(humago.New(mux, huma.DefaultConfig("svcmap", "1")), s.engine, limits)
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)
	s.url = web.URL
	return s
}

func serveFleet(t testing.TB, config simulator.Config) (*server, *simulator.Fleet) {
	fleet, err := simulator.Generate(config)
	require.NoError(t, err)
	s := serve(t, string(harness.Bytes(t, fleet.WriteInventory)), api.Limits{})
	s.setClock(config.Start.Add(config.Duration - time.Second))
	s.ingest("files", string(harness.Bytes(t, func(w io.Writer) error { return fleet.Write(w, simulator.AWSExtended) })))
	return s, fleet
}

func (s *server) setClock(now time.Time) { s.now.Store(now.Unix()) }

func (s *server) ingest(feed, log string) {
	s.t.Helper()
	batch := s.pipeline.Source.Begin(summing.Rules{Feed: feed})
	require.NoError(s.t, readers.Split("log", strings.NewReader(log), readers.Options{}, func(chunk flow.Chunk) error { return chunk.Decode(batch) }))
	require.NoError(s.t, batch.Commit(s.t.Context(), source.Claims{}))
	require.NoError(s.t, s.pipeline.Settle(s.t.Context()))
}

// editInventory returns once the entities have the new properties.
func (s *server) editInventory(text string) {
	report := s.pipeline.Env.Progress.Last()
	require.NoError(s.t, os.WriteFile(s.inventory, []byte(text), 0o644))
	require.Eventually(s.t, func() bool {
		settled := s.pipeline.Settle(s.t.Context()) == nil
		for last := s.pipeline.Env.Progress.Last(); report != last; {
			report = report.Next
			if len(report.Enriched) > 0 {
				return settled
			}
		}
		return false
	}, time.Minute, 10*time.Millisecond)
}

// forget makes the entities read the store again.
func (s *server) forget() { s.pipeline.Env.Member.Drop(entity.Name) }

func (s *server) request(path string) (int, string) {
	s.t.Helper()
	response, err := http.Get(s.url + path)
	require.NoError(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return response.StatusCode, string(body)
}

func get[T any](s *server, path string) *T {
	s.t.Helper()
	status, body := s.request(path)
	require.Equal(s.t, http.StatusOK, status, body)
	require.NotContains(s.t, body, "null", "an empty list is []")
	answer := new(T)
	require.NoError(s.t, json.Unmarshal([]byte(body), answer))
	return answer
}

func (s *server) edges(path string) []string {
	s.t.Helper()
	return spell(get[servicemap.Map](s, path).Edges)
}

func spell(edges []servicemap.Edge) (spelled []string) {
	for _, edge := range edges {
		spelled = append(spelled, fmt.Sprintf("%s>%s %d", edge.Source, edge.Target, edge.Network.Bytes))
	}
	return spelled
}
