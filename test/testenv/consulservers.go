package testenv

import (
	"fmt"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"
	"github.com/stretchr/testify/require"
)

// ConsulServers are three servers on loopback that elect a leader among themselves.
type ConsulServers struct {
	Servers []*Consul

	t testing.TB
	// gossip holds the addresses at which agents join.
	gossip []string
}

// The first server is quick to stand for election, which keeps the start short. The others wait for 7 to 14 seconds.
var raftMultipliers = []int{2, 7, 7}

// StartConsulServers returns once there is a leader.
func StartConsulServers(t testing.TB) *ConsulServers {
	t.Helper()
	s := &ConsulServers{t: t}
	for _, multiplier := range raftMultipliers {
		s.Servers = append(s.Servers, s.launch(
			"server = true",
			fmt.Sprintf("bootstrap_expect = %d", len(raftMultipliers)),
			fmt.Sprintf("performance { raft_multiplier = %d }", multiplier),
		))
	}
	for _, server := range s.Servers {
		server.awaitLeader()
	}
	return s
}

// StartClient starts an agent that is no server.
func (s *ConsulServers) StartClient() *Consul {
	s.t.Helper()
	client := s.launch()
	client.awaitLeader()
	return client
}

func (s *ConsulServers) launch(settings ...string) *Consul {
	gossipPort := FreePort(s.t)
	args := []string{"-data-dir", s.t.TempDir(), fmt.Sprintf("-node=node%d", len(s.gossip)), "-retry-interval=200ms"}
	for _, address := range s.gossip {
		args = append(args, "-retry-join", address)
	}
	s.gossip = append(s.gossip, fmt.Sprintf("127.0.0.1:%d", gossipPort))
	agent := newConsul(s.t, gossipPort, args, settings)
	agent.launch()
	return agent
}

// Leader waits until one of the running servers leads, and returns it.
func (s *ConsulServers) Leader() (leader *Consul) {
	s.t.Helper()
	require.Eventually(s.t, func() bool {
		for _, server := range s.Servers {
			if server.Leads() {
				leader = server
				return true
			}
		}
		return false
	}, 2*time.Minute, 100*time.Millisecond, "Consul has no leader")
	return leader
}

// Leads reports whether the agent takes itself for the leader.
func (c *Consul) Leads() bool {
	self, err := c.Client().Agent().Self()
	if err != nil {
		return false
	}
	stats, _ := self["Stats"]["consul"].(map[string]any)
	return stats["leader"] == "true"
}

// Client returns a client of the agent's HTTP API, without a token.
func (c *Consul) Client() *api.Client { return c.client }
