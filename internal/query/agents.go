package query

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

// agentGrace is how late an agent's report may be, after it has missed one, before the agent is silent.
const agentGrace = 5 * time.Second

// Agents lists the agents by name.
func (e *Engine) Agents(ctx context.Context, scope Scope) (*servicemap.Agents, error) {
	q, err := e.begin(ctx, scope)
	if err != nil {
		return nil, err
	}
	heard := q.layers[calls.Network].manifest.Agents
	names, next := cut(q.Page, slices.Sorted(maps.Keys(heard)), func(name *string) Key { return Key{First: *name} })
	answer := &servicemap.Agents{Agents: make([]servicemap.Agent, len(names)), Status: q.status(next)}
	for i, name := range names {
		answer.Agents[i] = servicemap.Agent{
			Name: name, State: q.stateOf(heard[name]), LastHeard: time.Unix(heard[name].Time, 0).UTC(), Services: orEmpty(q.names.Housed(name)),
		}
	}
	return answer, nil
}

// stateOf goes by how far the map is up to date, so that a server which is behind blames no agent.
func (q *inquiry) stateOf(last *messages.Heartbeat) string {
	due := time.Unix(last.Time+2*int64(last.Interval), 0).Add(agentGrace)
	switch {
	case last.Interval == 0:
		return servicemap.AgentStopped
	case q.progress.AsOf > due.UnixMilli():
		return servicemap.AgentSilent
	}
	return servicemap.AgentReporting
}

// silentAgents returns a gap for the first hour of each silence that reaches into the range.
func (q *inquiry) silentAgents() (gaps []servicemap.Gap) {
	network := &q.layers[calls.Network]
	if !q.shows(calls.Network) {
		return nil
	}
	from := q.Span.From.Start()
	to := q.Span.To.Start()
	add := func(agent string, since, until time.Time) {
		until = slices.MinFunc([]time.Time{until, to, since.Add(topology.AgentGapSeconds * time.Second)}, time.Time.Compare)
		if since = slices.MaxFunc([]time.Time{since, from}, time.Time.Compare); since.Before(until) {
			gap := servicemap.Gap{From: since.UTC(), To: until.UTC(), Reason: servicemap.FeedSilent, Feed: rollup.AgentFeed + agent}
			gap.Nodes = q.names.Housed(agent)
			gaps = append(gaps, gap)
		}
	}
	for _, agent := range slices.Sorted(maps.Keys(network.manifest.Agents)) {
		runs := network.manifest.Heard[rollup.AgentFeed+agent]
		for i := 1; i < len(runs); i++ {
			add(agent, runs[i-1].To.Start(), runs[i].From.Start())
		}
		if last := network.manifest.Agents[agent]; q.stateOf(last) != servicemap.AgentReporting {
			add(agent, time.Unix(last.Time, 0), q.env.Now().Truncate(time.Second).Add(time.Second))
		}
	}
	return gaps
}
