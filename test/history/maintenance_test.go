package history_test

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors/maintenance"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/sinktest"
	"github.com/svcmap/svcmap/test/harness"
)

var seeds = flag.Uint64("seeds", 4, "number of runs with random faults")

// newYear ends a period, a day, a week and a month.
var newYear = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// trial gives the same inputs to a member that keeps everything as it came, and to one that is kept tidy under faults.
type trial struct {
	t             *testing.T
	random        *rand.Rand
	clock         *clock
	store         *sinktest.Faulty
	cold          blobs.Store
	plain, tidied *member
	bursts        []time.Time
	widened       int
}

func newTrial(t *testing.T, seed uint64) *trial {
	r := &trial{t: t, random: rand.New(rand.NewPCG(seed, 1)), clock: clockAt(newYear.Add(45 * day)), store: sinktest.Wrap(memory.New())}
	r.cold = blobs.InStore{Store: r.store}
	for _, spread := range []time.Duration{0, time.Hour, 5 * time.Hour, 2 * day, 12 * day, 40 * day} {
		r.bursts = append(r.bursts, newYear.Add(-10*time.Minute+time.Duration((2*r.random.Float64()-1)*float64(spread))).Truncate(time.Minute))
	}
	return r
}

func (r *trial) begin(inventory []byte, policy rollup.Policy) {
	shards := 1 + r.random.IntN(2)
	budget := []int{0, 64 << 10}[r.random.IntN(2)]
	r.plain = start(r.t, inventory, pipeline.Config{Store: memory.New(), Now: r.clock.now})
	r.tidied = start(r.t, inventory, pipeline.Config{Store: r.store, Blobs: r.cold, Now: r.clock.now, History: policy, Shards: shards, Memory: budget})
}

func (r *trial) failWrites() {
	var mutex sync.Mutex
	fates := rand.New(rand.NewPCG(r.random.Uint64(), 2))
	r.store.FailWrites(func(string, []sinks.Batch) sinktest.Fault {
		mutex.Lock()
		defer mutex.Unlock()
		if fates.IntN(400) == 0 {
			return []sinktest.Fault{sinktest.FailBefore, sinktest.FailAfter}[fates.IntN(2)]
		}
		return sinktest.None
	})
}

// run stops the maintenance at a random step after each input, so that late records meet every half-done state.
func (r *trial) run(inputs [][]byte, pause time.Duration) {
	r.random.Shuffle(len(inputs), func(i, j int) { inputs[i], inputs[j] = inputs[j], inputs[i] })
	for _, input := range inputs {
		r.failWrites()
		r.plain.send(input)
		r.tidied.send(input)
		_ = r.tidied.Settle(r.t.Context()) // a round that fails is left open
		for steps := r.random.IntN(500); steps > 0; steps-- {
			if !r.step() {
				r.clock.advance(pause)
				steps -= 60
			}
		}
		r.store.FailWrites(nil)
		if r.random.IntN(3) == 0 {
			r.tidied.restart()
		}
		r.compare(3)
	}
	r.finishMaintenance(pause)
	r.compare(20)
}

// step reports whether any layer had one to do.
func (r *trial) step() bool {
	return slices.ContainsFunc(r.random.Perm(calls.Layers), func(layer int) bool {
		more, _ := maintenance.Tidy(r.t.Context(), r.tidied.Env, calls.Layer(layer))
		return more
	})
}

func (r *trial) finishMaintenance(pause time.Duration) {
	for range 4 {
		r.clock.advance(pause)
		require.NoError(r.t, r.tidied.Tidy(r.t.Context()))
	}
}

func (r *trial) someSpan() topology.Range {
	end := func() topology.Window {
		near := topology.WindowAt(r.bursts[r.random.IntN(len(r.bursts))].Unix())
		if r.random.IntN(2) == 0 {
			return near + topology.Window(r.random.IntN(6))
		}
		bucket := rollup.Level(r.random.IntN(rollup.Levels)).Bucket(near)
		return []topology.Window{bucket.From, bucket.To}[r.random.IntN(2)]
	}
	a := end()
	b := end()
	return topology.Range{From: min(a, b), To: max(a, b) + topology.Window(r.random.IntN(2))}
}

