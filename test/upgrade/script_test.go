//go:build unix

package upgrade_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/engines"
)

const (
	day       = 24 * time.Hour
	coldAfter = 3 * day
)

// A stage is one life of a member. Either version can play it.
type stage struct {
	Now       time.Time
	Inventory []string
	Inputs    [][]byte
	Settle    bool
	// Tidy holds the pauses, after each of which all maintenance that is due is done.
	Tidy []time.Duration
	// Cut holds only for the first release.
	Cut cut
}

// A cut stops the work after so many writes of one kind: to a namespace, of an "expiry", or to "close" a round.
type cut struct {
	Write string
	After int
}

// place is where a store and its cold tier are.
type place struct {
	DataDir, URL, Blobs string
}

// shards is the number that the first release gave a store of this engine.
func (p place) shards() int {
	if p.URL != "" {
		return 6
	}
	return 1
}

func (p place) open(t *testing.T) *engines.Store {
	config := engines.Config{DataDir: p.DataDir}
	if p.URL != "" {
		config.URLs = []string{p.URL}
	}
	store, err := engines.Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

// playReleased has the first release write the store.
func (p place) playReleased(t *testing.T, stages ...stage) {
	fields := map[string]any{"Store": p, "Shards": p.shards(), "ColdAfter": coldAfter, "Stages": stages}
	script, err := json.Marshal(fields)
	require.NoError(t, err)
	player := exec.CommandContext(t.Context(), released(t, "player"))
	player.Stdin = bytes.NewReader(script)
	output, err := player.CombinedOutput()
	require.NoError(t, err, string(output))
}

// member runs this version.
type member struct {
	*pipeline.Pipeline
	t      *testing.T
	passed atomic.Int64
}

func newMember(t *testing.T, store sinks.Store, folder string, shards int, s stage) *member {
	directory, err := live.New(live.Config{Files: s.Inventory})
	require.NoError(t, err)
	policy := rollup.DefaultPolicy()
	policy.ColdAfter = rollup.Age(coldAfter)
	m := &member{t: t}
	m.Pipeline = pipeline.New(pipeline.Config{
		Store: store, Directory: directory, OnDemand: true, Shards: shards, Blobs: blobs.Folder(folder), History: policy,
		Now: func() time.Time { return s.Now.Add(time.Duration(m.passed.Load())) },
	})
	return m
}

// play returns what the map is after the stage.
func (m *member) play(s stage) answers {
	ctx := m.t.Context()
	require.NoError(m.t, m.Start(ctx))
	defer func() { require.NoError(m.t, m.Stop(context.Background())) }()
	for _, input := range s.Inputs {
		require.NoError(m.t, m.commit(input))
	}
	require.NoError(m.t, m.Retry(ctx, false))
	for _, pause := range s.Tidy {
		m.passed.Add(int64(pause))
		require.NoError(m.t, m.Tidy(ctx))
	}
	return m.answers()
}

func (m *member) commit(input []byte) error {
	batch := m.Source.Begin(summing.Rules{Feed: "test"})
	divert := func(name, format string, content io.Reader) error {
		return batch.Others.Read(name, format, content, m.t.Context().Err)
	}
	err := readers.NewDecoder(readers.Options{Others: m.Source.Layers, Divert: divert}).Decode("log", input, batch)
	return errors.Join(err, batch.Commit(m.t.Context(), source.Claims{}))
}

// answers holds the edges of all time in each view, as lines of JSON.
type answers map[topology.View][]string

func (m *member) answers() answers {
	all := answers{}
	for _, view := range []topology.View{topology.Resolved, topology.Physical, topology.Denials} {
		scope := query.Scope{Span: topology.Range{To: topology.LastWindow}, At: noon.AddDate(1, 0, 0), View: view}
		graph, err := query.New(m.Env).Graph(m.t.Context(), scope)
		require.NoError(m.t, err)
		for _, edge := range graph.Edges {
			line, err := json.Marshal(edge)
			require.NoError(m.t, err)
			all[view] = append(all[view], string(line))
		}
	}
	return all
}

func requireSame(t *testing.T, want, got answers, when string) {
	t.Helper()
	for view := range want {
		missing := without(want[view], got[view])
		extra := without(got[view], want[view])
		require.Equal(t, missing, extra, "%s, in view %d of %d edges", when, view, len(want[view]))
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}
