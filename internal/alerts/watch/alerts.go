package watch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/svcmap/svcmap/messages"
)

// The rules.
const (
	Incident      = "incident"
	Appeared      = "dependency_appeared"
	Disappeared   = "dependency_disappeared"
	TierInversion = "tier_inversion"
	ErrorRate     = "error_rate"
	Latency       = "latency"
	SourceSilent  = "source_silent"
	DiskFilling   = "disk_filling"
	MemberMissing = "member_missing"
)

// The severities.
const (
	Critical = "critical"
	Warning  = "warning"
	Info     = "info"
)

const (
	// maxFiring is for each severity, so that a flood of lesser alerts keeps out no graver one.
	maxFiring   = 1000
	maxResolved = 500
	// lasts is how long an alert fires after the last evidence for it.
	lasts = time.Hour
)

// ParseRule returns the rule of a name, as people type it.
func ParseRule(name string) (string, error) {
	rules := []string{Incident, Appeared, Disappeared, TierInversion, ErrorRate, Latency, SourceSilent, DiskFilling, MemberMissing}
	if rule := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_"); slices.Contains(rules, rule) {
		return rule, nil
	}
	return "", fmt.Errorf("%.40q is not one of the rules %s", name, strings.Join(rules, ", "))
}

// priority is lowest for the gravest.
func priority(alert *messages.Alert) int {
	return slices.Index([]string{Critical, Warning, Info}, alert.Severity)
}

// subject is the same for every spell of an alert.
func subject(alert *messages.Alert) string {
	return digest(alert.Rule, alert.Source, alert.Target, alert.Feed)
}

func onEdge(rule string, edge *messages.WatchedEdge) *messages.Alert {
	return &messages.Alert{Rule: rule, Source: edge.Source, Target: edge.Target}
}

func (e *evaluation) raiseOn(edge *messages.WatchedEdge, rule, severity, summary string) {
	alert := onEdge(rule, edge)
	alert.Severity = severity
	alert.Summary = summary
	e.raise(alert)
}

// raise starts an alert, or brings the one that is firing up to date.
func (e *evaluation) raise(alert *messages.Alert) {
	key := subject(alert)
	switch firing := e.Firing.Rows[key]; {
	case e.turnedOff(alert):
		e.resolve(alert, "The rule was turned off.")
	case firing != nil:
		firing.Summary = alert.Summary
		firing.Symptoms = alert.Symptoms
		firing.Confirmed = e.now
		firing.Contacts = e.contacts(alert)
		e.Firing.put(key, firing)
	case e.firing[alert.Severity] >= maxFiring:
		e.note("More than %d %s alerts would be firing; the rest are left out.", maxFiring, alert.Severity)
	default:
		alert.Id, alert.Started, alert.Confirmed, alert.Contacts = digest(key, strconv.FormatInt(e.now, 10)), e.now, e.now, e.contacts(alert)
		e.Firing.put(key, alert)
		e.firing[alert.Severity]++
	}
}

// confirm keeps an alert firing, if it is.
func (e *evaluation) confirm(about *messages.Alert) {
	if key := subject(about); e.Firing.Rows[key] != nil {
		e.Firing.Rows[key].Confirmed = e.now
		e.Firing.Changed[key] = true
	}
}

// resolve ends an alert, if it is firing, and tells those who were told of it.
func (e *evaluation) resolve(about *messages.Alert, how string) {
	if len(e.Firing.Rows) == 0 {
		return
	}
	key := subject(about)
	alert := e.Firing.Rows[key]
	if alert == nil {
		return
	}
	alert.Resolved = e.now
	alert.Resolution = how
	e.Firing.remove(key)
	e.Resolved.put(alert.Id, alert)
	for receiver := range alert.Told {
		if intake, has := e.Receivers[receiver]; has && (alert.Severity != Info || !intake.ForPeople) {
			e.enqueue(receiver, alert)
		}
	}
}

func (e *evaluation) expire() {
	for _, alert := range e.Firing.Rows {
		switch {
		case e.now-alert.Confirmed < lasts.Milliseconds():
		case alert.Rule == Appeared || alert.Rule == Disappeared:
			e.resolve(alert, "The change is an hour old, and is taken as normal.")
		default:
			e.resolve(alert, "It has not been seen for an hour.")
		}
	}
	if excess := len(e.Resolved.Rows) - maxResolved; excess > 0 {
		oldestFirst := slices.SortedFunc(maps.Values(e.Resolved.Rows), func(a, b *messages.Alert) int { return cmp.Compare(a.Resolved, b.Resolved) })
		for _, alert := range oldestFirst[:excess] {
			e.Resolved.remove(alert.Id)
		}
	}
	for id, silence := range e.Silences.Rows {
		if silence.To <= e.now {
			e.Silences.remove(id)
		}
	}
}

// notify queues each firing alert for those who have not been told, and again for receivers that would forget it.
func (e *evaluation) notify() {
	for key, alert := range e.Firing.Rows {
		for receiver, intake := range e.Receivers {
			last, told := alert.Told[receiver]
			if told && intake.Repeat > 0 && e.now-last >= intake.Repeat.Milliseconds() ||
				!told && slices.Contains(alert.Contacts, receiver) && !Silenced(alert, maps.Values(e.Silences.Rows), e.now) {
				if alert.Told == nil {
					alert.Told = map[string]int64{}
				}
				alert.Told[receiver] = e.now
				e.Firing.Changed[key] = true
				e.enqueue(receiver, alert)
			}
		}
	}
	e.trimQueue()
}