func (r *trial) compare(spans int) {
	require.NoError(r.t, r.plain.Settle(r.t.Context()))
	require.NoError(r.t, r.tidied.Settle(r.t.Context()))
	for n := range spans {
		span := r.someSpan()
		view := []topology.View{topology.Resolved, topology.Resolved, topology.Physical, topology.Denials}[r.random.IntN(4)]
		if n == 0 {
			span = topology.Range{To: topology.LastWindow}
		}
		got := r.tidied.ask(span, view)
		isLate := func(note string) bool { return strings.Contains(note, "came after the others had expired") }
		if i := slices.IndexFunc(got.Notes, isLate); i >= 0 {
			require.NotZero(r.t, r.tidied.config.History.Retention)
			got.Notes = slices.Concat(got.Notes[:i], got.Notes[i+1:])
		}
		if answered := topology.RangeOf(got.From, got.To); answered != span {
			require.True(r.t, answered.Covers(span))
			require.Contains(r.t, strings.Join(got.Notes, ""), "widened")
			span = answered
			got.Notes = slices.Concat(got.Notes[1:])
			r.widened++ // nil, unless the range has no data
		}
		require.Equal(r.t, r.plain.ask(span, view), got, "%s to %s", span.From.Start(), span.To.Start())
		if len(got.Edges) > 0 {
			edge := got.Edges[r.random.IntN(len(got.Edges))]
			r.compareDetails(span, view, edge.Source, edge.Target)
		}
	}
}

func (r *trial) compareDetails(span topology.Range, view topology.View, source, target string) {
	var answers [2][]any
	for i, m := range []*member{r.plain, r.tidied} {
		callers, err := m.engine.Around(r.t.Context(), m.scope(span, view), target, topology.In, 0)
		require.NoError(r.t, err)
		series, err := m.engine.History(r.t.Context(), m.scope(span, view), source, target)
		require.NoError(r.t, err)
		if len(series.Points) == 0 {
			// Only a gap in metrics that is open at the end of the range gives an edge with no traffic.
			require.NotNil(r.t, series.Edge.IPC)
			require.Zero(r.t, series.Edge.IPC.Requests)
			require.NotZero(r.t, series.Edge.IPC.UncertainRequests)
		}
		answers[i] = []any{callers.Edges, series.Edge}
		if r.tidied.config.History.Retention == (rollup.Retention{}) {
			answers[i] = append(answers[i], series.Points, series.FirstSeen, series.LastSeen)
		}
	}
	require.Equal(r.t, answers[0], answers[1])
}

func (r *trial) entries(layer calls.Layer) []rollup.Entry {
	manifest, err := catalog.Manifest(r.t.Context(), r.store, layer)
	require.NoError(r.t, err)
	return manifest.Entries
}

// held counts the keys in the areas of a name.
func (r *trial) held(name string) (keys int) {
	for _, area := range layout.Areas() {
		for partition := range layout.Partitions {
			page, err := r.store.Scan(r.t.Context(), area.Namespace, layout.ID(partition), area.Keys, 1000)
			require.NoError(r.t, err)
			if area.Name == name {
				keys += len(slices.DeleteFunc(page.Entries, func(e sinks.Entry) bool { return e.Key[0] == layout.Fence[0] }))
			}
		}
	}
	return keys
}

func (r *trial) files() []string {
	names, err := r.cold.List(r.t.Context(), "cold/", "cold0")
	require.NoError(r.t, err)
	return names
}

// fleet returns the logs of the bursts, each cut into parts at random.
func (r *trial) fleet(seed uint64, mix simulator.Mix, parts int) (inventory []byte, inputs [][]byte) {
	for _, at := range r.bursts {
		fleet, err := simulator.Generate(simulator.Config{
			Seed: seed, Services: 24, AddressesPerService: 2, Edges: 50, Connections: 300, Zipf: 1, Mix: mix, Start: at, Duration: 20 * time.Minute,
		})
		require.NoError(r.t, err)
		inventory = harness.Bytes(r.t, fleet.WriteInventory)
		log := harness.Bytes(r.t, func(w io.Writer) error { return fleet.WriteShuffled(w, simulator.AWS, r.random.Uint64()) })
		lines := slices.Collect(strings.Lines(string(log)))
		for some := range slices.Chunk(lines[1:], len(lines)/parts+1) {
			inputs = append(inputs, []byte(lines[0]+strings.Join(some, "")))
		}
	}
	return inventory, inputs
}

