// Package actortest starts a member of one process, on which a test can send each message itself.
package actortest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Window is in the middle of its period. A member's clock begins at its end.
const Window = topology.Window(5_890_860)

// Only starts a member that has no kinds but these, and one lane for each stage.
func Only(t testing.TB, store sinks.Store, kinds func(*actors.Env) []cluster.Kind) *actors.Env {
	env := pipeline.NewEnv(pipeline.Config{Store: store, Now: (Window + 1).Start})
	env.Shards = 1
	env.Member.Register(kinds(env)...)
	require.NoError(t, env.History.Open(t.Context()))
	require.NoError(t, env.Member.Start(t.Context()))
	t.Cleanup(func() { require.NoError(t, env.Member.Stop(context.Background())) })
	return env
}

// Member has all the kinds. Its lanes work only when they are asked.
type Member struct {
	*pipeline.Pipeline
	t      testing.TB
	passed atomic.Int64
}

// Start takes an inventory in CSV, which may be empty.
func Start(t testing.TB, store sinks.Store, inventory string) *Member {
	var files []string
	if inventory != "" {
		files = []string{filepath.Join(t.TempDir(), "inventory.csv")}
		require.NoError(t, os.WriteFile(files[0], []byte(inventory), 0o600))
	}
	directory, err := live.New(live.Config{Files: files})
	require.NoError(t, err)
	m := &Member{t: t}
	now := func() time.Time { return (Window + 1).Start().Add(time.Duration(m.passed.Load())) }
	m.Pipeline = pipeline.New(pipeline.Config{
		Store: store, Directory: directory, OnDemand: true, Now: now, History: rollup.DefaultPolicy(),
	})
	require.NoError(t, m.Start(t.Context()))
	t.Cleanup(func() { require.NoError(t, m.Stop(context.Background())) })
	return m
}

// Pass moves the member's clock on.
func (m *Member) Pass(d time.Duration) { m.passed.Add(int64(d)) }

// Call is a record of 100 bytes in Window, from one address to another. More is further fields of JSON.
func Call(caller, callee string, more ...string) string {
	return CallIn(Window, caller, callee, more...)
}

// CallIn is Call in another window.
func CallIn(w topology.Window, caller, callee string, more ...string) string {
	const format = `{"time":%d,"src":%q,"dst":%q,"src_port":40000,"dst_port":443,"bytes":100,"packets":1`
	fields := append([]string{fmt.Sprintf(format, w.Start().Unix(), caller, callee)}, more...)
	return strings.Join(fields, ",") + "}"
}

// Address gives each number an address of its own.
func Address(n int) string { return fmt.Sprintf("10.1.%d.%d", n/250, 1+n%250) }

// Accept stores records as one segment.
func (m *Member) Accept(records ...string) {
	batch := m.Source.Begin(summing.Rules{Feed: "test"})
	log := strings.Join(records, "\n") + "\n"
	require.NoError(m.t, readers.NewDecoder(readers.Options{}).Decode("log", []byte(log), batch))
	require.Empty(m.t, batch.Records().Problems)
	require.NoError(m.t, batch.Commit(m.t.Context(), source.Claims{}))
}

// Show is Accept, and returns once the map has the records.
func (m *Member) Show(records ...string) {
	m.Accept(records...)
	require.NoError(m.t, m.Settle(m.t.Context()))
}

// Advance asks a stage's one lane for a round. The request may be nil.
func Advance(ctx context.Context, env *actors.Env, stage layout.Stage, request *messages.Advance) (*messages.Advanced, error) {
	if request == nil {
		request = &messages.Advance{Pace: messages.Advance_AWAITED}
	}
	request.Inboxes = inbox.Every
	return cluster.Reply[*messages.Advanced](env.Member.Ask(ctx, lane.Name, layout.LaneOf(stage, 0).String(), request))
}

// Counted asks a node for the bytes that it sent to each callee in Window. It may name the callees that matter.
func (m *Member) Counted(node string, callees ...string) map[string]uint64 {
	selection := entity.Select(topology.Range{From: Window, To: Window + 1}, topology.Out, topology.Resolved)
	request := &messages.GetCounted{Selection: selection, Callees: callees}
	links, err := cluster.Reply[*messages.Links](m.Env.Member.Ask(m.t.Context(), entity.Name, node, request))
	require.NoError(m.t, err)
	bytes := map[string]uint64{}
	for flow := range topology.Flows(links, topology.Out) {
		bytes[flow.Callee.Node()] += flow.Ends[topology.AtCaller].Bytes
	}
	return bytes
}
