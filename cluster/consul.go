package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	protocluster "github.com/asynkron/protoactor-go/cluster"
	"golang.org/x/time/rate"

	"github.com/svcmap/svcmap/internal/base/pause"
)

// beatsPerTTL heartbeats leave a member two thirds of its TTL to spare, counting the wait for each listing.
const beatsPerTTL = 6

// consulProvider is a ClusterProvider that serves one term after another, each under a fresh member id.
type consulProvider struct {
	registry *registry
	vetting  *vetting
	lookup   *lookup
	reach    reach
	logger   *slog.Logger

	// writing keeps a registration or a heartbeat from overtaking a deregistration.
	writing sync.Mutex
	left    atomic.Bool

	known   protocluster.Members // the last listing, kept between terms
	joined  chan error           // takes the outcome of the first term
	ousted  chan error           // takes the reason why there will be no further term
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func newConsulProvider(registry *registry, lookup *lookup, logger *slog.Logger) *consulProvider {
	p := &consulProvider{registry: registry, lookup: lookup, logger: logger, joined: make(chan error, 1)}
	p.ousted = make(chan error, 1)
	p.reach.ttl = registry.ttl
	p.vetting = newVetting(lookup.member, registry)
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p
}

func (p *consulProvider) StartMember(*protocluster.Cluster) error {
	p.lookup.self = p.registry.address
	p.running.Go(p.run)
	return nil
}

func (*consulProvider) StartClient(*protocluster.Cluster) error { return errNoClients }

func (p *consulProvider) awaitJoin(ctx context.Context) error {
	select {
	case err := <-p.joined:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *consulProvider) expelled() <-chan error { return p.ousted }

// announce is heard only the first time.
func (p *consulProvider) announce(outcome error) {
	select {
	case p.joined <- outcome:
	default:
	}
}

func (p *consulProvider) run() {
	warnings := rate.Sometimes{Interval: 30 * time.Second}
	for began := clock(); ; {
		err := p.serveTerm()
		if p.ctx.Err() != nil {
			return
		}
		p.lookup.update(newLease(), nil)
		if !mayPass(err) || clock()-began > electionGrace+p.registry.ttl {
			p.announce(err)
		}
		if errors.Is(err, ErrMismatch) {
			p.withdraw(p.ctx)
			p.ousted <- err
			return
		}
		if len(p.known) > 0 {
			warnings.Do(func() { p.logger.Warn("out of the cluster; dropped all actors, and trying to rejoin", "error", err) })
		}
		if !pause.For(p.ctx, p.beat()/2) {
			return
		}
	}
}

// serveTerm waits for a leader before it registers. Without one, a registration would hold the agent's lock for
// seconds, and with it the heartbeats of any other member on that agent.
func (p *consulProvider) serveTerm() error {
	found, err := p.registry.listFromLeader(p.ctx, p.registry.ttl)
	if err != nil {
		return err
	}
	if err := p.vetting.apply(p.ctx, found.entries); err != nil {
		return err
	}
	t := newTerm(p)
	defer t.lease.revoke()
	return t.serve()
}

// mayPass reports whether a failure to join is worth waiting out, unlike a mistake in the settings.
func mayPass(err error) bool {
	return errors.Is(err, errNoLeader) || errors.Is(err, errLapsed) || errors.Is(err, errNoWitness)
}

func (p *consulProvider) beat() time.Duration { return p.registry.ttl / beatsPerTTL }

func (p *consulProvider) unlessLeft(write func() error) error {
	p.writing.Lock()
	defer p.writing.Unlock()
	if p.left.Load() {
		return nil
	}
	return write()
}

// withdraw only logs a failure, because without heartbeats the entry expires anyway.
func (p *consulProvider) withdraw(ctx context.Context) {
	p.writing.Lock()
	defer p.writing.Unlock()
	if p.left.Swap(true) {
		return
	}
	if err := p.registry.deregister(ctx); err != nil && p.lookup.member.Ready() {
		p.logger.Warn("could not deregister from Consul; the entry will expire", "error", err)
	}
}

func (p *consulProvider) leave(ctx context.Context) error {
	p.withdraw(ctx)
	for {
		e := p.lookup.member.epoch.Load()
		if e.self < 0 {
			return nil
		}
		select {
		case <-e.replaced:
		case <-ctx.Done():
			return fmt.Errorf("leave the cluster: %w", ctx.Err())
		}
	}
}

func (p *consulProvider) Shutdown(graceful bool) error {
	p.cancel()
	p.running.Wait()
	if graceful {
		p.withdraw(context.Background())
	}
	p.registry.close()
	return nil
}
