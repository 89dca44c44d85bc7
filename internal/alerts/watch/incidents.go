package watch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

const (
	// confirmation is how long a node must be a cause before its alert fires. The spans of a deeper one may be on their way.
	confirmation = 5 * time.Second
	// recovery is how long it must be none before its alert resolves.
	recovery = 20 * time.Second
	// refresh is how often a firing alert's text is stored anew.
	refresh = time.Minute
	// shownSymptoms is how many a summary spells out.
	shownSymptoms = 5
)

// WatchIncidents keeps one alert for each cause, and reports whether there is anything to store.
func (s *State) WatchIncidents(settings Settings, now time.Time, found *servicemap.Diagnosis) (changed bool) {
	e := s.newEvaluation(settings, Sight{Now: now})
	for i := range found.Nodes {
		e.nodes[found.Nodes[i].ID] = &found.Nodes[i]
	}
	waiting := map[string]int64{}
	hasWaited := func(id string, patience time.Duration) bool {
		waiting[id] = cmp.Or(s.waiting[id], e.now)
		if e.now-waiting[id] < patience.Milliseconds() {
			return false
		}
		delete(waiting, id)
		return true
	}
	causes := map[string]bool{}
	for i := range found.Causes {
		alert := e.incident(&found.Causes[i], found.Symptoms)
		causes[alert.Target] = true
		firing := s.Firing.Rows[subject(alert)]
		if firing == nil && hasWaited(alert.Target, confirmation) || firing != nil && e.now-firing.Confirmed >= refresh.Milliseconds() {
			e.raise(alert)
		}
	}
	certain := found.State != servicemap.Unknown && found.Partial == nil
	s.Head.IncidentsSince = 0
	for _, alert := range slices.Collect(maps.Values(s.Firing.Rows)) {
		switch {
		case alert.Rule != Incident:
		case !causes[alert.Target] && certain && hasWaited(alert.Target, recovery):
			e.resolve(alert, alert.Target+" is no longer at fault.")
		default:
			s.Head.IncidentsSince = min(cmp.Or(s.Head.IncidentsSince, alert.Since), alert.Since)
		}
	}
	s.waiting = waiting
	e.notify()
	return len(s.Firing.Changed) > 0
}

func (e *evaluation) incident(cause *servicemap.Cause, symptoms []servicemap.Symptom) *messages.Alert {
	alert := &messages.Alert{
		Rule: Incident, Severity: Warning, Target: cause.ID, Owner: cause.Owner, Tier: cause.Tier,
		Symptoms: cause.Explains, Since: cause.Since.UnixMilli(),
	}
	for _, id := range append([]string{cause.ID}, cause.Explains...) {
		if tier, known := e.nodes[id].Tier(); known && tier <= criticalTier {
			alert.Severity = Critical
		}
	}
	parts := []string{cause.ID + ": " + cause.Summary}
	if len(cause.Changes) > 0 {
		change := cause.Changes[0]
		parts = append(parts, fmt.Sprintf("Before it, at %s: %s.", change.Time.Format("15:04 MST"), strings.TrimSpace(change.Service+" "+change.Text)))
	}
	shown := cause.Explains[:min(len(cause.Explains), shownSymptoms)]
	for _, symptom := range symptoms {
		if slices.Contains(shown, symptom.ID) {
			parts = append(parts, fmt.Sprintf("Symptom in %s: %s", symptom.ID, symptom.Summary))
		}
	}
	if more := len(cause.Explains) - len(shown); more > 0 {
		parts = append(parts, fmt.Sprintf("%d more services suffer.", more))
	}
	alert.Summary = strings.Join(parts, " ")
	return alert
}
