//go:build linux

package faults_test

import (
	"errors"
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

// awaitUnready returns the first of the members that fails its check of readiness.
func (c *cluster) awaitUnready(members []*member) (unready *member) {
	c.await("a member to give up its work", func() error {
		for _, unready = range members {
			answer, err := unready.Try(http.MethodGet, "/readyz", nil, nil)
			if err == nil && strings.Contains(answer.Body, "not a member") {
				return nil
			}
		}
		return errors.New("all are ready")
	})
	return unready
}

// The first member is the senior, and so would be the last to leave on a tie.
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
		name string
		// The rules are for the first of the ends, and one of the ends must leave.
		ends  []*member
		rules string
	}{
		{"no peer gets in", members[:1], "iifname eth0 tcp dport 17000 drop"},
		{"one link, one way", members[1:], "ip saddr " + members[2].peerHost() + " tcp sport 17000 drop"},
	} {
		c.awaitWhole()
		c.recovered(time.Now())
		began := time.Now()
		mend := cut.ends[0].machine.cut(cut.rules)
		lone := c.awaitUnready(cut.ends)
		lone.up = false
		t.Logf("%s: new records showed after %v", cut.name, c.recovered(began))
		c.awaitCutOff(lone, members...)

		other := c.pick(true)
		assert.Contains(t, operator(t, other.Server, "status").Stdout, "Member "+lone.peerAddress()+" is cut off")
		assert.Contains(t, lone.status(t).HeldUpBy.Detail, "This member is cut off")
		mend()
		lone.up = true
	}
}
