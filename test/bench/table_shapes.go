package main

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/simulator"
)

// shape is a fleet of the table. No test or other benchmark uses its seed.
type shape struct {
	name                                     string
	seed                                     uint64
	services, edges, hubCallers, connections int
	ipv6                                     float64
	// visitors are distinct public addresses. A fleet that has them has no inventory, and so no intermediaries.
	visitors int
	// kafka and three add cells: the embedded server fed by Kafka, and three members.
	kafka, three bool
	// brief leaves out the reports and exports.
	brief bool
}

func shapes() []shape {
	return []shape{
		{name: "small", seed: 7201, services: 60, edges: 300, hubCallers: 30, connections: 5000, kafka: true},
		{name: "usual", seed: 7202, services: 5000, edges: 50_000, hubCallers: 400, connections: 500_000, kafka: true, three: true},
		{name: "meta", seed: 7204, services: 18_000, edges: 186_000, hubCallers: 14_000, connections: 2 * million},
		{name: "ipv6", seed: 7205, services: 5000, edges: 50_000, hubCallers: 400, connections: 500_000, ipv6: 1, brief: true},
		{name: "outside", seed: 7206, services: 5000, edges: 50_000, hubCallers: 400, connections: 500_000, visitors: million},
		{name: "tenfold", seed: 7203, services: 50_000, edges: 500_000, hubCallers: 4000, connections: 5 * million, brief: true},
	}
}

func (s shape) config() simulator.Config {
	config := simulator.Standard()
	config.Seed = s.seed
	config.Services = s.services
	config.Edges = s.edges
	config.Connections = s.connections
	config.Duration = 59 * time.Minute // so that an end which logs late stays in the hour
	config.AddressesPerService = 1
	config.Mix = simulator.Mix{HighPort: 0.05, OneEnd: 0.2, IPv6: s.ipv6, Rejected: 0.001, Idle: 0.001, Hot: true}
	m := &config.Mix
	if s.visitors == 0 {
		config.AddressesPerService = 6
		m.Lagged = 0.2
		m.OneBackend = 0.04
		m.OneCaller = 0.01
		m.Routed = 0.02
		m.Shared = 0.005
		m.Chained = 0.005
		m.NAT = 0.02
		m.HandedOver = 0.005
	}
	return config
}

// scene is a shape's records, and what to ask about.
type scene struct {
	*dataset
	input
	from, to time.Time
	hub      string
	brief    bool
	// edge leads straight to the hub.
	edge simulator.Edge
}

func (b *bench) scene(t testing.TB, s shape) *scene {
	config := s.config()
	fleet, err := simulator.Generate(config)
	require.NoError(t, err)
	hub := fleet.AddHub(config, s.hubCallers)
	fleet.AddVisitors(config, s.visitors)
	if s.visitors > 0 {
		fleet.NameByAddress()
	} else {
		fleet.NameByNamespace()
	}
	d, err := b.datasetIn("table-"+s.name, fleet)
	require.NoError(t, err)
	var args []string
	if s.visitors == 0 {
		require.NoError(t, d.cache(inventoryFile, fleet.WriteFullInventory))
		args = []string{"--inventory", d.path(inventoryFile)}
	}
	toHub := d.truth.Edges[slices.IndexFunc(d.truth.Edges, func(e simulator.Edge) bool { return e.Target == hub() })]
	return &scene{
		dataset: d, input: awsText().input(t, d, args...), from: config.Start, to: config.Start.Add(time.Hour), hub: toHub.Target, edge: toHub, brief: s.brief,
	}
}
