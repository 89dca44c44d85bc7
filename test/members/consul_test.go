//go:build unix

package members_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

// electionTTL is shorter than the quickest election among the servers that remain.
const electionTTL = 6 * time.Second

func TestLosingConsulsLeaderTakesNoMemberOut(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*testenv.Consul){
		"kill": (*testenv.Consul).Stop,
		"leave": func(leader *testenv.Consul) {
			_ = leader.Client().Agent().Leave() // the agent may exit before it answers
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			outliveLeader(t, lose)
		})
	}
}

// outliveLeader has a member on each of two client agents, and one on a server that follows.
func outliveLeader(t *testing.T, lose func(*testenv.Consul)) {
	consul := testenv.StartConsulServers(t)
	store := testenv.StartPostgres(t).URL
	agents := []*testenv.Consul{consul.StartClient(), consul.StartClient()}
	leader := consul.Leader()
	follower := consul.Servers[1]
	if follower == leader {
		follower = consul.Servers[2]
	}
	var members []*harness.Server
	for _, agent := range append(agents, follower) {
		args := append(memberArgs(agent.Address, store), "--cluster-ttl", electionTTL.String())
		members = append(members, harness.Serve(t, args...))
	}
	awaitSize(t, members...)
	send(members[0], 0)
	requirePackets(t, 1, members...)

	check := undisturbed(t, members...)
	began := time.Now()
	var leaving sync.WaitGroup
	leaving.Go(func() { lose(leader) })
	defer leaving.Wait()
	succeeds := func(server *testenv.Consul) bool { return server != leader && server.Leads() }
	lastLeaderless := began
	for packets := 1; time.Since(lastLeaderless) < electionTTL/2; packets++ {
		require.Less(t, time.Since(began), patience, "no leader was elected")
		for _, m := range members {
			require.True(t, ready(m), "after %v", time.Since(began))
			require.NotContains(t, m.OK(http.MethodGet, "/v1/graph?from=0", nil), `"partial"`)
		}
		send(members[packets%len(members)], packets)
		requirePackets(t, packets+1, members[0])
		time.Sleep(10 * glance)
		if !slices.ContainsFunc(consul.Servers, succeeds) {
			lastLeaderless = time.Now()
		}
	}
	t.Logf("no leader for %.0f s", lastLeaderless.Sub(began).Seconds())
	check()

	// The members still follow the listing.
	require.Zero(t, members[0].Stop())
	awaitSize(t, members[1:]...)
}

// streaming imitates an agent of Consul 1.10 or later. While it is cut off from its servers, it still takes
// heartbeats and answers blocking queries for a service's health, with no sign that the answer is its own copy.
func streaming(cut *atomic.Bool) func(http.Handler) http.HandlerFunc {
	return func(agent http.Handler) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			fromCopy := strings.HasPrefix(r.URL.Path, "/v1/health/service/") && r.URL.Query().Has("index")
			if cut.Load() && !fromCopy && !strings.HasPrefix(r.URL.Path, "/v1/agent/") {
				http.Error(w, "No known Consul servers", http.StatusInternalServerError)
				return
			}
			agent.ServeHTTP(w, r)
		}
	}
}

func TestAnAgentsOwnCopyKeepsNoMemberIn(t *testing.T) {
	t.Parallel()
	var cut atomic.Bool
	agent := standBefore(t, testenv.StartConsul(t), streaming(&cut))
	member := harness.Serve(t, "--consul", agent, "--store", testenv.StartPostgres(t).URL)

	cut.Store(true)
	require.Eventually(t, func() bool { return !ready(member) }, patience/4, glance, "its lease lives on")
	assert.Never(t, func() bool { return ready(member) }, time.Second, glance)
	cut.Store(false)
	require.Eventually(t, func() bool { return ready(member) }, patience, glance)
}

func TestAMemberThatStartsDuringAnElectionWaits(t *testing.T) {
	t.Parallel()
	var refusals atomic.Int32
	agent := standBefore(t, testenv.StartConsul(t), func(agent http.Handler) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if refusals.Add(1) <= 3 {
				http.Error(w, "No cluster leader", http.StatusInternalServerError)
				return
			}
			agent.ServeHTTP(w, r)
		}
	})
	member := harness.Serve(t, "--consul", agent, "--store", testenv.StartPostgres(t).URL)
	require.Eventually(t, func() bool { return ready(member) }, patience, glance)
}
