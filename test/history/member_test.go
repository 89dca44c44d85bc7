// Package history_test runs the actors in one process, with a clock that the test moves.
package history_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/test/harness"
)

const day = 24 * time.Hour

type clock struct{ unix atomic.Int64 }

func clockAt(t time.Time) *clock {
	c := &clock{}
	c.unix.Store(t.Unix())
	return c
}

func (c *clock) now() time.Time           { return time.Unix(c.unix.Load(), 0) }
func (c *clock) advance(by time.Duration) { c.unix.Add(int64(by / time.Second)) }

type member struct {
	*pipeline.Pipeline
	t      *testing.T
	config pipeline.Config
	engine *query.Engine
	sent   int
}

func start(t *testing.T, inventory []byte, config pipeline.Config) *member {
	t.Helper()
	directory, err := live.New(live.Config{Files: []string{harness.File(t, "inventory.csv", inventory)}})
	require.NoError(t, err)
	config.Directory = directory
	config.OnDemand = true
	m := &member{t: t, config: config}
	m.restart()
	t.Cleanup(func() { require.NoError(t, m.Stop(context.Background())) })
	return m
}

// restart forgets all but the store.
func (m *member) restart() {
	if m.Pipeline != nil {
		// The test's days pass between two of the member's own refreshes, and would seem an outage.
		require.NoError(m.t, m.Env.History.Refresh(m.t.Context()))
		require.NoError(m.t, m.Stop(m.t.Context()))
	}
	m.Pipeline = pipeline.New(m.config)
	require.NoError(m.t, m.Start(m.t.Context()))
	m.engine = query.New(m.Env)
}

// send stores an input once, however often the store fails.
func (m *member) send(input []byte) {
	m.sent++
	claims := source.Claims{Group: "test", Changes: []source.Claim{{Name: fmt.Sprint(m.sent), After: []byte("done")}}}
	for stored := false; !stored; {
		batch := m.Source.Begin(summing.Rules{Feed: "test", NeedTime: true})
		options := readers.Options{Others: m.Source.Layers, Divert: func(name, format string, content io.Reader) error {
			return batch.Others.Read(name, format, content, m.t.Context().Err)
		}}
		require.NoError(m.t, readers.NewDecoder(options).Decode("input", input, batch))
		require.Empty(m.t, batch.Records().Problems)
		err := batch.Commit(m.t.Context(), claims)
		stored = err == nil || errors.Is(err, sinks.ErrConflict)
	}
}

func (m *member) scope(span topology.Range, view topology.View) query.Scope {
	return query.Scope{Span: span, At: m.Env.Now(), View: view}
}

// ask leaves out what depends on the run.
func (m *member) ask(span topology.Range, view topology.View) *servicemap.Map {
	answer, err := m.engine.Map(m.t.Context(), m.scope(span, view))
	require.NoError(m.t, err)
	answer.Freshness = nil
	return answer
}
