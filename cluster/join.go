package cluster

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/asynkron/protoactor-go/actor"
	protocluster "github.com/asynkron/protoactor-go/cluster"
	"github.com/asynkron/protoactor-go/remote"

	"github.com/svcmap/svcmap/cluster/internal/transport"
)

// buildCluster assembles the cluster by hand, because Cluster.StartMember always opens a port, sleeps, and starts a
// gossip that would overrule Consul.
func (m *Member) buildCluster() {
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(libraryLog{m.logger.Handler()})
	}))
	config := protocluster.Configure("svcmap", nil, m.lookup, remote.Configure("", 0))
	for name, h := range m.hosts {
		config.Kinds[name] = h.bind(system)
	}
	m.cluster = protocluster.New(system, config)
	// This Remote is never started: it only holds the block list that the member list insists on.
	m.cluster.Remote = remote.NewRemote(system, config.RemoteConfig)
	m.cluster.IdentityLookup = m.lookup
	m.lookup.Setup(m.cluster, nil, false)
}

func (m *Member) join(ctx context.Context) error {
	if m.config.Network == nil {
		m.provider = embedded{m.lookup}
	} else if err := m.listen(m.config.Network.withDefaults()); err != nil {
		return err
	}
	m.cluster.Config.ClusterProvider = m.provider
	if err := m.provider.StartMember(m.cluster); err != nil {
		return err
	}
	if err := m.provider.awaitJoin(ctx); err != nil {
		return fmt.Errorf("join the cluster through Consul: %w", err)
	}
	return nil
}

func (m *Member) listen(network NetworkConfig) error {
	config, err := network.transportConfig()
	if err != nil {
		return err
	}
	config.Serve = m.serve
	config.Logger = m.logger
	if m.transport, err = transport.Listen(m.cluster.ActorSystem, config); err != nil {
		return err
	}
	registry, err := newRegistry(network, m.transport.Address())
	if err != nil {
		return fmt.Errorf("set up the Consul client: %w", err)
	}
	m.provider = newConsulProvider(registry, m.lookup, m.logger)
	return nil
}

// disconnect undoes as much of join as was done. It deregisters first, so that peers stop sending before it closes.
func (m *Member) disconnect() (err error) {
	if m.provider != nil {
		err = m.provider.Shutdown(true)
	}
	m.lookup.Shutdown()
	if m.transport != nil {
		m.transport.Close()
	}
	return err
}
