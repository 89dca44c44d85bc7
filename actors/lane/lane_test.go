package lane_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/actortest"
	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/sinktest"
)

const now = actortest.Window

func TestARoundMergesDerivesAndLeavesNothing(t *testing.T) {
	s := newSite(t)
	s.add("a", now)
	s.add("b", now)
	s.advance(&messages.Advance{Pace: messages.Advance_MERGE_ONLY})
	assert.Empty(t, s.derived)
	assert.EqualValues(t, 1, s.oldest(), "what is merged but not shown still holds back as_of")

	s.env.Member.Drop(lane.Name)
	s.advance(nil)
	assert.Equal(t, []string{"a", "b"}, s.derived[now])
	assert.Equal(t, inbox.Never, s.oldest())
}

func TestABackfillDoesNotHoldUpTheLatestWindows(t *testing.T) {
	s := newSite(t)
	for age := range topology.Window(10) {
		s.add(fmt.Sprint(age), now-9+age)
	}
	assert.True(t, s.advance(nil).Behind)
	assert.Equal(t, []topology.Window{now - 9, now - 8, now - 1, now}, slices.Sorted(maps.Keys(s.derived)))
	assert.True(t, s.advance(nil).Behind)
	assert.False(t, s.advance(nil).Behind)
	assert.Len(t, s.derived, 10)
}

// withPoison returns a site whose lane has set aside the third of six segments.
func withPoison(t *testing.T) *site {
	s := newSite(t)
	s.poison = "c"
	for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
		s.add(name, now)
	}
	for range 10 {
		_, _ = s.try(nil)
	}
	aside := s.advance(nil).Ledger.Aside
	require.EqualValues(t, 1, aside.GetSegments())
	require.Contains(t, aside.Why, "poison")
	require.Equal(t, []string{"a", "b", "d", "e", "f"}, s.derived[now])
	require.EqualValues(t, 3, s.oldest())
	return s
}

func TestASegmentThatWasSetAsideCountsOnceItCan(t *testing.T) {
	s := withPoison(t)
	s.poison = ""
	assert.Nil(t, s.advance(&messages.Advance{Pace: messages.Advance_AWAITED, Retry: true}).Ledger.Aside)
	assert.Equal(t, []string{"a", "b", "c", "d", "e", "f"}, s.derived[now])
	assert.Equal(t, inbox.Never, s.oldest())
}

func TestADiscardedSegmentLeavesAGap(t *testing.T) {
	s := withPoison(t)
	assert.Nil(t, s.advance(&messages.Advance{Retry: true, Discard: true}).Ledger.Aside)
	assert.Equal(t, inbox.Never, s.oldest())
	manifest, err := catalog.Manifest(t.Context(), s.store, calls.Network)
	require.NoError(t, err)
	assert.Equal(t, rollup.Runs{{From: now, To: now + 1}}, manifest.Lost["discarded"])
}

func TestAPeriodThatFailsHoldsUpNoOther(t *testing.T) {
	const earlier = now - topology.WindowsPerPeriod
	s := newSite(t)
	s.broken = earlier
	s.add("old", earlier)
	s.add("new", now)
	ledger := s.advance(nil).Ledger
	assert.Equal(t, map[topology.Window][]string{now: {"new"}}, s.derived)
	assert.Equal(t, rollup.Runs{{From: earlier, To: earlier + 1}}, rollup.DecodeRuns(ledger.Failing))

	s.broken = 0
	assert.Empty(t, s.advance(&messages.Advance{Pace: messages.Advance_AWAITED, Retry: true}).Ledger.FailingWhy)
	assert.Equal(t, []string{"old"}, s.derived[earlier])
}

func TestALaneThatAnotherMemberHadBeginsANewEpoch(t *testing.T) {
	s := newSite(t)
	s.advance(nil)
	s.advance(nil)
	require.Equal(t, 1, s.epochs)
	_, err := actortest.Advance(t.Context(), s.member(), stage, nil)
	require.NoError(t, err)
	s.add("a", now)
	s.advance(nil)
	assert.Equal(t, 3, s.epochs)
	assert.Equal(t, []string{"a"}, s.derived[now])
}

func TestEachSegmentCountsOnceWhateverFails(t *testing.T) {
	rapid.Check(t, func(draw *rapid.T) {
		s := newSite(t)
		members := []*actors.Env{s.env, s.member()}
		want := map[topology.Window][]string{}
		for n := range rapid.IntRange(1, 8).Draw(draw, "segments") {
			w := now + topology.Window(rapid.IntRange(0, 2).Draw(draw, "window"))
			want[w] = append(want[w], fmt.Sprint(n))
			s.add(fmt.Sprint(n), w)
			fault := rapid.SampledFrom([]sinktest.Fault{sinktest.FailBefore, sinktest.FailAfter}).Draw(draw, "fault")
			sound := rapid.IntRange(0, 8).Draw(draw, "sound writes")
			s.store.FailWrites(func(namespace string, _ []sinks.Batch) sinktest.Fault {
				if namespace != layout.Segments {
					return sinktest.None
				}
				sound--
				if sound == -1 {
					return fault
				}
				return sinktest.None
			})
			s.env = rapid.SampledFrom(members).Draw(draw, "member")
			_, _ = s.try(nil)
		}
		s.store.FailWrites(nil)
		s.advance(nil)
		require.Equal(draw, want, s.derived)
		require.Equal(draw, inbox.Never, s.oldest())
	})
}
