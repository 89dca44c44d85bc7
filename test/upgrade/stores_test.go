//go:build unix

package upgrade_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/internal/storage/upgrade"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/sinktest"
	"github.com/svcmap/svcmap/test/testenv"
)

// onEachEngine gives the test a way to make empty stores.
func onEachEngine(t *testing.T, test func(t *testing.T, empty func(*testing.T) place)) {
	t.Parallel()
	t.Run("pebble", func(t *testing.T) {
		test(t, func(t *testing.T) place { return place{DataDir: t.TempDir(), Blobs: t.TempDir()} })
	})
	t.Run("postgres", func(t *testing.T) {
		postgres := testenv.StartPostgres(t)
		test(t, func(t *testing.T) place { return place{URL: postgres.NewDatabase(), Blobs: t.TempDir()} })
	})
}

// A story is what the first release plays, and what this version plays after it.
type story struct {
	before, after []stage
}

// expected returns the map after each later stage, on a store that this version has had from the start.
func (s story) expected(t *testing.T, shards int) (all []answers) {
	store := memory.New()
	folder := t.TempDir()
	for _, each := range slices.Concat(s.before, s.after) {
		all = append(all, newMember(t, store, folder, shards, each).play(each))
	}
	return all[len(s.before):]
}

func (s story) check(t *testing.T, at place, store sinks.Store, want []answers) {
	for i, each := range s.after {
		const wanted = 16
		m := newMember(t, store, at.Blobs, wanted, each)
		requireSame(t, want[i], m.play(each), fmt.Sprint("after stage ", i))
		require.Equal(t, at.shards(), m.Env.Shards)
	}
	for inbox := range layout.Inboxes {
		for entry, err := range sinks.All(t.Context(), store, layout.Segments, layout.ID(inbox), sinks.Range{}) {
			require.NoError(t, err)
			require.False(t, layout.IsPart(entry.Key), "a part is left behind")
		}
	}
}

func ledgerOf(t *testing.T, store sinks.Store) *messages.Ledger {
	ledger := &messages.Ledger{}
	require.NoError(t, layout.Ledger().Read(t.Context(), store, ledger))
	return ledger
}

// interrupted has a round done, a second one cut, and more segments pending behind it. Names come after the upgrade.
func interrupted(all *traffic, at cut) story {
	now := noon.Add(3 * time.Hour)
	return story{
		before: []stage{
			{Now: now, Inventory: all.unnamed, Inputs: all.parts[0], Settle: true},
			{Now: now, Inventory: all.unnamed, Inputs: all.parts[1], Settle: true, Cut: at},
			{Now: now, Inventory: all.unnamed, Inputs: all.parts[2]},
		},
		after: []stage{
			{Now: now, Inventory: all.unnamed},
			{Now: now, Inventory: all.named},
			{Now: now, Inventory: all.named, Inputs: all.late()},
		},
	}
}

func TestARoundThatWasCutAtAnyStepIsFinished(t *testing.T) {
	cuts := map[string]cut{
		"not at all":             {},
		"before it opens":        {"control", 0},
		"before the merge":       {"network_windows", 0},
		"within the merge":       {"network_windows", 3},
		"before the sheets":      {"network_links", 0},
		"within the sheets":      {"network_links", 12},
		"before the checkpoints": {"trace_memos", 0},
		"within the checkpoints": {"network_memos", 2},
		"before it closes":       {"close", 0},
		"before it is deleted":   {"segments", 0},
	}
	onEachEngine(t, func(t *testing.T, empty func(*testing.T) place) {
		all := simulate(t, noon, 30*time.Minute)
		want := interrupted(all, cut{}).expected(t, empty(t).shards())
		for name, where := range cuts {
			t.Run(name, func(t *testing.T) {
				s := interrupted(all, where)
				at := empty(t)
				at.playReleased(t, s.before...)
				s.check(t, at, at.open(t), want)
			})
		}
	})
}

func TestABackfillIsFinished(t *testing.T) {
	onEachEngine(t, func(t *testing.T, empty func(*testing.T) place) {
		all := simulate(t, noon, 5*time.Hour)
		s := interrupted(all, cut{"segments", 0})
		at := empty(t)
		at.playReleased(t, s.before...)
		store := at.open(t)
		owed := &messages.OwedFits{}
		require.NoError(t, layout.Plan("", topology.LastWindow.Period()).Read(t.Context(), store, owed))
		require.NotEmpty(t, owed.List)
		require.NotEmpty(t, ledgerOf(t, store).Waiting)
		s.check(t, at, store, s.expected(t, at.shards()))
	})
}

func TestNamesThatCameInTheCutRoundAreApplied(t *testing.T) {
	onEachEngine(t, func(t *testing.T, empty func(*testing.T) place) {
		all := simulate(t, noon, 30*time.Minute)
		s := interrupted(all, cut{"network_memos", 0})
		s.before[1].Inventory = all.named
		s.before[2].Inventory = all.named
		s.after = s.after[1:]
		at := empty(t)
		at.playReleased(t, s.before...)
		s.check(t, at, at.open(t), s.expected(t, at.shards()))
	})
}

