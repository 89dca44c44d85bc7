package e2e_test

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
)

var fleets = flag.Uint64("fleets", 8, "number of random fleets to check")

func formats() []simulator.Format {
	return []simulator.Format{simulator.AWS, simulator.AWSExtended, simulator.JSON}
}

// checkLog maps the log, shuffled unless the seed is zero, and compares the map with the truth.
func checkLog(t *testing.T, log *simulator.Log, inventory string, format simulator.Format, seed uint64) *servicemap.Map {
	t.Helper()
	flows := harness.Bytes(t, func(w io.Writer) error {
		if seed == 0 {
			return log.Write(w, format)
		}
		return log.WriteShuffled(w, format, seed)
	})
	m := mapJSON(t, harness.File(t, "flows", flows), "--inventory", inventory, "--denied")
	truth := log.Truth()
	assert.NoError(t, truth.Check(m), "as %s", format)
	assert.Len(t, m.Denied, len(truth.Denied), "as %s", format)
	assert.Equal(t, truth.Records, m.Records.Accepted, "as %s", format)
	if format != simulator.JSON {
		assert.Equal(t, truth.NoData, m.Records.Skipped["no_data"], "as %s", format)
	}
	return m
}

func generate(t *testing.T, config simulator.Config) (log *simulator.Log, inventory string) {
	t.Helper()
	fleet, err := simulator.Generate(config)
	require.NoError(t, err)
	return &fleet.Log, harness.File(t, "inventory.csv", harness.Bytes(t, fleet.WriteInventory))
}

// One difficulty at a time, so that a failure names its cause.
func TestEachDifficulty(t *testing.T) {
	for name, mix := range map[string]simulator.Mix{
		"direct":                   {},
		"one backend":              {OneBackend: 0.5},
		"one caller":               {OneCaller: 0.5},
		"routed":                   {Routed: 0.5},
		"shared":                   {Shared: 0.5},
		"chained":                  {Chained: 0.5},
		"looped":                   {Looped: 0.5},
		"nat":                      {NAT: 0.5},
		"handed over":              {HandedOver: 0.5},
		"high ports":               {HighPort: 0.5, OneBackend: 0.5},
		"one end":                  {OneEnd: 0.8},
		"lagged":                   {Lagged: 1},
		"lagged through a chain":   {Lagged: 1, Chained: 0.5, Routed: 0.2, NAT: 0.2},
		"ipv6":                     {IPv6: 0.5},
		"rejected probes and idle": {Rejected: 0.05, Idle: 0.05},
		"wide join":                {WideJoin: true},
		"hot":                      {Hot: true, OneBackend: 0.2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := simulator.Standard()
			config.Services = 50
			config.AddressesPerService = 3
			config.Edges = 120
			config.Connections = 2000
			config.Mix = mix
			log, inventory := generate(t, config)
			for _, format := range formats() {
				checkLog(t, log, inventory, format, 1)
			}
		})
	}
}

// The fleets have every difficulty at once. The subtest's name is the seed.
func TestRandomFleets(t *testing.T) {
	for seed := range *fleets {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			services := 50 + random.IntN(400)
			durations := []time.Duration{4 * time.Minute, 20 * time.Minute, time.Hour, 5 * time.Hour}
			log, inventory := generate(t, simulator.Config{
				Seed: seed, Services: services, AddressesPerService: 1 + random.IntN(8),
				Edges: services * (2 + random.IntN(4)), Connections: 40 * services, Zipf: 1.4 * random.Float64(),
				Start:    simulator.Standard().Start.Add(time.Duration(random.IntN(86400)) * time.Second),
				Duration: durations[seed%uint64(len(durations))], Mix: simulator.Everything(),
			})
			format := formats()[seed%3]
			inOrder := checkLog(t, log, inventory, format, 0)
			shuffled := checkLog(t, log, inventory, format, seed+1)
			for i := range min(len(inOrder.Edges), len(shuffled.Edges)) {
				require.Equal(t, inOrder.Edges[i], shuffled.Edges[i], "the order of the records changes an edge")
			}
			assert.True(t, reflect.DeepEqual(inOrder, shuffled), "the order of the records changes the map")
		})
	}
}

func TestShop(t *testing.T) {
	t.Parallel()
	incident := simulator.Standard().Start
	shop := simulator.NewShop(incident)
	inventory := harness.File(t, "shop.csv", harness.Bytes(t, func(w io.Writer) error { return shop.WriteInventory(w, incident) }))
	for _, format := range formats() {
		m := checkLog(t, shop.Log(incident.Add(-time.Hour), incident.Add(10*time.Minute)), inventory, format, 0)
		assert.Contains(t, m.Nodes, servicemap.Node{ID: "checkout", Kind: "service", Properties: map[string]servicemap.Values{
			"owner": {"checkout"}, "tier": {"1"}, "domain": {"purchase"}, "health": {"degraded"}, "simulated": {"true"},
			"zone": {"zone-a", "zone-b", "zone-c"},
		}})
	}
}
