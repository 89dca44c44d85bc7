package query

import (
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/graph/traverse"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

// monitors reports whether a node is there to watch others.
func (q *inquiry) monitors(id string) bool {
	return topology.IsMonitor(id) || q.declaredMonitors[id] || q.names.Collectors()[id]
}

// monitoring keeps one walk from passing through telemetry and scrapes, which would join everything to everything.
type monitoring struct {
	q *inquiry
	// beside holds all the start's peers, by way of monitoring too. It is nil until the start has been asked.
	beside map[string]struct{}
	// fromMonitor is set if the start is a monitor. The walk then goes to its peers, and ends there.
	fromMonitor bool
}

// neighbours is peers for one walk.
func (q *inquiry) neighbours(side topology.Side, ofIntermediaries topology.View) traverse.Neighbours {
	ask := q.peers(side, ofIntermediaries)
	m := &monitoring{q: q}
	q.monitoring = m
	return func(nodes []topology.Endpoint) ([]*messages.Peers, error) {
		level, err := ask(nodes)
		if err == nil {
			m.limit(nodes, level)
		}
		return level, err
	}
}

// limit takes from a level's peers those that the walk must not go to.
func (m *monitoring) limit(nodes []topology.Endpoint, level []*messages.Peers) {
	first := m.beside == nil
	if first {
		m.beside = map[string]struct{}{}
		for _, id := range idsOf(level[0]) {
			m.beside[id] = struct{}{}
		}
		m.fromMonitor = m.q.monitors(nodes[0].Node())
	}
	for i, peers := range level {
		switch {
		case m.fromMonitor && first:
			level[i] = &messages.Peers{Certain: slices.Concat(peers.GetCertain(), peers.GetMonitoring()), Inferred: peers.GetInferred()}
		case m.fromMonitor:
			level[i] = &messages.Peers{Properties: peers.GetProperties()}
		case len(m.q.declaredMonitors) > 0 || m.q.hasCalls() || m.q.renamesLinks():
			level[i] = m.withoutMonitors(peers)
		}
	}
}

func (m *monitoring) withoutMonitors(peers *messages.Peers) *messages.Peers {
	isMonitor := func(peer string) bool { return m.q.monitors(peer[1:]) }
	if !slices.ContainsFunc(peers.GetCertain(), isMonitor) && !slices.ContainsFunc(peers.GetInferred(), isMonitor) {
		return peers
	}
	others := func(peers []string) []string { return slices.DeleteFunc(slices.Clone(peers), isMonitor) }
	return &messages.Peers{Certain: others(peers.GetCertain()), Inferred: others(peers.GetInferred()), Properties: peers.GetProperties()}
}

// amend puts the start's own monitoring on the map round it.
func (m *monitoring) amend(distances map[string]int, expanded map[string]bool) {
	for id := range m.beside {
		if _, reached := distances[id]; !reached {
			distances[id] = 1
		}
	}
	if m.fromMonitor {
		maps.DeleteFunc(expanded, func(id string, _ bool) bool { return distances[id] > 0 })
	}
}

func (l *edgeList) markMonitoring() {
	for i := range l.edges {
		edge := &l.edges[i]
		edge.Monitoring = l.q.monitors(edge.Source) || l.q.monitors(edge.Target) || onMonitoringPorts(edge)
	}
}

func onMonitoringPorts(edge *servicemap.Edge) bool {
	other := func(port int) bool { return !topology.IsMonitoringPort(uint16(port)) }
	return len(edge.Ports) > 0 && !slices.ContainsFunc(edge.Ports, other) && edge.IPC == nil && edge.Trace == nil
}
