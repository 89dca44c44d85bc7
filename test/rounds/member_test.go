// Package rounds_test runs the actors in one process, where a test can choose where each round and each fault falls.
package rounds_test

import (
	"context"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/test/harness"
)

type member struct {
	*pipeline.Pipeline
	t      *testing.T
	config pipeline.Config
	edited *editable
}

// editable is a directory whose inventory a test can replace.
type editable struct {
	*live.Directory
	current atomic.Pointer[inventory.Inventory]
}

func (e *editable) Inventory() *inventory.Inventory { return e.current.Load() }

// edit replaces the inventory, but not the properties.
func (m *member) edit(text string) {
	loaded, err := inventory.Load(harness.File(m.t, "inventory.csv", []byte(text)))
	require.NoError(m.t, err)
	m.edited.current.Store(loaded)
}

func start(t *testing.T, store sinks.Store, inventory []byte, shards, memory int) *member {
	t.Helper()
	var files []string
	if len(inventory) > 0 {
		files = []string{harness.File(t, "inventory.csv", inventory)}
	}
	directory, err := live.New(live.Config{Files: files})
	require.NoError(t, err)
	m := &member{t: t, edited: &editable{Directory: directory}}
	m.edited.current.Store(directory.Inventory())
	began := time.Now()
	m.config = pipeline.Config{
		Store: store, Directory: m.edited, OnDemand: true, Shards: shards, Memory: memory,
		Now: func() time.Time { return noon.Add(12*time.Hour + time.Since(began)) },
	}
	m.restart()
	t.Cleanup(func() { require.NoError(t, m.Stop(context.Background())) })
	return m
}

// restart forgets all but the store.
func (m *member) restart() {
	if m.Pipeline != nil {
		require.NoError(m.t, m.Stop(m.t.Context()))
	}
	m.Pipeline = pipeline.New(m.config)
	require.NoError(m.t, m.Start(m.t.Context()))
}

func (m *member) commit(log string, claims source.Claims) error {
	batch := m.Source.Begin(summing.Rules{Feed: "test"})
	options := readers.Options{Others: m.Source.Layers, Divert: func(name, format string, content io.Reader) error {
		return batch.Others.Read(name, format, content, m.t.Context().Err)
	}}
	require.NoError(m.t, readers.NewDecoder(options).Decode("log", []byte(log), batch))
	require.Empty(m.t, batch.Records().Problems)
	return batch.Commit(m.t.Context(), claims)
}

// collector is a sink that keeps the records.
type collector struct{ records []flow.Record }

func (c *collector) Accept(records []flow.Record) { c.records = append(c.records, records...) }

func (*collector) Skip(flow.Skip) {}

func decode(t *testing.T, log string) []flow.Record {
	var all collector
	require.NoError(t, readers.NewDecoder(readers.Options{}).Decode("log", []byte(log), &all))
	return all.records
}

func (m *member) accept(records []flow.Record, claims source.Claims) error {
	batch := m.Source.Begin(summing.Rules{Feed: "test"})
	for some := range slices.Chunk(records, 128) {
		batch.Accept(some)
	}
	return batch.Commit(m.t.Context(), claims)
}

// settleWith adds records, and brings the map up to date.
func (m *member) settleWith(records ...flow.Record) {
	require.NoError(m.t, m.accept(records, source.Claims{}))
	require.NoError(m.t, m.Settle(m.t.Context()))
}

func (m *member) graph(view topology.View) *servicemap.Map {
	scope := query.Scope{Span: topology.Range{To: topology.LastWindow}, At: noon.AddDate(1, 0, 0), View: view}
	graph, err := query.New(m.Env).Graph(m.t.Context(), scope)
	require.NoError(m.t, err)
	return graph
}
