package cluster

import (
	"slices"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
	protocluster "github.com/asynkron/protoactor-go/cluster"
	"github.com/asynkron/protoactor-go/remote"

	"github.com/svcmap/svcmap/cluster/internal/transport"
)

// lookup is the cluster's IdentityLookup. It turns each topology of Proto.Actor's member list into an epoch.
// Only the provider calls update, from one goroutine at a time.
type lookup struct {
	member  *Member
	cluster *protocluster.Cluster
	self    string
	lease   *lease
	// replacing keeps Reset and a change of view apart.
	replacing sync.Mutex
}

func (l *lookup) Setup(c *protocluster.Cluster, _ []string, _ bool) {
	l.cluster = c
	c.ActorSystem.EventStream.Subscribe(func(event any) {
		if topology, ok := event.(*protocluster.ClusterTopology); ok {
			l.adopt(topology)
		}
	})
}

// Get returns the gateway of the member that owns the identity. It activates nothing, so it never waits.
func (l *lookup) Get(id *protocluster.ClusterIdentity) *actor.PID {
	e := l.member.epoch.Load()
	if !e.usable() {
		return nil
	}
	return actor.NewPID(e.Members[l.member.owner(e, id.Kind, id.Identity)], transport.Gateway)
}

// RemovePid has nothing to forget: placement is computed, not stored.
func (*lookup) RemovePid(*protocluster.ClusterIdentity, *actor.PID) {}

func (l *lookup) Shutdown() { l.update(newLease(), nil) }

// update feeds the member list. If the membership differs from the last, an epoch begins that ends with the lease.
func (l *lookup) update(lease *lease, members protocluster.Members) {
	l.lease = lease
	// The member list blocks for good whoever it saw leave. Members that saw different things would never agree again.
	*l.cluster.Remote.BlockList() = *remote.NewBlockList()
	l.cluster.MemberList.UpdateClusterTopology(members)
}

func (l *lookup) adopt(topology *protocluster.ClusterTopology) {
	view := View{ID: topology.TopologyHash, Self: l.self}
	for _, member := range topology.Members {
		view.Members = append(view.Members, addressOf(member))
	}
	slices.Sort(view.Members)

	l.replaceEpoch(func(*epoch) *epoch { return newEpoch(view, l.lease) })
	if l.self != embeddedAddress {
		l.member.logger.Info("membership changed", "members", view.Members)
	}
}

func (l *lookup) replaceEpoch(successor func(old *epoch) *epoch) {
	l.replacing.Lock()
	defer l.replacing.Unlock()
	// Old handlers are cancelled first, so that none of them can ask anything in the new epoch.
	old := l.member.epoch.Load()
	old.cancel()
	l.member.epoch.Store(successor(old))
	close(old.replaced)
	for _, h := range l.member.hosts {
		h.wakeSweeper()
	}
}

// Reset does to this member what a change of view does, and keeps the view: it cancels all handlers and asks, drops
// every activation, and closes the channel of ViewChanged.
func (m *Member) Reset() {
	m.lookup.replaceEpoch(func(old *epoch) *epoch { return newEpoch(old.View, old.lease) })
}

func addressOf(member *protocluster.Member) string {
	if member.Port == 0 {
		return member.Host
	}
	return member.Address()
}
