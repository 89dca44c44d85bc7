package cluster

import (
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// mailbox is a bounded actor.Mailbox with no goroutine of its own: whoever acquires it runs the actor.
// Proto.Actor's own bounded mailboxes spin when they are full.
type mailbox struct {
	host    *host
	invoker actor.MessageInvoker

	lock    sync.Mutex
	running bool
	closed  bool
	queue   []*letter
	held    *list.List // of *heldSender, oldest first
}

// heldSender found the mailbox full. It gets credit for one letter when there is room, or leaves when it gives up.
type heldSender struct {
	letter *letter
	since  time.Duration
	stop   func() bool
}

type admission int

const (
	acquired admission = iota // the actor was idle: the caller runs the letter, then releases
	admitted                  // the letter is queued, or its sender is held back
	closed                    // the actor was passivated: the caller needs a new one
	full                      // there is no room for a letter whose sender cannot be held back
)

func (m *mailbox) offer(l *letter) admission {
	m.lock.Lock()
	defer m.lock.Unlock()
	switch {
	case m.closed:
		return closed
	case !m.running:
		m.running = true
		return acquired
	case len(m.queue) < m.host.Mailbox:
		m.queue = append(m.queue, l)
		m.host.queued.Add(1)
	case l.batch.informing:
		return full
	default:
		m.holdBack(l)
	}
	return admitted
}

func (m *mailbox) holdBack(l *letter) {
	if m.held == nil {
		m.held = list.New()
	}
	sender := &heldSender{letter: l, since: clock()}
	place := m.held.PushBack(sender)
	m.host.held.Add(1)
	sender.stop = context.AfterFunc(l.batch.ctx, func() {
		m.lock.Lock()
		defer m.lock.Unlock()
		if sender.letter != nil {
			m.letGo(place)
		}
	})
}

func (m *mailbox) letGo(place *list.Element) *letter {
	sender := m.held.Remove(place).(*heldSender)
	l := sender.letter
	sender.letter = nil
	sender.stop()
	m.host.held.Add(-1)
	m.host.heldBack.Add(int64(clock() - sender.since))
	return l
}

// acquire takes an idle mailbox without a letter.
func (m *mailbox) acquire() bool {
	m.lock.Lock()
	defer m.lock.Unlock()
	if m.running || m.closed {
		return false
	}
	m.running = true
	return true
}

// next returns a waiting letter. If there is none it gives the mailbox up, for good if asked to.
func (m *mailbox) next(closeIfEmpty bool) *letter {
	m.lock.Lock()
	defer m.lock.Unlock()
	if len(m.queue) == 0 {
		m.queue = nil
		m.running = false
		m.closed = closeIfEmpty
		return nil
	}
	l := m.queue[0]
	m.queue[0] = nil
	m.queue = m.queue[1:]
	if m.held != nil && m.held.Len() > 0 {
		m.queue = append(m.queue, m.letGo(m.held.Front()))
	} else {
		m.host.queued.Add(-1)
	}
	return l
}

// takeAll returns the queued letters to the holder of the mailbox. Senders that were held back take their places.
func (m *mailbox) takeAll() []*letter {
	m.lock.Lock()
	defer m.lock.Unlock()
	taken := m.queue
	m.queue = nil
	for m.held != nil && m.held.Len() > 0 && len(m.queue) < m.host.Mailbox {
		m.queue = append(m.queue, m.letGo(m.held.Front()))
	}
	m.host.queued.Add(int64(len(m.queue) - len(taken)))
	return taken
}

func (m *mailbox) isClosed() bool {
	m.lock.Lock()
	defer m.lock.Unlock()
	return m.closed
}

// PostUserMessage refuses what is sent straight to the PID, which would bypass the view and the bound.
func (m *mailbox) PostUserMessage(message any) {
	m.host.system.DeadLetter.SendUserMessage(nil, message)
}

// PostSystemMessage needs no queue: Started comes before the first letter, and Stop after the mailbox has closed.
func (m *mailbox) PostSystemMessage(message any) { m.invoker.InvokeSystemMessage(message) }

func (m *mailbox) RegisterHandlers(invoker actor.MessageInvoker, _ actor.Dispatcher) {
	m.invoker = invoker
}

func (*mailbox) Start() {}

func (m *mailbox) UserMessageCount() int {
	m.lock.Lock()
	defer m.lock.Unlock()
	return len(m.queue)
}
