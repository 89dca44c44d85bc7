package rollup

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

var someTime = time.Date(2030, 5, 10, 12, 0, 0, 0, time.UTC)

func TestAJumpIsDoubtedForAsLongAsItIs(t *testing.T) {
	for jump, doubt := range map[time.Duration]time.Duration{
		30 * time.Minute: 0, -30 * time.Minute: 0, 3 * day: 3 * day, 700 * day: 700 * day, -60 * 365 * day: day,
	} {
		now := someTime.Add(jump)
		clock := Believe(someTime).After(0, now)
		var ran time.Duration
		for ; clock.Doubted > 0; ran += time.Hour {
			require.False(t, clock.Trusted(now).After(someTime.Add(ran)))
			now = now.Add(time.Hour)
			clock = clock.After(time.Hour, now)
		}
		assert.Equal(t, doubt, ran, jump)
		assert.Equal(t, now, clock.Trusted(now))
	}
}

// Starts with wrong clocks, each for less time than it is wrong by, come between starts with the right one.
func TestTheTrustedTimeIsNeverAheadOfTheTrueOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	truth := someTime
	clock := Believe(someTime)
	for start := range 500 {
		wrong := time.Duration(start%2) * time.Duration(random.IntN(2000)+20) * day
		if random.IntN(2) == 0 {
			wrong = -wrong
		}
		truth = truth.Add(time.Duration(random.IntN(20)) * time.Minute)
		for range 1 + random.IntN(20) {
			truth = truth.Add(time.Minute)
			clock = clock.After(time.Minute, truth.Add(wrong))
			require.False(t, clock.Trusted(truth.Add(wrong)).After(truth))
		}
		if wrong == 0 {
			require.Equal(t, truth, clock.Known)
		}
	}
}

func TestAStoreOfUnknownRetentionKeepsWhatOutlivedTheGivenOne(t *testing.T) {
	entry := func(age, touched time.Duration, finest Level) Entry {
		period := topology.WindowAt(someTime.Add(-age).Unix()).Period()
		return Entry{Period: period, Touched: someTime.Add(-touched).Unix(), Finest: finest, Held: finest}
	}
	usual := DefaultPolicy().Retention
	for name, c := range map[string]struct {
		old  Entry
		want [Levels]Age
	}{
		"the default":          {entry(20*day, 20*day, Hours), usual.Keep[0]},
		"a recent backfill":    {entry(200*day, time.Hour, Windows), usual.Keep[0]},
		"longer in detail":     {entry(20*day, 20*day, Windows), [Levels]Age{Forever, Forever, Forever, Forever, Forever}},
		"longer in all":        {entry(700*day, 700*day, Days), [Levels]Age{Age(14 * day), Age(92 * day), Forever, Forever, Forever}},
		"a backfill past 13mo": {entry(700*day, time.Hour, Windows), [Levels]Age{Age(14 * day), Age(92 * day), Forever, Forever, Forever}},
	} {
		spared := Manifests{{Entries: []Entry{c.old, entry(0, 0, Windows)}}, {}, {}}.Spare(usual)
		assert.Equal(t, c.want, spared.Keep[0], name)
		assert.Equal(t, usual.Keep[1], spared.Keep[1], name)
	}
}