// shop returns flows, metrics and spans.
func (r *trial) shop() (inventory []byte, inputs [][]byte) {
	shop := simulator.NewShop(newYear)
	for _, at := range r.bursts[1:] {
		inputs = append(inputs,
			harness.Bytes(r.t, func(w io.Writer) error { return shop.Log(at, at.Add(6*time.Minute)).Write(w, simulator.AWS) }),
			harness.Bytes(r.t, shop.Traces(at, at.Add(6*time.Minute)).Write),
			harness.Bytes(r.t, func(w io.Writer) error {
				_ = shop.WriteMetrics(w, at) // a buffer cannot fail
				return shop.WriteMetrics(w, at.Add(4*time.Minute))
			}))
	}
	return harness.Bytes(r.t, func(w io.Writer) error { return shop.WriteInventory(w, newYear) }), inputs
}

func eachSeed(t *testing.T, run func(*trial, uint64)) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			run(newTrial(t, seed), seed)
		})
	}
}

// The subtest's name is the seed.
func TestCompactionRollupAndHandOffChangeNoAnswer(t *testing.T) {
	eachSeed(t, func(r *trial, seed uint64) {
		mix := simulator.Everything()
		mix.WideJoin = false
		mix.HandedOver = 0
		mix.Hot = false
		inventory, inputs := r.fleet(seed, mix, 2)
		if seed%2 == 1 {
			inventory, inputs = r.shop()
		}
		r.begin(inventory, rollup.Policy{CompactAfter: time.Minute, ColdAfter: rollup.Age(40 * day)})
		r.run(inputs, 6*time.Minute)
		require.Zero(r.t, r.held(layout.Uncompacted))
		require.NotZero(r.t, r.held(rollup.Months.String()))
		require.NotEmpty(r.t, r.files())
	})
}

// Records that come after their windows have expired are decided without their neighbours, so each input is whole.
func TestExpiryWidensRangesAndLosesNoTraffic(t *testing.T) {
	eachSeed(t, func(r *trial, seed uint64) {
		retention, err := rollup.ParseRetention("5m=30d", "1h=50d", "1d=70d", "1w=90d", "2y")
		require.NoError(r.t, err)
		inventory, inputs := r.fleet(seed, simulator.Mix{OneBackend: 0.2, OneEnd: 0.3, Rejected: 0.02}, 1)
		inputs = append(inputs, inputs...)
		if seed%2 == 1 {
			inventory, inputs = r.shop()
			// A gap in a series cannot be bridged once one end has expired, so each burst has its own pods.
			series := regexp.MustCompile(`(?m)^\w+\{`)
			for i := range inputs {
				inputs[i] = series.ReplaceAll(inputs[i], fmt.Appendf(nil, `${0}pod="burst-%d",`, i))
			}
		}
		r.begin(inventory, rollup.Policy{Retention: retention, CompactAfter: time.Minute, ColdAfter: rollup.Age(day)})
		r.run(inputs, 25*time.Hour)
		require.NotZero(r.t, r.widened)
		require.True(r.t, slices.ContainsFunc(r.entries(calls.Network), func(e rollup.Entry) bool { return e.Held >= rollup.Days }))

		r.sweepUp()
	})
}

func (r *trial) sweepUp() {
	r.clock.advance(800 * day)
	r.finishMaintenance(time.Hour)
	require.Empty(r.t, r.tidied.ask(topology.Range{To: topology.LastWindow}, topology.Resolved).Edges)
	for _, name := range []string{layout.Uncompacted, "5m", "1h", "1d", "1w", "1mo", "samples"} {
		require.Zero(r.t, r.held(name), name)
	}
	require.LessOrEqual(r.t, r.held("spans"), r.tidied.Env.Shards, "only the state of each pairer is left")
	names, err := r.cold.List(r.t.Context(), "a", "z")
	require.NoError(r.t, err)
	require.Empty(r.t, names)
}
