//go:build linux

package capture_test

import (
	"fmt"
	"net"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/capture/lab"
	"github.com/svcmap/svcmap/test/testenv"
)

func startRedis(t *testing.T, m *lab.Machine, service, port string) *lab.Process {
	command := exec.Command(testenv.Require(t, "redis-server"), "--protected-mode", "no", "--save", "", "--port", port)
	redis := m.StartIn(m.Unit(service+".service"), command)
	redis.Await("Ready to accept")
	return redis
}

// reaches reports whether Redis answered a client in a unit's cgroup. To scan it connects once, and for a command it tries twice.
func reaches(t *testing.T, m *lab.Machine, unit, host, port string) bool {
	return m.StartIn(unit, exec.Command(testenv.Require(t, "redis-cli"), "-h", host, "-p", port, "--scan")).Wait() == 0
}

func (s *site) awaitDenied(want ...string) {
	eventually(s.t, func(c *assert.CollectT) {
		var found []string
		for _, d := range s.graph(c, "/v1/denied", "").Denied {
			found = append(found, fmt.Sprintf("%s > %s %v: %d, %d timed out", d.Source, d.Target, d.Ports, d.Attempts, d.TimedOut))
		}
		assert.ElementsMatch(c, want, found)
	})
}

func TestAttemptsOnADeadServiceAreNamedAfterIt(t *testing.T) {
	s := newSite(t, "")
	s.serve()
	client, server := s.pair()
	s.watch(client, server)
	cache := startRedis(t, server, "cache", "6379")
	web := client.Unit("web.service")
	backup := server.Unit("backup.service")
	require.True(t, reaches(t, client, web, "10.1.0.2", "6379"))
	require.True(t, reaches(t, server, backup, "127.0.0.1", "6379"))
	s.awaitEdges("backup > cache [6379]", "web > cache [6379]")
	// A new listener has the agent list the sockets again, though perhaps not at once.
	startRedis(t, server, "sessions", "6380")
	eventually(t, func(c *assert.CollectT) {
		assert.True(c, reaches(t, client, web, "10.1.0.2", "6380"))
		assert.Contains(c, s.edges(c, ""), "web > sessions [6380]")
	})

	cache.Stop()
	for _, port := range []string{"6379", "6379", "6390"} {
		require.False(t, reaches(t, client, web, "10.1.0.2", port))
		require.False(t, reaches(t, server, backup, "127.0.0.1", port))
	}
	s.awaitDenied("web > cache [6379]: 2, 0 timed out", "backup > cache [6379]: 2, 0 timed out", "web > 10.1.0.2 [6390]: 1, 0 timed out")
}

func TestAHandshakeWithNoAnswerIsOneAttemptWhileItIsRepeated(t *testing.T) {
	s := newSite(t, pair)
	s.serve()
	client, server := s.pair()
	server.Run("nft add table inet wall { chain in { type filter hook input priority 0 ; tcp dport 18022 drop ; } ; }")
	s.watch(client, server)
	// The SYN is repeated several times after the agent has reported it.
	_, err := lab.On(client, func() (net.Conn, error) { return net.DialTimeout("tcp", "10.1.0.2:18022", 8*time.Second) })
	require.ErrorContains(t, err, "timeout")
	s.awaitDenied("client > server [18022]: 1, 1 timed out")

	assert.Empty(t, s.finish())
	want := servicemap.Denial{Source: "client", Target: "server", Ports: []int{18022}, Attempts: 1, TimedOut: 1}
	assert.Equal(t, []servicemap.Denial{want}, s.graph(t, "/v1/denied", "").Denied)
}
