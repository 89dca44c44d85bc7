package watch_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/alerts/watch"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func calls(requests, errors uint64, p99 float64) servicemap.Edge {
	return servicemap.Edge{IPC: &servicemap.Calls{Requests: requests, Errors: errors, Latency: &servicemap.Latency{P99: p99}}}
}

func TestAFirstStartIsQuiet(t *testing.T) {
	w := newWorld("web>ads")
	w.set("web", "tier", "1")
	w.set("ads", "tier", "3")
	w.put("web>broken", calls(1000, 900, 9000))
	assert.Empty(t, w.after(3))
	w.add("web>hourly")
	assert.Empty(t, w.after(100))
}

func TestAnEdgeAppearsOnce(t *testing.T) {
	w := learned("web>db")
	w.add("web>cache")
	assert.Equal(t, []string{"firing dependency_appeared web>cache"}, w.after(2))
	assert.Equal(t, []string{"resolved dependency_appeared web>cache"}, w.after(50))
}

func TestWhatIsNewOnlyToTheWatchesIsNoNews(t *testing.T) {
	w := learned("web>db")
	w.history = []string{"web>weekly"}
	w.add("web>weekly", "onboarded>db", "web>lb")
	w.put("web>topic", servicemap.Edge{Trace: &servicemap.Calls{Requests: 1}})
	assert.Empty(t, w.after(3))
}

func TestAnEdgeThatIsTakenBackIsNoNews(t *testing.T) {
	w := learned("web>db")
	glance := func() {
		w.now = w.now.Add(time.Minute)
		w.Evaluate(w.settings, watch.Sight{Now: w.now, Recent: w.graph(), Feeds: w.feeds, SeenBefore: func(string, string) (bool, error) { return false, nil }})
	}
	w.add("web>db.internal", "web>cache")
	glance()
	delete(w.edges, "web>db.internal")
	glance()
	assert.Equal(t, []string{"firing dependency_appeared web>cache"}, w.take("default"))
}

func TestAnOutageTeachesNothing(t *testing.T) {
	w := newWorld("web>db")
	w.pass(2)
	clear(w.edges)
	w.pass(100)
	w.add("web>db", "web>cache")
	assert.Empty(t, w.after(2))
}

func TestAnInferredEdgeThatFlickersPagesNobody(t *testing.T) {
	w := learned("web>db")
	w.set("web", "tier", "1")
	w.set("ads", "tier", "3")
	for range 5 {
		w.put("web>ads", servicemap.Edge{Inferred: true, Network: &servicemap.Traffic{}})
		w.pass(30)
		w.add("web>ads")
		w.pass(1)
		delete(w.edges, "web>ads")
		assert.Empty(t, w.after(50))
	}
}

func TestASteadyEdgeDisappears(t *testing.T) {
	w := learned("web>db", "web>cache")
	delete(w.edges, "web>cache")
	assert.Empty(t, w.after(5))
	assert.Equal(t, []string{"firing dependency_disappeared web>cache"}, w.after(1))
	w.add("web>cache")
	assert.Equal(t, []string{"resolved dependency_disappeared web>cache"}, w.after(1))
}

func TestAGapInCollectionIsNoDisappearance(t *testing.T) {
	for name, gap := range map[string]func(*world){
		"records are lost":     func(w *world) { w.feeds["http"] = watch.Heard{InJudged: true, Lost: true} },
		"a feed is late":       func(w *world) { w.feeds["http"] = watch.Heard{Since: true} },
		"the caller is unseen": func(w *world) { delete(w.edges, "web>db") },
		"its layer is missing": func(w *world) { w.put("web>db", calls(10, 0, 1)) },
		"many edges go at once": func(w *world) {
			for i := range 20 {
				delete(w.edges, fmt.Sprint("batch>", i))
			}
		},
	} {
		w := newWorld("web>db", "web>cache", "batch>db")
		for i := range 20 {
			w.add(fmt.Sprint("batch>", i))
		}
		w.pass(30)
		delete(w.edges, "web>cache")
		gap(w)
		assert.Empty(t, w.after(50), name)
	}
}

