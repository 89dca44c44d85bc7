package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	protocluster "github.com/asynkron/protoactor-go/cluster"

	"github.com/svcmap/svcmap/cluster/internal/transport"
	"github.com/svcmap/svcmap/internal/base/pause"
)

const (
	// shortestPoll keeps a listing that changes all the time from making the member spin.
	shortestPoll = 10 * time.Millisecond
	// electionGrace is how long Consul may be without a leader. By default a vote begins after 5 to 10 seconds, and
	// each split vote takes as long again.
	electionGrace = time.Minute
)

var (
	errLapsed    = errors.New("no answer from Consul's servers within the TTL")
	errOutvoted  = errors.New("this member's Consul server has no leader, and another member has a different view")
	errNotListed = errors.New("registered, but not listed as healthy: the ACL token must read the service and its " +
		"nodes, the node must pass its checks, and no other member may advertise the same address")
)

// term is one unbroken stretch of membership, under one id and one lease.
//
// The lease runs from the sending of a heartbeat, so it ends before Consul's TTL does. Renewing it takes a listing
// from a server too, because an agent that is cut off from its servers still accepts heartbeats. That server needs no
// leader for a while: without one, Consul cannot evict anybody.
type term struct {
	provider *consulProvider
	registry *registry
	id       string
	lease    *lease
	alarm    *time.Timer
	began    time.Duration
	index    uint64
	active   bool // a view has been adopted
	// registered is nil while the outcome of a registration is unknown.
	registered *complaint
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

	if err := t.register(ctx, complaint{}); err != nil {
		return t.explain(ctx, err)
	}
	for {
		err := t.renew(ctx)
		if endsTerm(err) {
			return err
		}
		if err == nil {
			err = t.registry.awaitChange(ctx, t.index, t.provider.beat())
		}
		wait := shortestPoll
		if err != nil {
			wait = t.provider.beat() / 2
		}
		if !pause.For(ctx, wait) {
			return t.explain(ctx, err)
		}
	}
}

func (t *term) register(ctx context.Context, c complaint) error {
	meta := t.provider.vetting.describe(t.id)
	c.addTo(meta)
	t.registered = nil
	if err := t.provider.unlessLeft(func() error { return t.registry.register(ctx, meta) }); err != nil {
		return err
	}
	t.registered = &c
	return nil
}

func endsTerm(err error) bool {
	causes := []error{errForgotten, errNotListed, errLapsed, errOutvoted, ErrMismatch}
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

// explain names the end of the lease as the cause of a failure, if it is.
func (t *term) explain(ctx context.Context, err error) error {
	switch {
	case ctx.Err() == nil:
		return err
	case err == nil || errors.Is(err, context.Canceled):
		return errLapsed
	default:
		return fmt.Errorf("%w: %w", errLapsed, err)
	}
}

func (t *term) renew(ctx context.Context) error {
	sent := clock()
	if err := t.provider.unlessLeft(func() error { return t.registry.heartbeat(ctx) }); err != nil {
		return err
	}
	found, err := t.registry.list(ctx)
	if err != nil {
		return err
	}
	if err := t.extend(sent, found.leaderless); err != nil {
		return err
	}
	// Either this server lags behind the last one, or Consul was restored and counts from an earlier index.
	if found.index < t.index {
		if found, err = t.registry.listFromLeader(ctx, t.provider.beat()); err != nil {
			return err
		}
	}
	t.index = found.index
	entries, err := t.provider.vetting.review(ctx, found.entries, t.id)
	if errors.Is(err, errNoWitness) && clock()-t.began > electionGrace {
		return fmt.Errorf("%w: %w", errLapsed, err)
	}
	if err != nil {
		return err
	}
	if err := t.consider(entries); err != nil {
		return err
	}
	return t.probe(ctx, entries, found.leaderless)
}

// probe keeps up a ping to every listed member, this one too, and tells the others through Consul which do not answer.
func (t *term) probe(ctx context.Context, entries []entry, leaderless time.Duration) error {
	member := t.provider.lookup.member
	contacts := map[string]transport.Contact{}
	for _, e := range entries {
		address := e.member.Address()
		contacts[address] = member.transport.Probe(address)
	}
	c := complaint{
		unreachable: nameUnreachable(t.provider.reach.observe(clock(), contacts)),
		cutOff:      slices.Contains(member.CutOff(), t.registry.address),
	}
	// Without a leader, a registration would hold up the agent's heartbeats.
	if t.registered != nil && *t.registered == c || leaderless > t.registry.ttl/2 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, t.registry.ttl/3) // the next heartbeat waits for this
	defer cancel()
	return t.register(ctx, c)
}

// extend renews the lease on the word of a server that has been without a leader for some time.
func (t *term) extend(sent, leaderless time.Duration) error {
	disputed := t.provider.lookup.member.epoch.Load().disputed.Swap(false)
	switch {
	case !t.lease.holds(clock()):
		return errLapsed
	case leaderless > electionGrace:
		return errNoLeader
	case leaderless > t.registry.ttl && disputed:
		// An election looks the same as a server that is cut off from a majority, which has evicted this member.
		return errOutvoted
	}
	t.lease.expires.Store(int64(sent + t.registry.ttl))
	t.alarm.Reset(sent + t.registry.ttl - clock())
	return nil
}

func (t *term) consider(entries []entry) error {
	members := membersOf(entries)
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
	t.active = true
	t.provider.known = members
	t.provider.vetting.admit()
	aside := cutOff(entries)
	placed := entriesWhere(entries, func(e entry) bool { return !slices.Contains(aside, e.member.Address()) })
	t.provider.lookup.member.noteCutOff(aside)
	t.provider.lookup.update(t.lease, membersOf(placed))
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