// pauses are long enough for compaction, and then for an expiry.
var pauses = []time.Duration{2 * time.Minute, 3 * time.Minute, 3 * time.Minute}

func TestLateRecordsReachCompactedAndColdPeriods(t *testing.T) {
	onEachEngine(t, func(t *testing.T, empty func(*testing.T) place) {
		cold := simulate(t, noon.Add(-5*day), 20*time.Minute)
		warm := simulate(t, noon.Add(-day), 20*time.Minute)
		names := warm.named
		later := noon.Add(10 * time.Minute)
		first := slices.Concat(cold.parts[0], cold.parts[1], warm.parts[0], warm.parts[1])
		s := story{
			before: []stage{
				{Now: noon, Inventory: names, Inputs: first, Settle: true, Tidy: pauses},
				{Now: later, Inventory: names, Inputs: slices.Concat(cold.parts[2], warm.parts[2])},
			},
			after: []stage{
				{Now: later, Inventory: names},
				{Now: later, Inventory: names, Inputs: slices.Concat(cold.late(), warm.late()), Tidy: pauses},
			},
		}
		at := empty(t)
		at.playReleased(t, s.before...)
		files, err := blobs.Folder(at.Blobs).List(t.Context(), "cold/", "cold0")
		require.NoError(t, err)
		require.NotEmpty(t, files)
		s.check(t, at, at.open(t), s.expected(t, at.shards()))
	})
}

func TestAnExpiryThatWasCutIsFinished(t *testing.T) {
	onEachEngine(t, func(t *testing.T, empty func(*testing.T) place) {
		old := simulate(t, noon.Add(-20*day), 20*time.Minute)
		later := noon.Add(2 * day)
		recent := simulate(t, noon, time.Hour).parts[0]
		s := story{
			before: []stage{
				{Now: noon, Inventory: old.named, Inputs: old.parts[0], Settle: true, Tidy: pauses},
				{Now: noon.Add(30 * time.Hour), Inventory: old.named, Tidy: pauses, Cut: cut{"expiry", 20}},
			},
			after: []stage{
				{Now: later, Inventory: old.named, Tidy: pauses},
				{Now: later.Add(10 * time.Minute), Inventory: old.named, Inputs: recent, Tidy: pauses},
			},
		}
		at := empty(t)
		at.playReleased(t, s.before...)
		store := at.open(t)
		expiring := ledgerOf(t, store).Expiring
		require.NotNil(t, expiring)
		s.check(t, at, store, s.expected(t, at.shards()))
		manifest, err := catalog.Manifest(t.Context(), store, calls.Layer(expiring.Layer))
		require.NoError(t, err)
		assert.Nil(t, manifest.Expiry)
		assert.NotZero(t, manifest.Expiries)
	})
}

func takeOver(ctx context.Context, store sinks.Store) error {
	if err := upgrade.EndRound(ctx, store, 1); err != nil {
		return err
	}
	return upgrade.AdoptSegments(ctx, store, 1)
}

// Each start dies one write later than the last, until one gets through.
func TestAnUpgradeMayBeKilledAtEveryWrite(t *testing.T) {
	onEachEngine(t, func(t *testing.T, empty func(*testing.T) place) {
		s := interrupted(simulate(t, noon, 30*time.Minute), cut{"trace_memos", 0})
		at := empty(t)
		at.playReleased(t, s.before...)
		store := at.open(t)
		for life := 0; ; life++ {
			dying := sinktest.Wrap(store)
			writes := 0
			dying.FailWrites(func(string, []sinks.Batch) sinktest.Fault {
				writes++
				if writes > life {
					return sinktest.FailAfter
				}
				return sinktest.None
			})
			err := takeOver(t.Context(), dying)
			if err == nil {
				break
			}
			require.ErrorIs(t, err, sinktest.ErrInjected)
		}
		s.check(t, at, store, s.expected(t, at.shards()))
	})
}

// One member is held at a write of its upgrade, and goes on only when another has upgraded and run the lanes.
func TestTwoMembersMayUpgradeAtOnce(t *testing.T) {
	onEachEngine(t, func(t *testing.T, empty func(*testing.T) place) {
		s := interrupted(simulate(t, noon, 30*time.Minute), cut{"trace_memos", 0})
		at := empty(t)
		want := s.expected(t, at.shards())
		at.playReleased(t, s.before...)
		store := at.open(t)

		resume := make(chan struct{})
		var slow sync.WaitGroup
		for _, heldAt := range []int{1, 15, 19, 21} {
			held := make(chan struct{})
			paused := sinktest.Wrap(store)
			writes := 0
			paused.FailWrites(func(string, []sinks.Batch) sinktest.Fault {
				writes++
				if writes == heldAt {
					close(held)
					select {
					case <-resume:
					case <-t.Context().Done():
					}
				}
				return sinktest.None
			})
			slow.Go(func() { assert.NoError(t, takeOver(t.Context(), paused)) })
			<-held
		}
		require.False(t, ledgerOf(t, store).Lanes)
		story{after: s.after[:1]}.check(t, at, store, want)
		close(resume)
		slow.Wait()
		s.check(t, at, store, want)
	})
}
