package watch_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/alerts/watch"
	"github.com/svcmap/svcmap/messages"
)

func TestPropertiesPickAmongTheReceivers(t *testing.T) {
	w := learned("web>db", "cron>db", "quiet>db")
	w.settings.Receivers["pager"] = watch.Intake{}
	w.settings.Receivers["storage"] = watch.Intake{}
	w.set("web", "alert_contact", "Pager; http://elsewhere.example/")
	w.set("cache", "owner", "Storage")
	w.set("quiet", "alert_off", "latency, Dependency-Appeared")
	w.add("web>cache", "cron>web2", "quiet>cache")
	assert.Equal(t, []string{"firing dependency_appeared cron>web2"}, w.after(1))
	assert.Equal(t, []string{"firing dependency_appeared web>cache"}, w.take("pager"))
	assert.Equal(t, []string{"firing dependency_appeared web>cache"}, w.take("storage"))
	assert.Empty(t, w.Queue.Rows)
	assert.Contains(t, w.Head.Notes[0], "alert_contact of web names no --receiver")
}

func TestOnlyWhatOutlastsASilenceIsSent(t *testing.T) {
	w := newWorld()
	w.set("db", "alert_error_rate", "1%")
	require.NoError(t, w.AddSilence(&messages.Silence{Id: "a", Service: "DB", To: w.now.Add(time.Hour).UnixMilli()}))
	w.put("web>db", calls(1000, 500, 1))
	w.put("cron>db", calls(1000, 500, 1))
	w.pass(3)
	w.put("cron>db", calls(1000, 0, 1))
	assert.Empty(t, w.after(3))
	assert.Equal(t, []string{"firing error_rate web>db"}, w.after(10))
	assert.Error(t, w.EndSilence("a"), "it has expired")
}

func TestTheGravestGoesFirstAndFailuresBackOff(t *testing.T) {
	w := learned("web>db")
	w.add("web>cache")
	w.pass(1)
	w.diskFull = w.now
	w.pass(1)
	for _, pause := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second} {
		due := w.Due("default", 10, w.now)
		require.Equal(t, []string{"firing disk_filling", "firing dependency_appeared web>cache"}, describe(due))
		w.Conclude(&messages.DeliveryOutcome{List: due, Error: "down"}, w.now)
		w.now = w.now.Add(pause)
		require.Empty(t, w.Due("default", 10, w.now.Add(-time.Millisecond)))
	}
	w.Conclude(&messages.DeliveryOutcome{List: w.Due("default", 10, w.now), Error: "bad", BadContent: true}, w.now)
	assert.Len(t, w.Due("default", 10, w.now.Add(time.Minute)), 1, "what was refused travels alone")
}

func TestAReceiverThatForgetsIsToldAgain(t *testing.T) {
	w := newWorld()
	w.settings.Receivers["default"] = watch.Intake{Repeat: time.Minute}
	w.diskFull = w.now
	assert.Len(t, w.after(3), 1)
	assert.Len(t, w.after(1), 1)
}

func TestEverySpellArrivesInOrderHoweverSendingFails(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld()
		failing := false
		w.set("db", "alert_error_rate", "1%")
		var want, got []string
		for _, fails := range rapid.SliceOfN(rapid.Bool(), 1, 40).Draw(t, "fails") {
			if fails != failing {
				want = append(want, map[bool]string{true: "firing", false: "resolved"}[fails]+" error_rate web>db")
			}
			failing = fails
			w.put("web>db", calls(1000, map[bool]uint64{true: 500}[fails], 1))
			w.pass(1)
			due := w.Due("default", 10, w.now)
			outcome := &messages.DeliveryOutcome{List: due, Error: rapid.SampledFrom([]string{"", "down", "down"}).Draw(t, "error")}
			w.Conclude(outcome, w.now)
			w.Conclude(outcome, w.now)
			if outcome.Error == "" {
				got = append(got, describe(due)...)
			}
		}
		require.Equal(t, want, append(got, w.after(1)...))
	})
}

func TestAFloodIsBoundedAndKeepsOutNothingGraver(t *testing.T) {
	w := newWorld()
	w.set("db", "alert_error_rate", "1%")
	for round := range 14 {
		for i := range 1200 {
			w.put(fmt.Sprint(i, ">db"), calls(1000, uint64(round%2)*500, 1))
		}
		w.pass(1)
	}
	w.diskFull = w.now
	w.pass(1)
	assert.Equal(t, []int{1001, 500, 10_000}, []int{len(w.Firing.Rows), len(w.Resolved.Rows), len(w.Queue.Rows)})
	assert.Equal(t, []string{"firing disk_filling"}, describe(w.Due("default", 1, w.now)))
}

func BenchmarkEvaluate(b *testing.B) {
	w := newWorld()
	for i := range 50_000 {
		w.put(fmt.Sprint("service-", i%5000, ">service-", (i+i/5000+1)%5000), calls(1000, 1, 20))
	}
	w.pass(1)
	b.ResetTimer()
	w.pass(b.N)
}
