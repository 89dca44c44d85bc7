package cluster

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	protocluster "github.com/asynkron/protoactor-go/cluster"
	"github.com/hashicorp/consul/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/test/testenv"
)

func TestJoinDropsActivations(t *testing.T) {
	t.Parallel()
	consul := testenv.StartConsul(t)
	a := startCluster(t, consul, 1, counterKind())[0]
	count(t, a, "x", "")
	changed := a.ViewChanged()
	before := a.View()
	converge(t, 2, a, join(t, NetworkConfig{Consul: consul.Address}, counterKind()))
	<-changed
	require.NotEqual(t, before.ID, a.View().ID)
	eventually(t, func() bool { return a.Stats()[0].Activations == 0 })
	require.EqualValues(t, 1, count(t, a, "x", ""))
}

func TestOldActivationFinishesBeforeTheNewOneStarts(t *testing.T) {
	var births atomic.Int64
	entered := make(chan struct{})
	finish := make(chan struct{})
	m := start(t, Config{}, Kind{Name: testKind, New: func(string) Grain {
		if births.Add(1) > 1 {
			return grainFunc(echo)
		}
		return grainFunc(func(ctx context.Context, message proto.Message) (proto.Message, error) {
			close(entered)
			<-ctx.Done()
			<-finish
			return message, nil
		})
	}})
	old := askInBackground(t.Context(), m, "a")
	<-entered
	m.lookup.update(newLease(), protocluster.Members{{Id: "returned", Host: embeddedAddress}})
	require.ErrorIs(t, <-old, ErrUnavailable)

	fresh := askInBackground(t.Context(), m, "a")
	eventually(t, func() bool { return m.Stats()[0].MailboxDepth == 1 })
	require.EqualValues(t, 1, births.Load())
	close(finish)
	require.NoError(t, <-fresh)
	require.EqualValues(t, 2, births.Load())
}

func TestLapsedLeaseStopsMessagesBeforeAnyTimerRuns(t *testing.T) {
	m := start(t, Config{}, kindOf(echo))
	e := m.epoch.Load()
	e.lease.expires.Store(int64(clock()))
	require.ErrorIs(t, m.askLocal(t.Context(), e, testKind, numberedCalls(1))[0].Err, ErrUnavailable)
	require.Zero(t, m.Stats()[0].Handled)
	require.False(t, m.Ready())
}

func TestMemberSeenToLeaveIsNotBlockedForGood(t *testing.T) {
	m := start(t, Config{})
	both := protocluster.Members{{Id: "a", Host: "a"}, {Id: "b", Host: "b"}}
	for _, members := range []protocluster.Members{both, both[:1], both} {
		m.lookup.update(newLease(), members)
		require.Len(t, m.View().Members, len(members))
	}
}

func TestLeaverHostsNothingButStillAsks(t *testing.T) {
	t.Parallel()
	members := startCluster(t, testenv.StartConsul(t), 3, kindOf(echo))
	leaver := members[0]
	calls := numberedCalls(100)
	requireEchoes(t, calls, leaver.AskAll(t.Context(), testKind, calls))
	require.NoError(t, leaver.Leave(t.Context()))
	require.False(t, leaver.Ready())
	handled := leaver.Stats()[0].Handled
	converge(t, 2, members...)
	requireEchoes(t, calls, leaver.AskAll(t.Context(), testKind, calls))

	require.NoError(t, members[1].Stop(t.Context()))
	converge(t, 1, leaver, members[2])
	requireEchoes(t, calls, leaver.AskAll(t.Context(), testKind, calls))
	require.Equal(t, handled, leaver.Stats()[0].Handled)
}

func TestSenderRetriesWhileAPeersViewIsBehind(t *testing.T) {
	t.Parallel()
	consul := testenv.StartConsul(t)
	network := startRelay(t, consul.Address)
	behind := join(t, NetworkConfig{Consul: network.address}, counterKind())
	network.frozen.Lock()
	ahead := join(t, NetworkConfig{Consul: consul.Address}, counterKind())
	began := time.Now()
	identity := identityWhere(func(id string) bool { return !ahead.Owns(testKind, id) })
	asked := askInBackground(t.Context(), ahead, identity)
	eventually(t, ahead.epoch.Load().disputed.Load)
	network.frozen.Unlock()
	if err := <-asked; err != nil {
		require.ErrorIs(t, err, errRefused)
		require.Greater(t, time.Since(began), firstRetryPause<<maxRetries-firstRetryPause, "it gave up early")
		return
	}
	require.EqualValues(t, 1, behind.Stats()[0].Handled)
}

