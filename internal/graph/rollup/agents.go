package rollup

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// AgentFeed starts the name of an agent's feed.
const AgentFeed = "agent:"

// agentKeptSeconds is how long a silent agent is remembered. Machines come and go, and every query reads the manifest.
const agentKeptSeconds = 7 * 24 * 60 * 60

// HearAgent notes an agent's report of itself, and reports whether that changed the manifest.
func (s *Manifest) HearAgent(name string, heartbeat *messages.Heartbeat) bool {
	news := s.Hear(AgentFeed+name, topology.WindowAt(heartbeat.Time), false)
	known := s.Agents[name]
	if !topology.Later(heartbeat, known) {
		return news
	}
	if known == nil {
		s.forgetAgents(heartbeat.Time - agentKeptSeconds)
	}
	if s.Agents == nil {
		s.Agents = map[string]*messages.Heartbeat{}
	}
	s.Agents[name] = heartbeat
	return true
}

func (s *Manifest) forgetAgents(before int64) {
	for name, heartbeat := range s.Agents {
		if heartbeat.Time < before {
			delete(s.Agents, name)
			delete(s.Heard, AgentFeed+name)
		}
	}
}