func TestEdgesThatComeAndGoByChanceAreSeldomMissed(t *testing.T) {
	const edges = 200
	w := newWorld("web>db")
	random := rand.New(rand.NewPCG(1, 2))
	w.settings.Learn = 24 * time.Hour
	for range 5 * 288 {
		for i := range edges {
			name := fmt.Sprint("web>", i)
			if random.Float64() < float64(i+10)/(edges+10) {
				w.add(name)
			} else {
				delete(w.edges, name)
			}
		}
		w.pass(1)
	}
	assert.Empty(t, w.take("default"))
}

func TestATierInversionIsOneAlert(t *testing.T) {
	w := newWorld("web>db")
	w.set("web", "tier", "T1")
	w.set("db", "tier", "1")
	w.set("ads", "tier", "tier-3")
	w.pass(30)
	w.add("web>ads")
	assert.Equal(t, []string{"firing tier_inversion web>ads"}, w.after(30))
	w.set("db", "tier", "2")
	w.set("ads", "tier", "1")
	assert.ElementsMatch(t, []string{"resolved tier_inversion web>ads", "firing tier_inversion web>db"}, w.after(1))
}

func TestTiersThatAreFirstGivenAreNoNews(t *testing.T) {
	w := learned("web>ads")
	w.set("web", "tier", "1")
	w.set("ads", "tier", "3")
	assert.Empty(t, w.after(3))
}

func TestErrorsMustBeClearlyOverAndClearlyUnder(t *testing.T) {
	w := newWorld()
	w.set("db", "alert_error_rate", "5%")
	for _, step := range []struct {
		requests, errors uint64
		news             []string
	}{
		{1000, 0, nil},
		{4, 3, nil},
		{100, 7, nil},
		{1000, 100, []string{"firing error_rate web>db"}},
		{1000, 45, nil},
		{1000, 100, nil},
		{1000, 10, []string{"resolved error_rate web>db"}},
	} {
		w.put("web>db", calls(step.requests, step.errors, 1))
		assert.Equal(t, step.news, w.after(1), "%d of %d", step.errors, step.requests)
	}
}

func TestSpellingsOfThresholds(t *testing.T) {
	for property, spellings := range map[string]map[string]bool{
		"alert_error_rate": {"0.5%": true, "0,5 %": true, "0.005": true, "1": false, "5": false, "NaN": false, "-1%": false, "low": false},
		"alert_latency":    {"250ms": true, "250 MS": true, "0,25s": true, "0.250s": true, "250": false, "1,500ms": false, "-1s": false},
	} {
		for text, sound := range spellings {
			w := newWorld()
			w.set("db", property, text)
			w.put("web>db", calls(10_000, 200, 300))
			assert.Equal(t, sound, len(w.after(1)) == 1, text)
			assert.Equal(t, !sound, len(w.Head.Notes) == 1, text)
		}
	}
}

func TestOnlyASteadySourceFallsSilent(t *testing.T) {
	w := learned("web>db")
	w.feeds["upload"] = watch.Heard{InJudged: true}
	w.pass(3)
	clear(w.feeds)
	assert.Empty(t, w.after(1))
	assert.Equal(t, []string{"firing source_silent http"}, w.after(40))
	w.feeds["http"] = watch.Heard{Since: true}
	assert.Equal(t, []string{"resolved source_silent http"}, w.after(1))
}

func TestTheDiskFills(t *testing.T) {
	w := newWorld()
	w.diskFull = w.now.AddDate(0, 0, 10)
	assert.Empty(t, w.after(1))
	w.diskFull = w.now.AddDate(0, 0, 2)
	assert.Equal(t, []string{"firing disk_filling"}, w.after(1))
	w.diskFull = time.Time{}
	assert.Equal(t, []string{"resolved disk_filling"}, w.after(12))
}

func TestASteadyFleetRewritesNoEdgeAndForgetsOldOnes(t *testing.T) {
	w := learned("web>db", "web>cache")
	clear(w.Edges.Changed)
	w.pass(5)
	require.Empty(t, w.Edges.Changed)
	delete(w.edges, "web>cache")
	w.pass(int(watch.Memory/window) + 2)
	assert.Len(t, w.Edges.Rows, 1)
	assert.Empty(t, w.Queue.Rows)
	assert.EqualValues(t, 2, w.Head.Dropped)
}
