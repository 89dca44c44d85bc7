package e2e_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

// expectation is a case's expected.json: either exact edges, or what must hold of inferred ones.
type expectation struct {
	Edges         []edge
	Inferred      bool
	BytesBySource map[string]uint64 `json:"bytes_by_source"`
	EdgesInclude  [][2]string       `json:"edges_include"`
	estimates     []edge
}

func readExpectation(t *testing.T, folder string) (want expectation) {
	data, err := os.ReadFile(filepath.Join(folder, "expected.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &want))
	if filepath.Base(folder) != "shared-rhythm" {
		return want
	}
	// The callers' rhythms tell these pairs apart, but their bytes can only be estimated.
	loose := expectation{Inferred: true, BytesBySource: map[string]uint64{}, estimates: want.Edges}
	for _, e := range want.Edges {
		loose.BytesBySource[e.Source] += e.Bytes
	}
	return loose
}

func (want expectation) check(t *testing.T, m *servicemap.Map) {
	var pairs [][2]string
	bytesBySource := map[string]uint64{}
	for _, e := range m.Edges {
		pairs = append(pairs, [2]string{e.Source, e.Target})
		bytesBySource[e.Source] += e.Network.Bytes
		assert.Empty(t, e.Uncertain, "%s -> %s", e.Source, e.Target)
		if want.Inferred || want.Edges != nil {
			assert.Equal(t, want.Inferred, e.Inferred, "inferred, of %s -> %s", e.Source, e.Target)
		}
	}
	for i, e := range want.estimates {
		require.Len(t, m.Edges, len(want.estimates))
		got := m.Edges[i]
		assert.Equal(t, e, edge{got.Source, got.Target, got.Ports, got.Via, e.Bytes})
		assert.InEpsilon(t, e.Bytes, got.Network.Bytes, 0.03)
		assert.Greater(t, got.Confidence, 0.9)
	}
	if want.Edges == nil {
		assert.Subset(t, pairs, want.EdgesInclude)
		assert.Equal(t, want.BytesBySource, bytesBySource)
		return
	}
	var exact []string
	for _, e := range want.Edges {
		exact = append(exact, e.String())
	}
	assert.ElementsMatch(t, exact, edges(m))
}

// flowLog is a log whose records can be rearranged.
type flowLog struct {
	header string
	lines  []string
}

func readLog(t *testing.T, path string) flowLog {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	lines := slices.Collect(strings.Lines(string(data)))
	return flowLog{lines[0], lines[1:]}
}

func (l flowLog) bytes() []byte { return []byte(l.header + strings.Join(l.lines, "")) }

func (l flowLog) arranged(arrange func([]string)) flowLog {
	l.lines = slices.Clone(l.lines)
	arrange(l.lines)
	return l
}

func (l flowLog) shuffled(seed uint64) flowLog {
	return l.arranged(func(lines []string) {
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	})
}

// folder spreads the log over nested files of seven records, every other one compressed.
func (l flowLog) folder(t *testing.T) string {
	root := t.TempDir()
	i := 0
	for lines := range slices.Chunk(l.lines, 7) {
		path := filepath.Join(root, fmt.Sprint(i%3), fmt.Sprintf("%d.log", i))
		data := flowLog{l.header, lines}.bytes()
		i++
		if i%2 == 0 {
			path += ".gz"
			data = harness.Gzip(t, data)
		}
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, data, 0o644))
	}
	return root
}

func TestCases(t *testing.T) {
	logs, err := filepath.Glob("testdata/cases/*/flows.log")
	require.NoError(t, err)
	require.NotEmpty(t, logs)
	for _, path := range logs {
		folder := filepath.Dir(path)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			log := readLog(t, path)
			inventory := "--inventory=" + filepath.Join(folder, "inventory.csv")
			first := mapJSON(t, path, inventory)
			readExpectation(t, folder).check(t, first)
			assert.EqualValues(t, len(log.lines), first.Records.Accepted)

			for name, input := range map[string]string{
				"reversed": harness.File(t, "flows.log", log.arranged(slices.Reverse).bytes()),
				"sorted":   harness.File(t, "flows.log", log.arranged(slices.Sort).bytes()),
				"shuffled": harness.File(t, "flows.log", log.shuffled(1).bytes()),
				"gzip":     harness.File(t, "flows.log.gz", harness.Gzip(t, log.shuffled(2).bytes())),
				"folder":   log.shuffled(3).folder(t),
			} {
				assert.Equal(t, first, mapJSON(t, input, inventory), name)
			}
			for name, stdin := range map[string][]byte{
				"piped":      log.shuffled(4).bytes(),
				"piped gzip": harness.Gzip(t, log.shuffled(5).bytes()),
			} {
				assert.Equal(t, first, harness.Pipe(t, stdin, "map", "-", inventory, "--format", "json").Map(t), name)
			}
		})
	}
}
