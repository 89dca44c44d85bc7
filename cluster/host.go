package cluster

import (
	"log/slog"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
	protocluster "github.com/asynkron/protoactor-go/cluster"

	"github.com/svcmap/svcmap/internal/base/budget"
)

const defaultMailbox = 64

// host holds this member's activations of one kind.
type host struct {
	Kind
	logger *slog.Logger
	system *actor.ActorSystem
	props  *actor.Props

	table  sync.Map // identity to *activation
	wake   chan struct{}
	weight *budget.Account

	spawnLock sync.Mutex
	spawning  *activation // what props produce; lets all activations share one Props

	counters
}

func newHost(kind Kind, logger *slog.Logger, memory *budget.Pool) *host {
	if kind.Mailbox <= 0 {
		kind.Mailbox = defaultMailbox
	}
	h := &host{Kind: kind, logger: logger, wake: make(chan struct{}, 1)}
	h.weight = memory.Open(h.wakeSweeper)
	return h
}

// bind does without NewKind, whose middleware allocates for each message to serve a PID cache that is not used here.
func (h *host) bind(system *actor.ActorSystem) *protocluster.Kind {
	h.system = system
	h.props = actor.PropsFromProducer(
		func() actor.Actor { return h.spawning },
		actor.WithMailbox(func() actor.Mailbox { return &h.spawning.mailbox }),
	)
	return &protocluster.Kind{Kind: h.Name, Props: h.props}
}

// deliver reports whether the letter was answered on the spot. If not, a mailbox has it.
func (h *host) deliver(l *letter, s *shift) bool {
	a := h.find(l.identity)
	for {
		switch a.mailbox.offer(l) {
		case admitted:
			return false
		case acquired:
			answered := a.run(l, s)
			a.release()
			return answered
		case closed:
			a = h.activate(l.identity)
		}
	}
}

func (h *host) find(identity string) *activation {
	if a, ok := h.table.Load(identity); ok {
		return a.(*activation)
	}
	return h.activate(identity)
}

// activate replaces only an activation whose mailbox is closed, which has no grain and will never run again.
func (h *host) activate(identity string) *activation {
	h.spawnLock.Lock()
	defer h.spawnLock.Unlock()
	if found, ok := h.table.Load(identity); ok && !found.(*activation).mailbox.isClosed() {
		return found.(*activation)
	}
	a := newActivation(h, identity)
	h.spawning = a
	a.pid = h.system.Root.Spawn(h.props)
	h.spawning = nil
	h.activations.Add(1)
	h.table.Store(a.identity, a)
	return a
}

func (h *host) remove(a *activation) {
	h.table.CompareAndDelete(a.identity, a)
	h.system.Root.Stop(a.pid)
	h.activations.Add(-1)
}
