package watch_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/alerts/watch"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// diagnosed returns what is sent while the diagnosis stays the same for some seconds.
func (w *world) diagnosed(seconds int, state string, causes ...string) []string {
	found := &servicemap.Diagnosis{State: state, Symptoms: []servicemap.Symptom{{ID: "web", Summary: "Its requests fail."}}}
	for _, id := range append([]string{"web"}, causes...) {
		found.Nodes = append(found.Nodes, servicemap.Node{ID: id, Properties: w.properties[id]})
	}
	for _, id := range causes {
		sign := servicemap.Symptom{ID: id, Since: w.now, Summary: "It is down."}
		found.Causes = append(found.Causes, servicemap.Cause{Symptom: sign, Owner: "DBA", Explains: []string{"web"}})
	}
	for range seconds / 3 {
		w.now = w.now.Add(3 * time.Second)
		w.WatchIncidents(w.settings, w.now, found)
	}
	return w.take("default")
}

func TestAnIncidentIsOneAlertFromItsConfirmationToItsEnd(t *testing.T) {
	w := newWorld()
	w.set("web", "tier", "1")
	assert.Empty(t, w.diagnosed(3, servicemap.Incident, "api"), "a cause that a deeper one replaces")
	began := w.now
	assert.Equal(t, []string{"firing incident db"}, w.diagnosed(9, servicemap.Incident, "db"))
	alert := slices.Collect(maps.Values(w.Firing.Rows))[0]
	assert.Equal(t, "db: It is down. Symptom in web: Its requests fail.", alert.Summary)
	assert.Equal(t, watch.Critical, alert.Severity)

	assert.Empty(t, w.diagnosed(12, servicemap.Normal), "a pause")
	assert.Empty(t, w.diagnosed(300, servicemap.Incident, "db"))
	assert.Empty(t, w.diagnosed(300, servicemap.Unknown))
	assert.Equal(t, began.UnixMilli(), w.Head.IncidentsSince)
	assert.Equal(t, []string{"resolved incident db"}, w.diagnosed(30, servicemap.Normal))
	assert.Zero(t, w.Head.IncidentsSince)
}

func TestAnIncidentGoesToTheOwnerOfItsCause(t *testing.T) {
	w := newWorld()
	w.settings.Receivers["dba"] = watch.Intake{}
	w.settings.Receivers["shop"] = watch.Intake{}
	w.set("web", "owner", "shop")
	w.set("cache", "alert_off", "incident")
	require.Empty(t, w.diagnosed(9, servicemap.Incident, "db", "cache"))
	assert.Empty(t, w.take("shop"))
	assert.Equal(t, []string{"firing incident db"}, w.take("dba"))
}
