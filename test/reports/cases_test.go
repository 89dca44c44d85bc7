// Package reports_test checks small inputs that once gave a wrong map: one service is one node, and no record is lost.
package reports_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

const wholeMap = "/v1/graph?from=2026-01-01T00:00:00Z&to=2027-01-03T00:00:00Z"

type object = map[string]any

// answer is a map as JSON, or what a case expects of one. Its labels are model-labelled.
type answer struct {
	Edges []object
	Nodes json.RawMessage
	// Denied is a list in a map, and its length in a case.
	Denied any
}

func eachCase(t *testing.T, kinds string, run func(t *testing.T, inputs, flags []string) string) {
	folders, _ := filepath.Glob("testdata/" + kinds)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			folder, _ := filepath.Abs(folder)
			inputs, _ := filepath.Glob(folder + "/input/*")
			flags, _ := filepath.Glob(folder + "/inventory.*")
			if len(flags) > 0 {
				flags = []string{"--inventory", flags[0]}
			}
			expected, err := os.ReadFile(folder + "/expected.json")
			require.NoError(t, err)
			check(t, string(expected), run(t, inputs, flags))
		})
	}
}

func check(t *testing.T, expected, shown string) {
	var want, got answer
	require.NoError(t, json.Unmarshal([]byte(expected), &want))
	require.NoError(t, json.Unmarshal([]byte(shown), &got))
	assert.Len(t, got.Edges, len(want.Edges), shown)
	for _, edge := range want.Edges {
		assert.True(t, slices.ContainsFunc(got.Edges, func(e object) bool { return fits(edge, e) }), "%v is not in %s", edge, shown)
	}
	if denials, listed := got.Denied.([]any); listed && want.Denied != nil {
		assert.EqualValues(t, want.Denied, len(denials), shown)
	}
	var wanted map[string]object
	var nodes []object
	require.NoError(t, json.Unmarshal(got.Nodes, &nodes))
	if want.Nodes != nil {
		require.NoError(t, json.Unmarshal(want.Nodes, &wanted))
	}
	for id, fields := range wanted {
		found := slices.ContainsFunc(nodes, func(node object) bool { return node["id"] == id && fits(fields, node) })
		assert.True(t, found, "%s with %v is not in %s", id, fields, shown)
	}
}

func fits(want, got object) bool {
	for path, value := range want {
		var at any = got
		for key := range strings.SplitSeq(path, ".") {
			fields, _ := at.(object)
			at = fields[key]
		}
		if path == "source" || path == "target" {
			if !regexp.MustCompile(fmt.Sprintf("^(?:%s)$", value)).MatchString(fmt.Sprint(at)) {
				return false
			}
		} else if !within(at, value) && fmt.Sprint(at) != fmt.Sprint(value) {
			return false
		}
	}
	return true
}

// within reports whether a case gives a range, and a number lies in it.
func within(got, want any) bool {
	number, isNumber := got.(float64)
	bounds, _ := want.([]any)
	return isNumber && len(bounds) == 2 && bounds[0].(float64) <= number && number <= bounds[1].(float64)
}

func TestEachCaseThroughMap(t *testing.T) {
	eachCase(t, "*", func(t *testing.T, inputs, flags []string) string {
		result := harness.Run(t, slices.Concat([]string{"map", "--format=json", "--denied", filepath.Dir(inputs[0])}, flags)...)
		require.Zero(t, result.Status, result.Stderr)
		return result.Stdout
	})
}

func TestEachCaseThroughAServerInAnyOrder(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			eachCase(t, "name-*", func(t *testing.T, inputs, flags []string) string {
				server := harness.Serve(t, append(flags, "--retention=forever")...)
				var bodies []string
				for _, input := range inputs {
					bodies = append(bodies, pieces(t, input, seed > 0)...)
				}
				rand.New(rand.NewPCG(seed, 0)).Shuffle(len(bodies), func(i, j int) { bodies[i], bodies[j] = bodies[j], bodies[i] })
				for _, body := range bodies {
					server.OK(http.MethodPost, "/v1/ingest?wait=true", []byte(body))
				}
				return server.OK(http.MethodGet, wholeMap, nil)
			})
		})
	}
}

// inputKinds are the cases about reading inputs.
const inputKinds = "[fs]*"

