//go:build linux

package faults_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/server/status"
)

// peerAddress is the one at which the other members reach this one.
func (m *member) peerAddress() string { return m.Args[slices.Index(m.Args, "--cluster-listen")+1] }

func (m *member) peerHost() string { return strings.TrimSuffix(m.peerAddress(), ":17000") }

// awaitCutOff waits until each of the members names just one as cut off.
func (c *cluster) awaitCutOff(lone *member, members ...*member) {
	for _, m := range members {
		c.await(m.URL+" to name the member that is cut off", func() error {
			listed := slices.DeleteFunc(m.status(c.t).Members, func(m status.Member) bool { return !m.CutOff })
			if len(listed) != 1 || listed[0].Address != lone.peerAddress() {
				return fmt.Errorf("it names %+v", listed)
			}
			return nil
		})
	}
}

// awaitWhole waits until every running member has all the others in its view.
func (c *cluster) awaitWhole() {
	running := c.those(true)
	for _, m := range running {
		c.await("all members in the view of "+m.URL, func() error {
			if seen := m.Metric("svcmap_cluster_members"); int(seen) != len(running) {
				return fmt.Errorf("it has %v", seen)
			}
			return nil
		})
	}
}

// The first member is the senior, and so the last to leave on a tie. The last is the junior of the one cut link.
func TestAMemberCutOffFromItsPeersGivesUpItsWork(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, extra{})
	if c.shared != nil {
		require.NotEqual(t, "true", os.Getenv("CI"), c.shared)
		t.Skip(c.shared)
	}
	members := c.members[:usualMembers]
	for _, m := range members {
		m.start()
	}
	for _, cut := range []struct {
		name  string
		lone  *member
		rules string
	}{
		{"no peer gets in", members[0], "iifname eth0 tcp dport 17000 drop"},
		{"one link, one way", members[2], "ip saddr " + members[1].peerHost() + " tcp sport 17000 drop"},
	} {
		c.awaitWhole()
		c.recovered(time.Now())
		began := time.Now()
		mend := cut.lone.machine.cut(cut.rules)
		cut.lone.up = false
		t.Logf("%s: new records showed after %v", cut.name, c.recovered(began))
		c.awaitCutOff(cut.lone, members...)

		other := c.pick(true)
		assert.Contains(t, operator(t, other.Server, "status").Stdout, "Member "+cut.lone.peerAddress()+" is cut off")
		assert.Contains(t, cut.lone.status(t).HeldUpBy.Detail, "This member is cut off")
		ready, err := cut.lone.Try(http.MethodGet, "/readyz", nil, nil)
		require.NoError(t, err)
		assert.Equal(t, http.StatusServiceUnavailable, ready.Status)
		mend()
		cut.lone.up = true
	}
}
