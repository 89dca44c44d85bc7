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
	"github.com/prometheus/client_golang/prometheus"

	"github.com/svcmap/svcmap/cluster/internal/transport"
	"github.com/svcmap/svcmap/internal/base/budget"
	"github.com/svcmap/svcmap/internal/base/pause"
)

// Config configures a Member.
type Config struct {
	// Logger may be nil.
	Logger *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
	// Memory is what all Weighted grains draw on. Nil means no limit.
	Memory *budget.Pool
	// Network is nil for an embedded member, which is a cluster of one and opens no port.
	Network *NetworkConfig
}

// Member is one process's part of the cluster. After Start, its methods are safe for concurrent use.
type Member struct {
	config Config
	logger *slog.Logger
	hosts  map[string]*host
	epoch  atomic.Pointer[epoch]
	cutOff atomic.Pointer[[]string]
	// firstRelease is set while Consul lists members of that.
	firstRelease atomic.Bool

	cluster   *protocluster.Cluster
	lookup    *lookup
	provider  provider
	transport *transport.Transport // nil when embedded

	stop     context.CancelFunc
	stopOnce sync.Once
	sweepers sync.WaitGroup
}

// New returns a member that has started nothing.
func New(config Config) *Member {
	m := &Member{config: config, logger: config.Logger, hosts: map[string]*host{}}
	if m.logger == nil {
		m.logger = slog.New(slog.DiscardHandler)
	}
	m.lookup = &lookup{member: m}
	m.epoch.Store(newEpoch(View{}, newLease()))
	return m
}

// Register adds kinds, before Start. Every member must register the same ones. It panics on a repeated name.
func (m *Member) Register(kinds ...Kind) {
	for _, kind := range kinds {
		if m.hosts[kind.Name] != nil {
			panic(fmt.Sprintf("cluster: kind %q is registered twice", kind.Name))
		}
		m.hosts[kind.Name] = newHost(kind, m.logger, m.config.Memory)
	}
}

// Start returns once the member is in its own view. The context bounds only the start. A member starts once.
//
// With a Network, call it before anything else uses gRPC: Proto.Actor replaces gRPC's global logger without a lock.
func (m *Member) Start(ctx context.Context) error {
	if m.cluster != nil {
		return errors.New("a member starts only once")
	}
	m.buildCluster()
	if m.config.Metrics != nil {
		if err := m.config.Metrics.Register(newCollector(m)); err != nil {
			return fmt.Errorf("register actor metrics: %w", err)
		}
	}
	if err := m.join(ctx); err != nil {
		return errors.Join(err, m.disconnect())
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	m.stop = stop
	for _, h := range m.hosts {
		m.sweepers.Go(func() { h.passivate(running) })
	}
	return nil
}

// Watch returns nil when the context ends, or ErrMismatch if the member has had to give way to an older cluster of the
// same name. It is called once, after Start.
func (m *Member) Watch(ctx context.Context) error {
	select {
	case err := <-m.provider.expelled():
		return err
	case <-ctx.Done():
		return nil
	}
}

// Leave takes this member out of placement for good, and returns once its own view shows that. It can still ask the
// others. An embedded member has nobody to hand over to, and stays.
func (m *Member) Leave(ctx context.Context) error {
	if m.stop == nil {
		return nil
	}
	return m.provider.leave(ctx)
}

// Stop deregisters, fails outstanding asks, and waits for running handlers until the context ends.
func (m *Member) Stop(ctx context.Context) (err error) {
	if m.stop == nil {
		return nil
	}
	m.stopOnce.Do(func() {
		err = m.disconnect()
		m.stop()
		m.sweepers.Wait()
		err = errors.Join(err, m.awaitHandlers(ctx))
		m.cluster.ActorSystem.Shutdown()
	})
	return err
}

func (m *Member) awaitHandlers(ctx context.Context) error {
	for _, h := range m.hosts {
		for h.dropStale(); h.activations.Load() > 0; h.dropStale() {
			if !pause.For(ctx, 2*time.Millisecond) {
				return fmt.Errorf("a %s actor is still running: %w", h.Name, ctx.Err())
			}
		}
	}
	return nil
}
