// Package rounds_test runs the actors in one process, where a test can choose where each round and each fault falls.
package rounds_test

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors/source"
	"github.com/svcmap/svcmap/internal/enrich"
	"github.com/svcmap/svcmap/internal/pipeline"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/readers"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/summing"
	"github.com/svcmap/svcmap/internal/topology"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/test/harness"
)

type member struct {
	*pipeline.Pipeline
	t      *testing.T
	config pipeline.Config
}

func start(t *testing.T, store sinks.Store, inventory []byte, shards, memory int) *member {
	t.Helper()
	var files []string
	if len(inventory) > 0 {
		files = []string{harness.File(t, "inventory.csv", inventory)}
	}
	directory, err := enrich.New(enrich.Config{Files: files})
	require.NoError(t, err)
	m := &member{t: t, config: pipeline.Config{Store: store, Directory: directory, OnDemand: true, Shards: shards, Memory: memory}}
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

func (m *member) graph(view topology.View) *servicemap.Map {
	scope := query.Scope{Span: topology.Span{To: topology.LastWindow}, At: time.Now(), View: view}
	graph, err := query.New(m.Env).Graph(m.t.Context(), scope)
	require.NoError(m.t, err)
	return graph
}
