package ipc_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/counters"
	"github.com/svcmap/svcmap/internal/layers/ipc/decode"
	"github.com/svcmap/svcmap/messages"
)

// ways gives the labels of the ways by which a process at 10.0.0.1:80, and others, may be seen.
var ways = map[string]string{
	"scrape":    `instance="http://10.0.0.1:80/metrics"`,
	"prom":      `instance="10.0.0.1:80",pod="web-1",tower="a"`,
	"prom2":     `instance="10.0.0.1:80",pod="web-1",tower="b"`,
	"eu":        `instance="10.0.0.1:80",cluster="eu"`,
	"us":        `instance="10.0.0.1:80",cluster="us"`,
	"named":     `instance="web-one"`,
	"other":     `instance="10.0.0.2:80",pod="web-2",tower="a"`,
	"otherPort": `instance="10.0.0.1:81"`,
	"replicaA":  `instance="10.0.0.1:80",prometheus_replica="a"`,
	"replicaB":  `instance="10.0.0.1:80",prometheus_replica="b"`,
	"otherB":    `instance="10.0.0.2:80",prometheus_replica="b"`,
}

func sampleBy(c *ipc.Collector, way string, seconds int64, value uint64) {
	const line = `http_client_request_duration_seconds_count{job="web",server_address="cart",%s} %d %d`
	decode.Exposition(fmt.Appendf(nil, line, ways[way], value, noon+seconds), nil, c)
}

// byWays reads "way@seconds=value" words. The ways otlp and delta are an SDK that started at second 0.
func byWays(t *testing.T, text string) *ipc.Collector {
	c := collect()
	for word := range strings.FieldsSeq(text) {
		parts := strings.FieldsFunc(word, func(r rune) bool { return r == '@' || r == '=' })
		seconds, err := strconv.ParseInt(parts[1], 10, 64)
		require.NoError(t, err)
		value, err := strconv.ParseUint(parts[2], 10, 64)
		require.NoError(t, err)
		temporality := map[string]int{"delta": 1, "otlp": 2}[parts[0]]
		if temporality == 0 {
			sampleBy(c, parts[0], seconds, value)
			continue
		}
		const export = `{"resourceMetrics":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"web"}},
			{"key":"service.instance.id","value":{"stringValue":"web-one"}}]},"scopeMetrics":[{"metrics":[
			{"name":"http.client.request.duration","histogram":{"aggregationTemporality":%d,"dataPoints":[
			{"attributes":[{"key":"server.address","value":{"stringValue":"cart"}}],
			"startTimeUnixNano":"%d000000000","timeUnixNano":"%d000000000","count":"%d"}]}}]}]}]}`
		require.NoError(t, decode.OTLP(fmt.Appendf(nil, export, temporality, noon, noon+seconds, value), true, c))
	}
	return c
}

func figure(edges []calls.Edge) string {
	if len(edges) != 1 {
		return brief(edges)
	}
	return strings.TrimSuffix(fmt.Sprint(edges[0].Requests, "±", edges[0].Uncertain), "±0")
}

func TestCopiesOfACounter(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"a scrape and a remote write":   {"scrape@0=100 prom@5=110 scrape@15=130 prom@20=140", "40"},
		"across windows":                {"scrape@280=100 prom@290=110 scrape@295=130 prom@305=140 scrape@310=150", "50"},
		"unknown external labels":       {"prom@0=100 prom2@5=110 prom@15=130 prom2@20=140", "40"},
		"the same instants":             {"eu@0=100 us@0=100 eu@15=130 us@15=130", "30"},
		"a second server starts":        {"prom@270=1000 prom@285=1010 prom2@290=1015", "15"},
		"a label is added":              {"prom@0=1000 prom@15=1010 prom2@30=1020 prom2@45=1030", "30"},
		"one way ends":                  {"scrape@270=100 prom@280=110 scrape@285=120 prom@295=130 scrape@300=140", "40"},
		"one way has an outage":         {"scrape@0=1 prom@5=2 scrape@400=50 scrape@800=90 prom@805=91", "90"},
		"both see a reset":              {"prom@-10=100 scrape@0=100 prom@5=110 scrape@15=3 prom@20=5 scrape@30=9", "19"},
		"a slow scrape is no reset":     {"scrape@0=100 prom@1=99 scrape@15=130 prom@16=128", "30"},
		"two processes":                 {"scrape@0=100 other@5=100 scrape@15=130 other@20=130", "60"},
		"two ports":                     {"scrape@0=100 otherPort@5=100 scrape@15=130 otherPort@20=130", "60"},
		"one address in two networks":   {"eu@0=100 us@5=5000 eu@15=130 us@20=5010", "40"},
		"replicas take turns":           {"replicaA@0=1 replicaA@15=11 replicaB@10=5 replicaB@400=31", "30"},
		"replicas with their own pods":  {"replicaA@0=0 otherB@0=0 replicaA@15=10 otherB@15=10", "20"},
		"OTLP under the same name":      {"named@5=10 otlp@10=20 named@20=30", "30"},
		"OTLP, by its values alone":     {"scrape@5=10 otlp@10=20 scrape@20=30", "30±20"},
		"OTLP starts as a window ends":  {"scrape@10=0 scrape@280=40 otlp@290=50 scrape@320=70 otlp@350=90", "90±70"},
		"OTLP from another process":     {"scrape@5=500 otlp@10=20 scrape@20=530", "50"},
		"deltas under the same name":    {"delta@4=10 named@5=10 delta@19=20 named@20=30", "30"},
		"deltas cannot be told by size": {"scrape@5=10 delta@19=20 scrape@20=30", "40±20"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, figure(edges(t, byWays(t, c.script), false))) })
	}
}