func TestMemberCutOffFromConsulLetsGoThenReturnsAfresh(t *testing.T) {
	t.Parallel()
	consul := testenv.StartConsul(t)
	network := startRelay(t, consul.Address)
	a := join(t, NetworkConfig{Consul: consul.Address}, counterKind())
	b := join(t, NetworkConfig{Consul: network.address, TTL: briefTTL}, counterKind())
	before := converge(t, 2, a, b)
	countOn(t, a, b.View().Self, "")

	network.frozen.Lock()
	converge(t, 1, a)
	assert.False(t, b.Ready(), "it let go before the other took over")
	assert.ErrorIs(t, <-askInBackground(t.Context(), b, "any"), ErrUnavailable)
	assert.ErrorIs(t, b.AskMembers(t.Context(), testKind, nil)[0].Err, ErrUnavailable)
	network.frozen.Unlock()

	after := converge(t, 2, a, b)
	require.Equal(t, before.Members, after.Members)
	require.NotEqual(t, before.ID, after.ID)
	require.EqualValues(t, 1, countOn(t, b, b.View().Self, ""))
}

func TestClusterOutlivesConsul(t *testing.T) {
	t.Parallel()
	consul := testenv.StartConsul(t)
	var members []*Member
	for range 3 {
		members = append(members, join(t, NetworkConfig{Consul: consul.Address, TTL: briefTTL}, kindOf(echo)))
	}
	calls := numberedCalls(100)
	for _, outage := range []func(){
		func() {},
		func() { eventually(t, func() bool { return !members[0].Ready() }) },
	} {
		before := converge(t, 3, members...).ID
		consul.Stop()
		outage()
		consul.Start()
		back := time.Now()
		eventually(t, func() bool { return members[0].Ready() && members[0].View().ID != before })
		converge(t, 3, members...)
		t.Logf("whole again %v after Consul", time.Since(back))
		eventually(t, func() bool {
			var err error
			for _, result := range members[0].AskAll(t.Context(), testKind, calls) {
				err = errors.Join(err, result.Err)
			}
			return err == nil
		})
	}
	converge(t, 4, append(members, join(t, NetworkConfig{Consul: consul.Address}, kindOf(echo)))...)
}

func TestFirstMemberBackWaitsForTheOthers(t *testing.T) {
	m := start(t, Config{})
	m.lookup.Shutdown()
	p := newConsulProvider(&registry{ttl: time.Hour}, m.lookup, m.logger)
	p.known = protocluster.Members{{Id: "old", Host: "a", Port: 1}, {Id: "other", Host: "b", Port: 1}}
	term := newTerm(p)
	alone := []entry{{member: &protocluster.Member{Id: term.id, Host: "a", Port: 1}}}
	require.NoError(t, term.consider(alone))
	require.Empty(t, m.View().Members)
	term.began -= time.Hour
	require.NoError(t, term.consider(alone))
	require.Equal(t, []string{"a:1"}, m.View().Members)
}

func TestListingKeepsTheNewestHealthyEntryOfAnAddress(t *testing.T) {
	entry := func(id, host string, index uint64, status string) *api.ServiceEntry {
		return &api.ServiceEntry{
			Service: &api.AgentService{Address: host, Port: 1, ModifyIndex: index, Meta: map[string]string{memberIDKey: id}},
			Checks:  api.HealthChecks{{Status: status}},
		}
	}
	want := protocluster.Members{{Id: "new", Host: "[::1]", Port: 1}}
	require.Equal(t, want, membersOf(healthyEntries([]*api.ServiceEntry{
		entry("new", "::1", 2, api.HealthWarning),
		entry("old", "::1", 1, api.HealthPassing),
		entry("dead", "b", 3, api.HealthCritical),
		entry("", "another program", 4, api.HealthPassing),
	})))
}
