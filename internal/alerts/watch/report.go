package watch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

// Report returns a copy of what users see: the firing alerts, the gravest first, and then the latest resolved.
func (s *State) Report() *messages.Watches {
	firing := slices.SortedFunc(maps.Values(s.Firing.Rows), func(a, b *messages.Alert) int {
		return cmp.Or(cmp.Compare(priority(a), priority(b)), cmp.Compare(b.Started, a.Started), cmp.Compare(a.Id, b.Id))
	})
	resolved := slices.SortedFunc(maps.Values(s.Resolved.Rows), func(a, b *messages.Alert) int {
		return cmp.Or(cmp.Compare(b.Resolved, a.Resolved), cmp.Compare(a.Id, b.Id))
	})
	silences := slices.SortedFunc(maps.Values(s.Silences.Rows), func(a, b *messages.Silence) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.Id, b.Id))
	})
	queues := map[string]*messages.DeliveryQueue{}
	for _, d := range slices.SortedFunc(maps.Values(s.Queue.Rows), urgentFirst) {
		queue := cmp.Or(queues[d.Receiver], &messages.DeliveryQueue{Receiver: d.Receiver})
		queue.Waiting, queue.Error, queues[d.Receiver] = queue.Waiting+1, cmp.Or(queue.Error, d.Error), queue
	}
	return proto.CloneOf(&messages.Watches{Head: s.Head, Alerts: append(firing, resolved...), Silences: silences, Queues: slices.Collect(maps.Values(queues))})
}

// Show returns an alert as users and webhooks see it.
func Show(alert *messages.Alert) servicemap.Alert {
	shown := servicemap.Alert{
		ID: alert.Id, Status: Status(alert), Rule: alert.Rule, Severity: alert.Severity, Summary: alert.Summary,
		Source: alert.Source, Target: alert.Target, Feed: alert.Feed, Started: time.UnixMilli(alert.Started).UTC(),
		Resolution: alert.Resolution, Receivers: slices.Sorted(maps.Keys(alert.Told)),
	}
	if alert.Rule == Incident {
		shown.Cause = alert.Target
		shown.Owner = alert.Owner
		shown.Tier = alert.Tier
		shown.Symptoms = alert.Symptoms
		shown.Since = time.UnixMilli(alert.Since).UTC()
	}
	if alert.Resolved > 0 {
		shown.Resolved = time.UnixMilli(alert.Resolved).UTC()
	}
	return shown
}

// ShowSilence returns a silence as users see it.
func ShowSilence(s *messages.Silence) servicemap.Silence {
	return servicemap.Silence{ID: s.Id, Service: s.Service, Rule: s.Rule, Comment: s.Comment, From: time.UnixMilli(s.From).UTC(), To: time.UnixMilli(s.To).UTC()}
}