func TestCopiesAcrossAGap(t *testing.T) {
	const before = "scrape@0=100 prom@5=100 scrape@15=105 prom@20=110 "
	for name, c := range map[string]struct{ script, want string }{
		"one way has it":                {"scrape@900=150 scrape@1800=190 prom@1805=190 prom@1820=191", "91"},
		"both have it":                  {"prom@3600=500 scrape@3605=510", "410"},
		"one is back later":             {"prom@3590=500 scrape@3605=510 prom@3610=520", "420"},
		"one ended later":               {"prom@305=120 scrape@3600=500 prom@3605=510", "410"},
		"a reset in it":                 {"prom@3600=5 scrape@3605=8", "18"},
		"a way stood in, and has ended": {"prom@900=200 prom@1800=210 scrape@3600=500", "110±390"},
		"another process has it too":    {"other@5=100 scrape@3600=130 prom@3601=130 other@3605=130", "60"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, figure(edges(t, byWays(t, before+c.script), false))) })
	}
}

// The samples come in any order, and the calls are read after each, so that a stale count would show.
func TestEachProcessCountsOnceByAnyWays(t *testing.T) {
	type sample struct {
		way     string
		seconds int64
		value   uint64
	}
	rapid.Check(t, func(t *rapid.T) {
		var all []sample
		var want uint64
		for _, process := range [][]string{{"scrape", "prom", "prom2", "replicaA", "replicaB"}, {"other", "otherB"}} {
			some := rapid.Permutation(process).Draw(t, "ways")[:rapid.IntRange(1, len(process)).Draw(t, "how many")]
			value := uint64(1000)
			for turn := range 12 * len(some) {
				// Each way has a baseline before the first call.
				if turn >= len(some) {
					calls := rapid.Uint64Range(0, 9).Draw(t, "calls")
					if turn == 6*len(some) && rapid.Bool().Draw(t, "restart") {
						value = 0
					}
					value += calls
					want += calls
				}
				all = append(all, sample{some[turn%len(some)], int64(23 * turn), value})
			}
		}
		store := counters.New(false)
		var found []calls.Edge
		for _, s := range rapid.Permutation(all).Draw(t, "order") {
			c := collect()
			sampleBy(c, s.way, s.seconds, s.value)
			for place, part := range c.Parts {
				require.NoError(t, store.Add(place.Window, nil, part))
			}
			var tables []calls.Table
			for w := range topology.Window(5) {
				tables = append(tables, store.Calls(topology.WindowAt(noon)+w))
			}
			found = read(tables...)
		}
		require.Equal(t, strings.TrimPrefix(fmt.Sprint(want), "0"), figure(found))
	})
}

func TestReplicasRunOnFromFormat1(t *testing.T) {
	c := byWays(t, "replicaA@270=100 replicaB@270=100 replicaA@285=110 replicaB@285=110 replicaA@300=130 replicaB@300=130")
	old := c.Parts[ipc.Place{Window: topology.WindowAt(noon)}]
	old.Families = slices.Clone(old.Families)
	for i, encoded := range old.Families {
		family := &messages.Family{}
		require.NoError(t, family.UnmarshalVT(encoded))
		family.Provenance = nil
		family.Reporter += fmt.Sprint("@", family.Id)
		var err error
		old.Families[i], err = family.MarshalVT()
		require.NoError(t, err)
	}
	assert.Equal(t, "30", figure(edges(t, c, false)))
}

func TestSamplesAfterExpiry(t *testing.T) {
	const expired = "prom@600=100 prom@660=110 prom@720=130 prom@9000=500 prom@9060=501 " +
		"delta@600=5 delta@660=5 delta@720=5"
	for name, c := range map[string]struct{ script, want string }{
		"resent":                   {"prom@600=100 prom@660=110 prom@720=130", ""},
		"a sample between two":     {"prom@600=100 prom@630=105 prom@720=130", ""},
		"a sample after the last":  {"prom@780=137", "7"},
		"samples before the first": {"prom@480=90 prom@540=95 prom@600=100 prom@660=110", "10"},
		"samples in a gap":         {"prom@4000=200 prom@4060=220", "0±20"},
		"after a long gap":         {"prom@20000=900 prom@20060=905", "5±399"},
		"another process":          {"other@600=100 other@660=110", "10"},
		"resent by another way":    {"scrape@610=101 scrape@670=111", "0±10"},
		"the ends of some deltas":  {"delta@600=5 delta@720=5", ""},
		"a delta between two":      {"delta@660=5", "0±5"},
		"a delta after the last":   {"delta@780=5", "5"},
		"a baseline again":         {"prom@9000=500", ""},
	} {
		t.Run(name, func(t *testing.T) {
			written := counters.NewSummary()
			for _, part := range byWays(t, expired).Parts {
				require.NoError(t, written.AddSamples(part))
			}
			summary := counters.NewSummary()
			require.NoError(t, summary.AddStored(written.Encode()))
			store := counters.New(false)
			store.Recall(topology.WindowAt(noon).Period(), summary)
			parts := byWays(t, c.script).Parts
			for place, part := range parts {
				require.NoError(t, store.Add(place.Window, nil, part))
			}
			var tables []calls.Table
			for place := range parts {
				tables = append(tables, store.Calls(place.Window))
			}
			assert.Equal(t, c.want, figure(read(tables...)))
		})
	}
}
