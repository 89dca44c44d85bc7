package simulator

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func small(t testing.TB, mix Mix) *Fleet {
	config := Standard()
	config.Services = 60
	config.AddressesPerService = 3
	config.Edges = 300
	config.Connections = 4000
	config.Mix = mix
	fleet, err := Generate(config)
	require.NoError(t, err)
	return fleet
}

func lines(t *testing.T, write func(io.Writer) error) []string {
	var out bytes.Buffer
	require.NoError(t, write(&out))
	return slices.Collect(strings.Lines(out.String()))
}

func ordered(t *testing.T, log *Log, format Format) []string {
	return lines(t, func(w io.Writer) error { return log.Write(w, format) })
}

func TestPermutationIsOneToOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 3000).Draw(t, "size")
		order := newPermutation(size, rapid.Uint64().Draw(t, "seed"))
		seen := map[int]bool{}
		for i := range size {
			require.Less(t, order.at(i), size)
			seen[order.at(i)] = true
		}
		require.Len(t, seen, size)
	})
}

func TestShufflingKeepsTheRecords(t *testing.T) {
	fleet := small(t, Everything())
	again := small(t, Everything())
	truth := fleet.Truth()
	for format, count := range map[Format]int{AWS: fleet.Len() + 1, AWSExtended: fleet.Len() + 1, JSON: int(truth.Records)} {
		inOrder := ordered(t, &fleet.Log, format)
		shuffled := lines(t, func(w io.Writer) error { return again.WriteShuffled(w, format, 7) })
		assert.Equal(t, count, len(inOrder))
		assert.False(t, slices.Equal(inOrder, shuffled))
		assert.True(t, slices.Equal(sorted(inOrder), sorted(shuffled)))
	}
	assert.EqualValues(t, fleet.Len(), truth.Records+truth.NoData)
}

func TestDirectRecordsAddUpToTheTruthTwiceInTimeOrder(t *testing.T) {
	fleet := small(t, Mix{IPv6: 0.3})
	holder := map[string]string{}
	for _, row := range lines(t, fleet.WriteInventory) {
		cells := strings.Split(row, ",")
		holder[cells[0]] = cells[1]
	}
	sums := map[pair]uint64{}
	last := int64(0)
	for _, line := range ordered(t, &fleet.Log, JSON) {
		var r struct {
			Time     int64
			Src, Dst string
			SrcPort  int `json:"src_port"`
			DstPort  int `json:"dst_port"`
			Bytes    uint64
		}
		require.NoError(t, json.Unmarshal([]byte(line), &r))
		require.GreaterOrEqual(t, r.Time, last)
		last = r.Time
		if r.SrcPort < r.DstPort {
			r.Src, r.Dst = r.Dst, r.Src
		}
		sums[pair{holder[r.Src], holder[r.Dst]}] += r.Bytes
	}
	assert.Equal(t, 4*4000, fleet.Len())
	assert.Len(t, sums, 300)
	for _, e := range fleet.Truth().Edges {
		assert.Equal(t, 2*e.Bytes, sums[pair{e.Source, e.Target}])
	}
}

func TestImpossibleFleetsAreRefused(t *testing.T) {
	for cause, spoil := range map[string]func(*Config){
		"services":  func(c *Config) { c.Services = 0 },
		"address":   func(c *Config) { c.AddressesPerService = 0 },
		"edges":     func(c *Config) { c.Services = 20 },
		"duration":  func(c *Config) { c.Duration = 0 },
		"fractions": func(c *Config) { c.Mix = Mix{NAT: 0.6, Shared: 0.6} },
	} {
		config := Standard()
		spoil(&config)
		_, err := Generate(config)
		assert.ErrorContains(t, err, cause)
	}
}

func TestShopSecondsAddUpToTheirRange(t *testing.T) {
	start := Standard().Start
	shop := NewShop(start.Add(time.Minute))
	var pieces []string
	for at := start; at.Before(start.Add(2 * time.Minute)); at = at.Add(time.Second) {
		pieces = append(pieces, ordered(t, shop.Log(at, at.Add(time.Second)), JSON)...)
	}
	require.NotEmpty(t, pieces)
	assert.Equal(t, sorted(ordered(t, shop.Log(start, start.Add(2*time.Minute)), JSON)), sorted(pieces))
}

func TestShopIncidentAddsTheOnlyCallToALowerTier(t *testing.T) {
	incident := Standard().Start
	shop := NewShop(incident)
	tiers := map[string]int{}
	for _, n := range shopNodes() {
		tiers[n.name], _ = strconv.Atoi(n.tier)
	}
	downward := func(from, to time.Time) (calls []pair) {
		for _, e := range shop.Log(from, to).Truth().Edges {
			if tiers[e.Source] > 0 && tiers[e.Target] > tiers[e.Source] {
				calls = append(calls, pair{e.Source, e.Target})
			}
		}
		return calls
	}
	assert.Empty(t, downward(incident.Add(-time.Hour), incident))
	assert.Equal(t, []pair{{"checkout", "recommendations"}}, downward(incident, incident.Add(time.Hour)))

	inventory := func(at time.Time) string {
		return strings.Join(lines(t, func(w io.Writer) error { return shop.WriteInventory(w, at) }), "")
	}
	assert.NotContains(t, inventory(incident.Add(-time.Second)), "unhealthy")
	assert.Contains(t, inventory(incident), "unhealthy")
}
