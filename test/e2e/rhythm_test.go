package e2e_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

func filesOf(t *testing.T, fleet *simulator.Fleet) (flows []byte, inventory string) {
	flows = harness.Bytes(t, func(w io.Writer) error { return fleet.WriteShuffled(w, simulator.AWS, 1) })
	return flows, harness.File(t, "inventory.csv", harness.Bytes(t, fleet.WriteInventory))
}

func TestRhythmsTellPairsApart(t *testing.T) {
	for _, c := range simulator.BalancerCases() {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			var score simulator.Score
			for seed := uint64(500); score.True < 50; seed++ {
				fleet := c.Config(seed).Generate()
				flows, inventory := filesOf(t, fleet)
				m := mapJSON(t, harness.File(t, "flows", flows), "--inventory", inventory)
				truth := fleet.Truth()
				score.Add(truth, m)
				assert.NoError(t, truth.CheckSums(m))
				assert.False(t, slices.ContainsFunc(m.Edges, func(e servicemap.Edge) bool { return !e.Inferred }))
			}
			assert.GreaterOrEqual(t, score.Precision(), c.Precision)
			assert.GreaterOrEqual(t, score.Recall(), c.Recall)
		})
	}
}

func TestExplainShowsTheFit(t *testing.T) {
	t.Parallel()
	config := simulator.SharedBalancer(1)
	config.Callers = 5
	config.Backends = 4
	config.Start = time.Now().Add(-24 * time.Hour).Truncate(6 * time.Hour)
	fleet := config.Generate()
	flows, inventory := filesOf(t, fleet)
	server := harness.Serve(t, "--inventory", inventory)
	server.OK("POST", "/v1/ingest?wait=true", flows)
	server.Stop()
	server.Start()

	span := []string{fmt.Sprint("--from=", config.Start.Unix()), fmt.Sprint("--to=", config.Start.Add(time.Hour).Unix())}
	truth := fleet.Truth()
	require.NoError(t, truth.Check(mapJSON(t, harness.File(t, "flows", flows), "--inventory", inventory)))
	require.Len(t, askJSON[servicemap.Map](t, server, append(span, "graph")...).Edges, len(truth.Edges), "one hour has the pairs of all six")

	first := truth.Edges[0]
	x := askJSON[servicemap.Explanation](t, server, append(span, "explain", first.Source, first.Target)...)
	assert.Equal(t, "rhythm", x.Links[0].Evidence.Rule)
	require.Len(t, x.Fits, 1)
	assert.Equal(t, []any{first.Via[0], 65, "bytes"}, []any{x.Fits[0].Via, x.Fits[0].Windows, x.Fits[0].Measure})
	assert.Equal(t, []string{first.Source, servicemap.Found}, []string{x.Fits[0].Terms[0].Caller, x.Fits[0].Terms[0].Verdict})
	assert.Greater(t, x.Fits[0].Explained, 0.9)

	other := truth.Edges[slices.IndexFunc(truth.Edges, func(e simulator.Edge) bool {
		return !slices.ContainsFunc(truth.Edges, func(own simulator.Edge) bool { return own.Source == first.Source && own.Target == e.Target })
	})]
	text := harness.Run(t, append(span, "explain", first.Source, other.Target, "--server", server.URL)...).Stdout
	assert.Contains(t, text, "does not follow this caller")
	assert.Contains(t, strings.Join(strings.Fields(text), " "), first.Source+" ruled_out")
}

func TestAClusterFitsAsOneProcessDoes(t *testing.T) {
	t.Parallel()
	config := simulator.SharedBalancer(2)
	config.Callers = 6
	config.Backends = 4
	config.Windows = 48
	config.Moving = 1
	config.Start = time.Now().Add(-24 * time.Hour).Truncate(24 * time.Hour).Add(-time.Hour) // across midnight
	flows, inventory := filesOf(t, config.Generate())
	args := []string{"--inventory", inventory, "--consul", testenv.StartConsul(t).Address, "--store", testenv.StartPostgres(t).URL}
	members := []*harness.Server{harness.Serve(t, args...), harness.Serve(t, args...)}
	lines := slices.Collect(strings.Lines(string(flows)))
	for i, some := range slices.Collect(slices.Chunk(lines[1:], len(lines)/4)) {
		deliver(t, members[i%2], i, []byte(lines[0]+strings.Join(some, "")))
	}
	want := mapJSON(t, harness.File(t, "flows", flows), "--inventory", inventory).Edges
	require.Less(t, len(want), config.Callers*config.Backends)
	assert.Equal(t, want, members[1].Map().Edges)
}
