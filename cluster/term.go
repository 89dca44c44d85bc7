package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	protocluster "github.com/asynkron/protoactor-go/cluster"

	"github.com/svcmap/svcmap/internal/base/pause"
)

// shortestPoll keeps a listing that changes all the time from making the member spin.
const shortestPoll = 10 * time.Millisecond

var (
	errLapsed    = errors.New("no answer from Consul within the TTL")
	errNotListed = errors.New("registered, but not listed as healthy: the ACL token must read the service and its " +
		"nodes, the node must pass its checks, and no other member may advertise the same address")
)

// term is one unbroken stretch of membership, under one id and one lease.
//
// The lease runs from the sending of a heartbeat, so it ends before Consul's TTL does. Renewing it takes a listing
// too, because an agent that is cut off from its servers still accepts heartbeats.
type term struct {
	provider *consulProvider
	registry *registry
	id       string
	lease    *lease
	alarm    *time.Timer
	began    time.Duration
	index    uint64
	active   bool // a view has been adopted
}

func newTerm(p *consulProvider) *term {
	t := &term{provider: p, registry: p.registry, id: rand.Text(), lease: newLease(), began: clock()}
	t.lease.expires.Store(int64(t.began + t.registry.ttl))
	t.alarm = time.AfterFunc(t.registry.ttl, t.lease.revoke)
	return t
}

// serve returns why the term ended.
func (t *term) serve() error {
	defer t.alarm.Stop()
	ctx, cancel := context.WithCancel(t.provider.ctx)
	defer cancel()
	defer context.AfterFunc(t.lease.ctx, cancel)()

	if err := t.provider.unlessLeft(func() error { return t.registry.register(ctx, t.id) }); err != nil {
		return err
	}
	for {
		wait := shortestPoll
		err := t.renew(ctx)
		if errors.Is(err, errForgotten) || errors.Is(err, errNotListed) || errors.Is(err, errLapsed) {
			return err
		} else if err != nil {
			wait = t.provider.beat() / 2
		}
		if !pause.For(ctx, wait) {
			if err == nil || errors.Is(err, context.Canceled) {
				return errLapsed
			}
			return fmt.Errorf("%w: %w", errLapsed, err)
		}
	}
}

func (t *term) renew(ctx context.Context) error {
	sent := clock()
	if err := t.provider.unlessLeft(func() error { return t.registry.heartbeat(ctx) }); err != nil {
		return err
	}
	members, index, err := t.registry.members(ctx, t.index, t.provider.beat())
	if err != nil {
		return err
	}
	t.index = index
	if !t.lease.holds(clock()) {
		return errLapsed
	}
	t.lease.expires.Store(int64(sent + t.registry.ttl))
	t.alarm.Reset(sent + t.registry.ttl - clock())
	return t.consider(members)
}

func (t *term) consider(members protocluster.Members) error {
	age := clock() - t.began
	listed := slices.ContainsFunc(members, func(m *protocluster.Member) bool { return m.GetId() == t.id })
	if !listed && !t.provider.left.Load() {
		switch {
		case t.active:
			return errForgotten
		case age > 2*t.registry.ttl:
			return errNotListed
		default:
			return nil
		}
	}
	// After Consul restarts, the first member back would take over every actor while the others still run theirs.
	// Within one TTL they have either returned or let go.
	if !t.active && age < t.registry.ttl && !coversAddresses(members, t.provider.known) {
		return nil
	}
	t.active, t.provider.known = true, members
	t.provider.lookup.update(t.lease, members)
	t.provider.announce(nil)
	return nil
}

func coversAddresses(members, wanted protocluster.Members) bool {
	for _, want := range wanted {
		if !slices.ContainsFunc(members, func(m *protocluster.Member) bool { return m.Address() == want.Address() }) {
			return false
		}
	}
	return true
}
