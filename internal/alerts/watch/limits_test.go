package watch_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/messages"
)

func TestEdgesThatAreLongGoneMakeRoomForLiveOnes(t *testing.T) {
	w := learned("web>db")
	w.pass(60)
	gone := &messages.WatchedEdge{Source: "old", Target: "older", MissingSince: 1}
	for i := range 250_000 {
		w.Edges.Rows[fmt.Sprint(i)] = gone
	}
	w.add("web>cache")
	assert.Equal(t, []string{"firing dependency_appeared web>cache"}, w.after(2))
}

func TestHistoryStandsStillWhileNewEdgesWait(t *testing.T) {
	w := learned("web>db")
	before := w.NewsSince()
	for i := range 70 {
		w.add(fmt.Sprint("web>new", i))
	}
	w.pass(3)
	assert.Equal(t, before, w.NewsSince())
	assert.Contains(t, w.Head.Notes, "10 new edges wait to be looked up in history.")
	assert.Len(t, w.after(1), 70)
	assert.Equal(t, w.now.UnixMilli(), w.NewsSince())
}

func TestMisspeltRulesAndReceiversAreToldOfBeforeAnyAlert(t *testing.T) {
	w := learned("web>db")
	w.set("web", "alert_off", "latncy")
	w.set("db", "alert_contact", "pagr")
	assert.Empty(t, w.after(1))
	assert.Contains(t, fmt.Sprint(w.Head.Notes), `"latncy" is not one of the rules`)
	assert.Contains(t, fmt.Sprint(w.Head.Notes), `names no --receiver: "pagr"`)
}
