package cluster

import (
	"fmt"
	"runtime/debug"
	"strings"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
)

// activation is the Proto.Actor actor round one identity's grain. A dropped grain's successor runs behind the same
// mailbox if letters are waiting, so two grains of one identity never overlap on a member.
type activation struct {
	mailbox  mailbox
	host     *host
	identity string
	pid      *actor.PID
	lastUsed atomic.Int64
	// outdated has the grain dropped before its next message.
	outdated atomic.Bool

	// Whoever has acquired the mailbox owns the rest.
	grain    Grain
	weighted Weighted
	weight   int
	epoch    *epoch
}

func newActivation(h *host, identity string) *activation {
	// The identity may be a slice of something large.
	return &activation{mailbox: mailbox{host: h}, host: h, identity: strings.Clone(identity)}
}

// run reports whether the letter got an answer. One whose sender has given up, or is about to, gets none.
func (a *activation) run(l *letter, s *shift) bool {
	b := l.batch
	if !b.epoch.live(s.now) || b.ctx.Err() != nil {
		return false
	}
	a.mailbox.invoker.InvokeUserMessage(l)
	s.count()
	if !b.informing {
		a.lastUsed.Store(int64(s.now))
	}
	// A handler that outlived its epoch may have answered from stale state.
	if !b.epoch.live(s.now) {
		return false
	}
	l.answered.Store(true)
	return true
}

// Receive implements actor.Actor.
func (a *activation) Receive(ctx actor.Context) {
	l, ok := ctx.Message().(*letter)
	if !ok {
		return
	}
	result := l.result()
	defer a.survive(result)
	a.dropIfStale()
	if a.grain == nil {
		a.epoch = l.batch.epoch
		a.grain = a.host.New(a.identity)
		a.weighted, _ = a.grain.(Weighted)
	}
	if gathering, ok := a.grain.(Gathering); ok {
		a.gather(gathering, l)
	} else {
		result.Reply, result.Err = a.grain.Handle(l.batch.ctx, l.message)
	}
	if a.weighted != nil {
		a.setWeight(a.weighted.Weight())
	}
	if a.host.overBudget() { // a question to all of a kind loads faster than the sweeper frees
		a.shrink()
	}
	a.dropIfStale()
}

// survive turns a panic into an error. Proto.Actor's supervision would leave the sender to time out.
func (a *activation) survive(result *Result) {
	if reason := recover(); reason != nil {
		a.host.logger.Error("actor panicked",
			"kind", a.host.Name, "identity", a.identity, "panic", reason, "stack", string(debug.Stack()))
		*result = Result{Err: fmt.Errorf("%s actor %q panicked: %v", a.host.Name, a.identity, reason)}
		a.drop()
	}
}

// release gives up the mailbox. Waiting letters get a goroutine of their own, so that the caller's batch goes on.
func (a *activation) release() {
	if l := a.next(); l != nil {
		go a.drain(l)
	}
}

func (a *activation) drain(l *letter) {
	for ; l != nil; l = a.next() {
		if s := newShift(a.host); a.run(l, &s) {
			s.report()
			l.batch.count(1)
		}
	}
}

func (a *activation) next() *letter {
	empty := a.grain == nil
	l := a.mailbox.next(empty)
	if l == nil && empty {
		a.host.remove(a)
	}
	return l
}

// whenIdle runs a function between messages, unless the actor is busy.
func (a *activation) whenIdle(do func(*activation)) {
	if a.mailbox.acquire() {
		defer a.release()
		defer a.survive(&Result{})
		do(a)
	}
}

func (a *activation) dropIfStale() {
	outdated := a.outdated.Swap(false)
	if a.grain != nil && (outdated || a.epoch.ctx.Err() != nil) {
		a.drop()
	}
}

func (a *activation) shrink() {
	if grain, ok := a.weighted.(Shrinking); ok {
		grain.Shrink()
		a.setWeight(a.weighted.Weight())
	}
}

func (a *activation) dropIfWeighty() {
	if a.weight > 0 {
		a.drop()
	}
}

func (a *activation) drop() {
	a.grain = nil
	a.weighted = nil
	a.epoch = nil
	a.setWeight(0)
}

func (a *activation) setWeight(weight int) {
	if weight == a.weight {
		return
	}
	a.host.weight.Add(weight - a.weight)
	a.weight = weight
	if a.host.overBudget() {
		a.host.wakeSweeper()
	}
}
