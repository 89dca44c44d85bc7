package watch

import (
	"fmt"
	"slices"
	"time"

	"github.com/svcmap/svcmap/messages"
)

// LostMember is one that has left the cluster without draining.
type LostMember struct {
	Address, URL string
	LastSeen     time.Time
}

func (m LostMember) feed() string { return "member:" + m.Address }

func (e *evaluation) watchMembers() {
	for _, alert := range e.Firing.Rows {
		same := func(m LostMember) bool { return m.feed() == alert.Feed }
		if alert.Rule == MemberMissing && !slices.ContainsFunc(e.Missing, same) {
			e.resolve(alert, "It is back, or was dismissed.")
		}
	}
	for _, m := range e.Missing {
		summary := fmt.Sprintf("The member %s (%s) left without draining, and was last seen at %s.",
			m.Address, m.URL, m.LastSeen.UTC().Format("2006-01-02 15:04:05 UTC"))
		e.raise(&messages.Alert{Rule: MemberMissing, Severity: Warning, Feed: m.feed(), Summary: summary})
	}
}