// forServer returns a folder with the inputs, where a lone scrape follows one of zeros.
func forServer(t *testing.T, inputs []string) (folder string) {
	folder = t.TempDir()
	for _, input := range inputs {
		require.NoError(t, os.WriteFile(filepath.Join(folder, filepath.Base(input)), []byte(pieces(t, input, false)[0]), 0o600))
	}
	return folder
}

func TestFilesThroughIngest(t *testing.T) {
	eachCase(t, inputKinds, func(t *testing.T, inputs, flags []string) string {
		server := harness.Serve(t, append(flags, "--retention=forever")...)
		result := harness.Run(t, "ingest", "--server", server.URL, forServer(t, inputs))
		require.Zero(t, result.Status, result.Stderr)
		return server.OK(http.MethodGet, wholeMap, nil)
	})
}

func TestFilesThroughKafka(t *testing.T) {
	eachCase(t, inputKinds, func(t *testing.T, inputs, flags []string) string {
		broker := testenv.StartKafka(t, kfake.SeedTopics(1, "all"))
		server := harness.Serve(t, append(flags, "--retention=forever", "--kafka", "kafka://"+broker.Address+"/all")...)
		for _, input := range inputs {
			message := &kgo.Record{Topic: "all", Value: []byte(pieces(t, input, false)[0])}
			require.NoError(t, broker.Client().ProduceSync(t.Context(), message).FirstErr())
		}
		stored := func() bool { return server.Metric("svcmap_kafka_messages_total") == float64(len(inputs)) }
		require.Eventually(t, stored, time.Minute, 50*time.Millisecond)
		server.OK(http.MethodPost, "/v1/ingest/settle", nil)
		return server.OK(http.MethodGet, wholeMap, nil)
	})
}

func TestMixedSignalsAreAllCountedInAnyOrder(t *testing.T) {
	lines := pieces(t, "testdata/file-mixed-signals/input/in.jsonl", false)
	lines = slices.Collect(strings.Lines(lines[0]))
	logs := `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"` + strings.Repeat("x", 40_000) + `"}}]}]}]}` + "\n"
	lines = append(lines, logs, `{"resourceMetrics":[{"resource":`+"\n")
	for seed := range uint64(12) {
		damaged := len(lines) - 1
		rand.New(rand.NewPCG(seed, 0)).Shuffle(damaged, func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		result := harness.Run(t, "map", harness.File(t, "in.jsonl", strings.Join(lines, "")))
		assert.Contains(t, result.Stderr, "2 edges", seed)
		assert.Regexp(t, `4 accepted, \d skipped \(\d logs, 1 malformed\)`, result.Stderr, seed)
	}
}

// pieces returns an input whole, or as its single records.
func pieces(t *testing.T, path string, single bool) (all []string) {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	lines := strings.SplitAfter(strings.TrimSpace(string(content))+"\n", "\n")
	lines = lines[:len(lines)-1]
	switch {
	case strings.HasSuffix(path, ".prom"):
		return scrapes(lines, single)
	case !single:
		return []string{string(content)}
	case strings.HasSuffix(path, ".csv"):
		for _, line := range lines[1:] {
			all = append(all, lines[0]+line)
		}
		return all
	case !strings.Contains(string(content), "resourceSpans"):
		return lines
	}
	for decoder := json.NewDecoder(strings.NewReader(string(content))); decoder.More(); {
		all = append(all, singleSpans(t, decoder)...)
	}
	return all
}

// scrapes gives each series a zero before its value, since a server takes a first sample for a baseline.
func scrapes(lines []string, single bool) (all []string) {
	for _, line := range lines {
		series, value, _ := strings.Cut(strings.TrimSpace(line), "} ")
		all = append(all, series+"} 0 1767261600000\n", series+"} "+value+" 1767261615000\n")
	}
	if single {
		return all
	}
	return []string{strings.Join(all, "")}
}

func singleSpans(t *testing.T, decoder *json.Decoder) (all []string) {
	var request struct {
		ResourceSpans []struct {
			Resource   json.RawMessage
			ScopeSpans []struct{ Spans []json.RawMessage }
		}
	}
	require.NoError(t, decoder.Decode(&request))
	for _, resource := range request.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				all = append(all, fmt.Sprintf(`{"resourceSpans":[{"resource":%s,"scopeSpans":[{"spans":[%s]}]}]}`, resource.Resource, span))
			}
		}
	}
	return all
}
