package cluster

import (
	"context"
	"slices"
	"sync/atomic"
	"time"
)

// View is the membership as one member sees it.
type View struct {
	// ID is equal on members that see the same membership. It changes when a member joins, leaves or returns. A join
	// that is undone brings the earlier ID back, so use ViewChanged to learn whether anything happened.
	ID uint64
	// Self is this member's address. It is not among Members after Leave, or while it is cut off from its peers.
	Self string
	// Members are sorted addresses. There are none while this member is out of touch with Consul.
	Members []string
}

// epoch is the time during which one view stands. Activations and asks belong to one, and end with it.
type epoch struct {
	View
	placement placement
	self      int // index in Members, or -1
	lease     *lease
	ctx       context.Context
	cancel    context.CancelFunc
	replaced  chan struct{}
	// disputed is set when a member with a different view refuses a batch.
	disputed atomic.Bool
}

func newEpoch(view View, lease *lease) *epoch {
	e := &epoch{
		View:      view,
		placement: newPlacement(view.Members),
		self:      slices.Index(view.Members, view.Self),
		lease:     lease,
		replaced:  make(chan struct{}),
	}
	e.ctx, e.cancel = context.WithCancel(lease.ctx)
	return e
}

func (e *epoch) live(now time.Duration) bool { return e.lease.holds(now) && e.ctx.Err() == nil }

func (e *epoch) usable() bool { return len(e.Members) > 0 && e.live(clock()) }

// bound returns a context that has the sender's deadline and ends with the epoch. The caller, who waits on the
// sender's context anyway, passes its cancellation on.
func (e *epoch) bound(sender context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := sender.Deadline(); ok {
		return context.WithDeadline(e.ctx, deadline)
	}
	return context.WithCancel(e.ctx)
}

// whyEnded explains the end of a context that bound returned, or of the sender's.
func (e *epoch) whyEnded(sender context.Context) error {
	switch {
	case e.ctx.Err() != nil:
		return errViewChanged
	case sender.Err() != nil:
		return sender.Err()
	default:
		return context.DeadlineExceeded
	}
}

// View returns the current membership.
func (m *Member) View() View {
	e := m.epoch.Load()
	if !e.lease.holds(clock()) {
		return View{Self: e.Self}
	}
	return View{ID: e.ID, Self: e.Self, Members: slices.Clone(e.Members)}
}

// ViewChanged returns a channel that is closed at the next change of view. Take it before reading the View.
func (m *Member) ViewChanged() <-chan struct{} { return m.epoch.Load().replaced }

// Ready reports whether this member is in its own view, and so hosts actors.
func (m *Member) Ready() bool {
	e := m.epoch.Load()
	return e.self >= 0 && e.lease.holds(clock())
}

// Owns reports whether the current view places an actor on this member.
func (m *Member) Owns(kind, identity string) bool {
	e := m.epoch.Load()
	return e.usable() && m.owner(e, kind, identity) == e.self
}

// FirstReleaseRemains reports whether members of that release still run, in a view of their own.
func (m *Member) FirstReleaseRemains() bool { return m.firstRelease.Load() }

// Leads is Owns for a task that members of the first release do too, and that is left to them while they remain.
func (m *Member) Leads(kind, identity string) bool {
	return !m.FirstReleaseRemains() && m.Owns(kind, identity)
}
