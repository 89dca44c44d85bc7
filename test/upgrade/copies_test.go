//go:build unix

package upgrade_test

import (
	"context"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/server"
	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/sinktest"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

func succeed(t *testing.T, args ...string) {
	t.Helper()
	result := harness.Run(t, args...)
	require.Zero(t, result.Status, result.Stdout+result.Stderr)
}

// The lanes have pending segments, waiting windows, a segment set aside and evidence, when the store is copied.
func TestTheLanesWorkOutlastsABackupAndAMigration(t *testing.T) {
	t.Parallel()
	postgres := testenv.StartPostgres(t)
	all := simulate(t, noon, 30*time.Minute)
	s := interrupted(all, cut{"trace_memos", 0})
	want := s.expected(t, 6)
	at := place{URL: postgres.NewDatabase(), Blobs: t.TempDir()}
	at.playReleased(t, s.before...)
	leaveWorkOfEveryKind(t, at, s.after[0])

	// Its lanes cannot work, so all of that is still there when it is copied.
	backup := filepath.Join(t.TempDir(), "backup")
	migrated := place{URL: postgres.NewDatabase(), Blobs: at.Blobs}
	server := serveWithStuckLanes(t, at)
	succeed(t, "store", "verify", "--server", server.URL())
	succeed(t, "store", "backup", backup, "--server", server.URL())
	succeed(t, "store", "migrate", "start", "--target", migrated.URL, "--server", server.URL())
	succeed(t, "store", "migrate", "promote", "--server", server.URL())
	succeed(t, "store", "migrate", "retire", "--server", server.URL())
	require.NoError(t, server.Drain())
	restored := place{URL: postgres.NewDatabase(), Blobs: t.TempDir()}
	succeed(t, "store", "restore", backup, "--store", restored.URL, "--blobs", restored.Blobs)

	for _, copied := range []place{restored, migrated} {
		store := copied.open(t)
		requireWorkOfEveryKind(t, store)
		s.check(t, copied, store, want)
	}
}

// leaveWorkOfEveryKind upgrades the store. One lane sets a segment aside, one derives, and one only merges.
func leaveWorkOfEveryKind(t *testing.T, at place, s stage) {
	ctx := t.Context()
	store := at.open(t)
	require.NoError(t, takeOver(ctx, store))
	m := newMember(t, store, at.Blobs, at.shards(), s)
	require.NoError(t, m.Start(ctx))
	defer func() { require.NoError(t, m.Stop(context.Background())) }()
	lanes := m.Env.Lanes(layout.Stage(calls.Network))
	items, _, err := inbox.List(ctx, store, inbox.Every, lanes[0].Pending(), 1000)
	require.NoError(t, err)
	segment := slices.IndexFunc(items, func(item inbox.Item) bool { return item.Notice == nil })
	require.NoError(t, inbox.SetAside(ctx, store, items[segment]))
	ledger, err := inbox.TakeOver(ctx, store, lanes[0])
	require.NoError(t, err)
	ledger.Aside = &messages.SetAside{Segments: 1, OldestCause: 1, Why: "it failed"}
	require.NoError(t, ledger.Save(ctx, sinks.Batch{}))
	for i, pace := range []messages.Advance_Pace{messages.Advance_AWAITED, messages.Advance_MERGE_ONLY} {
		advance := &messages.Advance{Inboxes: inbox.Every, Pace: pace}
		_, err := m.Env.Member.Ask(ctx, lane.Name, lanes[1+i].String(), advance)
		require.NoError(t, err)
	}
	requireWorkOfEveryKind(t, store)
}

func requireWorkOfEveryKind(t *testing.T, store sinks.Store) {
	flows := func(shard int) layout.Lane { return layout.LaneOf(layout.Stage(calls.Network), shard) }
	for name, keys := range map[string]sinks.Range{"aside": flows(0).Aside(), "pending": flows(3).Pending()} {
		items, _, err := inbox.List(t.Context(), store, inbox.Every, keys, 1)
		require.NoError(t, err)
		require.NotEmpty(t, items, name)
	}
	ledger, err := inbox.ReadLedger(t.Context(), store, flows(2))
	require.NoError(t, err)
	require.NotEmpty(t, rollup.DecodeRuns(ledger.Waiting))
	stamp, err := layout.Evidence(0, 0, topology.WindowAt(noon.Unix()).Period()).Get(t.Context(), store)
	require.NoError(t, err)
	require.NotNil(t, stamp)
}

func serveWithStuckLanes(t *testing.T, at place) *server.Server {
	stick := func(store sinks.Store) sinks.Store {
		stuck := sinktest.Wrap(store)
		stuck.FailWrites(func(namespace string, _ []sinks.Batch) sinktest.Fault {
			if namespace == layout.Segments {
				return sinktest.FailBefore
			}
			return sinktest.None
		})
		return stuck
	}
	s, err := server.New(server.Config{
		Listen: "127.0.0.1:0", DataDir: t.TempDir(), Stores: []string{at.URL}, Blobs: blobs.Bucket{URL: at.Blobs},
		History: rollup.DefaultPolicy(), Now: func() time.Time { return noon.Add(3 * time.Hour) }, WrapStore: stick,
	})
	require.NoError(t, err)
	require.NoError(t, s.Start(t.Context()))
	t.Cleanup(func() { _ = s.Drain() }) // the test has checked it, unless it failed
	return s
}
