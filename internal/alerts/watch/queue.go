package watch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/messages"
)

const (
	firstBackoff   = time.Second
	longestBackoff = 5 * time.Minute
	giveUpAfter    = 24 * time.Hour
	maxQueued      = 10_000
)

// Intake is how a receiver takes its deliveries.
type Intake struct {
	// Batch is the most that one request carries.
	Batch int
	// Repeat, if set, is how often a firing alert must be sent again.
	Repeat time.Duration
	// ForPeople spares it the end of alerts that were only for information.
	ForPeople bool
}

// Status is firing or resolved.
func Status(alert *messages.Alert) string {
	if alert.Resolved > 0 {
		return "resolved"
	}
	return "firing"
}

// DeliveryID is the same for every attempt to give one piece of news.
func DeliveryID(alert *messages.Alert) string { return alert.Id + "-" + Status(alert) }

func queueKey(d *messages.Delivery) string { return DeliveryID(d.Alert) + " " + d.Receiver }

func (e *evaluation) enqueue(receiver string, alert *messages.Alert) {
	d := &messages.Delivery{Receiver: receiver, Alert: proto.CloneOf(alert), Queued: e.now}
	d.Alert.Told = nil
	d.Alert.Contacts = nil
	if key := queueKey(d); e.Queue.Rows[key] == nil {
		e.Head.Sequence++
		d.Sequence = e.Head.Sequence
		e.Queue.put(key, d)
	}
}

func urgentFirst(a, b *messages.Delivery) int {
	return cmp.Or(cmp.Compare(priority(a.Alert), priority(b.Alert)), cmp.Compare(a.Sequence, b.Sequence))
}

// trimQueue gives up what is too old, and then the least urgent of too many.
func (e *evaluation) trimQueue() {
	kept := 0
	for _, d := range slices.SortedFunc(maps.Values(e.Queue.Rows), urgentFirst) {
		if kept < maxQueued && e.now-d.Queued < giveUpAfter.Milliseconds() {
			kept++
			continue
		}
		e.Queue.remove(queueKey(d))
		e.Head.Dropped++
	}
}

// Due returns what to send to a receiver in one request, the most urgent first. News of one subject keeps its order.
func (s *State) Due(receiver string, most int, now time.Time) (due []*messages.Delivery) {
	earliest := map[string]*messages.Delivery{}
	for _, d := range s.Queue.Rows {
		if d.Receiver != receiver {
			continue
		}
		if key := subject(d.Alert); earliest[key] == nil || d.Sequence < earliest[key].Sequence {
			earliest[key] = d
		}
	}
	for _, d := range slices.SortedFunc(maps.Values(earliest), urgentFirst) {
		if d.Due > now.UnixMilli() || d.Alone && len(due) > 0 {
			continue
		}
		if due = append(due, proto.CloneOf(d)); d.Alone || len(due) >= most {
			break
		}
	}
	return due
}

// Conclude removes the deliveries that were acknowledged, or delays those that failed. It is safe to repeat.
func (s *State) Conclude(outcome *messages.DeliveryOutcome, now time.Time) {
	for _, sent := range outcome.List {
		key := queueKey(sent)
		switch d := s.Queue.Rows[key]; {
		case d == nil || d.Sequence != sent.Sequence:
		case outcome.Error == "":
			s.Queue.remove(key)
		default:
			backoff := min(firstBackoff<<min(sent.Attempts, 16), longestBackoff)
			d.Attempts = sent.Attempts + 1
			d.Error = outcome.Error
			d.Alone = d.Alone || outcome.BadContent
			d.Due = max(now.Add(backoff).UnixMilli(), outcome.NotBefore)
			s.Queue.put(key, d)
		}
	}
}
