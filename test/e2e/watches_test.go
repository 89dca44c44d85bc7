package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/alerts/webhook"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

const watchedFleet = `address,service,tier,ports
10.0.0.1,web,1,443
10.0.0.2,db,1,443
10.0.0.3,ads,3,443
10.0.0.4,cache,1,443
10.0.0.5,legacy,3,443
10.0.0.6,nightly,3,443
`

// pager is a receiver that can be down.
type pager struct {
	mutex          sync.Mutex
	down           bool
	refused, taken []webhook.Notification
}

func (p *pager) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	var news webhook.Notification
	if json.NewDecoder(r.Body).Decode(&news) != nil || p.down {
		p.refused = append(p.refused, news)
		w.WriteHeader(http.StatusServiceUnavailable)
	} else {
		p.taken = append(p.taken, news)
	}
}

func (p *pager) setDown(down bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.down = down
}

func (p *pager) await(t *testing.T, list *[]webhook.Notification, n int) (got []webhook.Notification) {
	t.Helper()
	require.Eventually(t, func() bool {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		got = slices.Clone(*list)
		return len(got) >= n
	}, 2*time.Minute, 20*time.Millisecond)
	return got
}

// webCalls logs calls from web to a host, one every ten minutes of a range that ends some time ago.
func webCalls(t *testing.T, member *harness.Server, host int, from, to time.Duration) {
	var lines string
	for ago := from; ago >= to; ago -= 10 * time.Minute {
		at := time.Now().Add(-ago).Unix()
		lines += fmt.Sprintf("2 1 eni-1 10.0.0.1 10.0.0.%d 40000 443 6 10 900 %d %d ACCEPT OK\n", host, at, at)
	}
	result := harness.Run(t, "ingest", "--server", member.URL, harness.File(t, "flows", lines))
	require.Zero(t, result.Status, result.Stderr)
}

// evaluated returns the state of the watches once the rules have seen all that was sent, with nothing left to deliver.
func evaluated(t *testing.T, member *harness.Server) (state servicemap.Alerts) {
	t.Helper()
	member.Map()
	for range 2 { // a new edge must be seen twice
		since := time.Now()
		require.Eventually(t, func() bool {
			answer, err := member.Try(http.MethodGet, "/v1/alerts", nil, nil)
			state = servicemap.Alerts{}
			return err == nil && json.Unmarshal([]byte(answer.Body), &state) == nil && state.Evaluated.After(since) && state.Receivers[0].Waiting == 0
		}, 2*time.Minute, 50*time.Millisecond)
	}
	return state
}

func TestAWatchFiresOnceOnThreeMembersAndOutlivesItsSender(t *testing.T) {
	t.Parallel()
	receiver := &pager{}
	hook := httptest.NewServer(receiver)
	t.Cleanup(hook.Close)
	args := []string{
		"--inventory", harness.File(t, "inventory.csv", watchedFleet), "--consul", testenv.StartConsul(t).Address, "--store", testenv.StartPostgres(t).URL,
		"--receiver", "default=" + hook.URL, "--watch-every", "250ms", "--watch-learn", "0",
	}
	members := []*harness.Server{harness.Serve(t, args...), harness.Serve(t, args...), harness.Serve(t, args...)}
	awaitMembers := func() {
		for _, member := range members {
			require.Eventually(t, func() bool { return int(member.Metric("svcmap_cluster_members")) == len(members) }, time.Minute, 50*time.Millisecond)
		}
	}
	awaitMembers()
	webCalls(t, members[0], 2, 0, 0)
	require.Empty(t, evaluated(t, members[1]).Alerts, "a first start is quiet")

	webCalls(t, members[1], 5, 6*time.Hour, time.Hour)
	webCalls(t, members[2], 6, 3*time.Hour, 2*time.Hour)
	require.Empty(t, evaluated(t, members[2]).Alerts, "a backfill pages nobody")
	webCalls(t, members[2], 6, 0, 0)
	require.Empty(t, evaluated(t, members[0]).Alerts, "what the backfill shows is not new")

	for _, member := range members {
		webCalls(t, member, 3, 0, 0)
	}
	require.Len(t, evaluated(t, members[0]).Alerts, 1)
	taken := receiver.await(t, &receiver.taken, 1)
	require.Len(t, taken, 1)
	assert.Equal(t, "web (tier 1) now depends on ads (tier 3).", taken[0].Alert.Summary)

	receiver.setDown(true)
	webCalls(t, members[0], 4, 0, 0)
	refused := receiver.await(t, &receiver.refused, 2)
	sender := slices.IndexFunc(members, func(member *harness.Server) bool {
		return member.Metric(`svcmap_webhook_requests_total\{outcome="failed",receiver="default"\}`) > 0
	})
	members[sender].Kill()
	members = slices.Delete(members, sender, sender+1)
	receiver.setDown(false)
	awaitMembers()
	require.Eventually(t, func() bool { return len(evaluated(t, members[0]).Alerts) >= 3 }, time.Minute, 50*time.Millisecond)
	require.Len(t, evaluated(t, members[0]).Alerts, 3, "the third is for the dead member")
	resent := 0
	for _, news := range receiver.await(t, &receiver.taken, 3)[1:] {
		if news.Alert.Rule != "member_missing" {
			resent++
			assert.Equal(t, refused[0].ID, news.ID)
			assert.Equal(t, "web has begun to call cache.", news.Alert.Summary)
		}
	}
	assert.NotZero(t, resent)
	assert.Contains(t, harness.Run(t, "alerts", "--server", members[1].URL).Stdout, "tier_inversion")
}

func TestSilencesAndMarkersFromTheCommandLine(t *testing.T) {
	t.Parallel()
	receiver := &pager{}
	hook := httptest.NewServer(receiver)
	t.Cleanup(hook.Close)
	server := harness.Serve(t, "--inventory", harness.File(t, "inventory.csv", watchedFleet), "--receiver", "default="+hook.URL, "--watch-every", "100ms", "--watch-learn", "0")
	run := func(status int, args ...string) string {
		result := harness.Run(t, append(args, "--server", server.URL)...)
		require.Equal(t, status, result.Status, result.Stderr)
		return result.Stdout
	}
	var silence servicemap.Silence
	require.NoError(t, json.Unmarshal([]byte(run(0, "silences", "add", "ads", "--for", "2d", "--format", "json")), &silence))
	assert.Equal(t, 48*time.Hour, silence.To.Sub(silence.From))
	run(0, "markers", "add", "web", "v2\x1b[2J", "--time", "-10m")
	run(2, "markers", "add", "v3", "--url", "javascript:alert(1)")
	run(2, "silences", "add", "")
	webCalls(t, server, 2, 0, 0)
	evaluated(t, server)
	webCalls(t, server, 3, 0, 0)
	assert.True(t, evaluated(t, server).Alerts[0].Silenced)
	assert.Empty(t, receiver.await(t, &receiver.taken, 0))

	server.Kill()
	server.Start()
	assert.Contains(t, run(0, "markers", "--service", "web"), `v2\x1b[2J`)
	assert.Contains(t, run(0, "silences"), silence.ID)
	run(0, "silences", "end", silence.ID)
	run(1, "silences", "end", silence.ID)
	assert.Equal(t, "tier_inversion", receiver.await(t, &receiver.taken, 1)[0].Alert.Rule)
	run(0, "alerts", "test", "default")
	receiver.setDown(true)
	run(1, "alerts", "test", "default")
}
