//go:build unix

package members_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/server/status"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

// awaitRoll waits until so many members answer and so many are missing, and returns those.
func awaitRoll(t *testing.T, asked *harness.Server, answering, missing int) (gone []status.Member) {
	t.Helper()
	require.Eventually(t, func() bool {
		var cluster status.Cluster
		require.NoError(t, json.Unmarshal([]byte(asked.OK(http.MethodGet, status.StatusPath, nil)), &cluster))
		gone = slices.DeleteFunc(slices.Clone(cluster.Members), func(m status.Member) bool { return m.LastSeen.IsZero() })
		return len(gone) == missing && len(cluster.Members) == answering+missing && cluster.HeldUpBy.Stage == "none"
	}, patience, glance)
	return gone
}

func awaitAlerts(t *testing.T, asked *harness.Server, firing int) {
	t.Helper()
	require.Eventually(t, func() bool {
		answer, err := asked.Try(http.MethodGet, "/v1/alerts", nil, nil)
		var alerts servicemap.Alerts
		if err != nil || answer.Status != http.StatusOK || json.Unmarshal([]byte(answer.Body), &alerts) != nil {
			return false
		}
		missing := slices.DeleteFunc(alerts.Alerts, func(a servicemap.Alert) bool { return a.Rule != "member_missing" || a.Status != "firing" })
		return len(missing) == firing
	}, patience, glance)
}

func TestADeadMemberIsMissedUntilItIsBackOrDismissed(t *testing.T) {
	t.Parallel()
	args := []string{"--consul", testenv.StartConsul(t).Address, "--store", testenv.StartPostgres(t).URL, "--watch-every", "200ms"}
	a := harness.Serve(t, args...)
	b := harness.Serve(t, args...)
	c := harness.Serve(t, args...)
	awaitSize(t, a, b, c)

	c.Kill()
	gone := awaitRoll(t, a, 2, 1)[0]
	assert.Equal(t, c.URL, gone.URL)
	assert.WithinRange(t, gone.LastSeen, time.Now().Add(-time.Hour), time.Now())
	require.Eventually(t, func() bool {
		text := harness.Run(t, "cluster", "status", "--server", b.URL).Stdout
		return strings.Contains(text, "2 of 3 members answer") && strings.Contains(text, c.URL)
	}, patience, glance)
	awaitAlerts(t, a, 1)

	c.Start() // at the same URL, and a new address among the members
	awaitRoll(t, a, 3, 0)
	awaitAlerts(t, a, 0)

	require.Zero(t, b.Stop())
	c.Kill()
	gone = awaitRoll(t, a, 1, 1)[0]
	assert.Equal(t, c.URL, gone.URL, "the one that drained is not missed")
	assert.Equal(t, 1, harness.Run(t, "cluster", "dismiss", "10.0.0.9:1", "--server", a.URL).Status)
	require.Zero(t, harness.Run(t, "cluster", "dismiss", gone.Address, "--server", a.URL).Status)
	awaitRoll(t, a, 1, 0)
}
