package ipc_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/layers/ipc/decode"
	"github.com/svcmap/svcmap/internal/layers/ipc/ipctest"
)

const (
	queryAnswer = `{"status":"success","data":{"resultType":"matrix","result":[
		{"values":[[1767268800,"10"],[1767268815.5,"1.5e1"],[1767268830,"NaN"]],"metric":{"__name__":"traces_service_graph_request_total","client":"web","server":"cart"}},
		{"metric":{"client":"web","server":"cart"},"values":[[1767268800,"0.3"]]}]}}`
	event = `{"time":"2026-01-01T12:00:00Z","temporality":"delta","labels":{"nf.app":"web","nf.node":"i-1"},"metrics":[
		{"name":"ipc.client.call","labels":{"ipc.server.app":"cart","ipc.result":"failure"},"value":2},
		{"name":"ipc.client.call","labels":{"ipc.server.app":"cart"},"count":10,"buckets":{"0.2":10,"0.1":0}},
		{"name":"jvm.gc.pause","value":1},{"name":"ipc.client.call","labels":{"ipc.server.app":"cart"}}]}`
)

// otlpPoint is an export of one point of a histogram. Times are seconds after noon.
func otlpPoint(temporality, start, at, count int) string {
	return fmt.Sprintf(`{"resourceMetrics":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"web"}}]},"scopeMetrics":[{"metrics":[
		{"name":"http.client.request.duration","histogram":{"aggregationTemporality":%d,"dataPoints":[{"startTimeUnixNano":"%d","timeUnixNano":%d,
		"attributes":[{"key":"server.address","value":{"stringValue":"cart"}}],"count":"%d","bucketCounts":[0,%[4]d,0],"explicitBounds":[0.1,0.2],
		"exemplars":[{"traceId":"5b8efff798038103d269b633813fc60c","spanId":"eee19b7ec3c1b174"}],"news":1}]}}]}]}]}`+"\n",
		temporality, (noon+start)*1e9, (noon+at)*1e9, count)
}

func TestQueryAnswers(t *testing.T) {
	c := file(t, queryAnswer)
	assert.Equal(t, "web>cart 5/0", brief(edges(t, c, true)))
	assert.Equal(t, map[string]uint64{"malformed": 2}, c.Records().Skipped)
	assert.Contains(t, c.Records().Problems[1].Detail, "without rate()")
	assert.Error(t, readInto(collect(), queryAnswer[:200]))
}

func TestOTLP(t *testing.T) {
	const delta, cumulative = 1, 2
	for name, c := range map[string]struct{ text, want string }{
		"deltas add, and a retry counts once": {otlpPoint(delta, 0, 60, 5) + otlpPoint(delta, 60, 120, 3) + otlpPoint(delta, 0, 60, 5), "web>cart 8/0"},
		"a recent start counts from zero":     {otlpPoint(cumulative, 0, 60, 5) + otlpPoint(cumulative, 0, 120, 8), "web>cart 8/0"},
		"an old start is a baseline":          {otlpPoint(cumulative, -9000, 60, 500) + otlpPoint(cumulative, -9000, 120, 508), "web>cart 8/0"},
		"a restart with a higher count":       {otlpPoint(cumulative, 0, 60, 5) + otlpPoint(cumulative, 70, 130, 6), "web>cart 11/0"},
		"replicas with the same attributes": {
			otlpPoint(cumulative, -9000, 0, 900) + otlpPoint(cumulative, -8000, 30, 100) + otlpPoint(cumulative, -9000, 60, 901) + otlpPoint(cumulative, -8000, 90, 102),
			"web>cart 3/0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			found := edges(t, file(t, c.text), false)
			require.Equal(t, c.want, brief(found))
			assert.InEpsilon(t, 150*time.Millisecond, found[0].Latency.Quantile(0.5), 0.15)
		})
	}
}

// nativeHistogram has one bucket, at an index, with all the calls.
func nativeHistogram(schema, index int64, count uint64, seconds int64, bounds ...float64) []byte {
	h := ipctest.Varint(ipctest.Varint(nil, 1, count), 4, protowire.EncodeZigZag(schema))
	h = ipctest.Nested(h, 11, ipctest.Varint(ipctest.Varint(nil, 1, protowire.EncodeZigZag(index)), 2, 1))
	h = ipctest.Nested(h, 12, protowire.AppendVarint(nil, protowire.EncodeZigZag(int64(count))))
	for _, bound := range bounds {
		h = protowire.AppendFixed64(protowire.AppendTag(h, 16, protowire.Fixed64Type), math.Float64bits(bound))
	}
	return ipctest.Varint(h, 15, uint64(noon+seconds)*1000)
}

func TestNativeHistograms(t *testing.T) {
	labels := ipctest.Labels{"__name__": "http_client_request_duration_seconds", "job": "web", "server_address": "cart"}
	for name, points := range map[string][2][]byte{
		"exponential, with a change of scale": {nativeHistogram(4, -32, 10, 0), nativeHistogram(3, -16, 30, 15)},
		"custom bounds":                       {nativeHistogram(-53, 1, 10, 0, 0.23, 0.25), nativeHistogram(-53, 1, 30, 15, 0.23, 0.25)},
	} {
		for version, write := range versions() {
			c := collect()
			written, err := write(ipctest.Encode(version, ipctest.Sample{Labels: labels, Histogram: points[0]}, ipctest.Sample{Labels: labels, Histogram: points[1]}), c)
			require.NoError(t, err)
			assert.Equal(t, decode.Written{Histograms: 2}, written)
			found := edges(t, c, false)
			require.Equal(t, "web>cart 20/0", brief(found), name)
			assert.InEpsilon(t, 240*time.Millisecond, found[0].Latency.Quantile(0.5), 0.07, name)
		}
	}
}

func TestEvents(t *testing.T) {
	c := collect()
	events := decode.Events{}
	for _, data := range []string{event, event, `{"metrics":[]}`, `{"time":1,"temporality":"rate"}`, `[`} {
		events.Read([]byte(data), nil, c)
	}
	found := edges(t, c, false)
	require.Equal(t, "web>cart 12/2", brief(found))
	assert.InEpsilon(t, 150*time.Millisecond, found[0].Latency.Quantile(0.5), 0.15)
	assert.Equal(t, map[string]uint64{"irrelevant": 2, "malformed": 5}, c.Records().Skipped)
}

func TestOnlyAnEventThatNamesItsProcessShowsThatASeriesIsNew(t *testing.T) {
	for labels, want := range map[string]string{`"nf.app":"web"`: "", `"nf.app":"web","nf.node":"i-1"`: "web>pay 900/0"} {
		c := collect()
		events := decode.Events{}
		for i, callee := range []string{"cart", "pay"} {
			const data = `{"time":%d,"labels":{%s},"metrics":[{"name":"ipc.client.call","labels":{"ipc.server.app":%q},"value":900}]}`
			events.Read(fmt.Appendf(nil, data, noon+i, labels, callee), nil, c)
		}
		assert.Equal(t, want, brief(edges(t, c, false)))
	}
}

func TestAStreamIsCutAlikeWhateverItsBlocks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := "\uFEFFdata: a\ndata:b\nid: 1\n\n: comment\nretry: 70\n\nevent: ping\ndata: c\n\nevent: metrics\ndata:  d\nid: 2\n\nid: \x00\n\nid: 3\ndata: cut"
		text = strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r", "\r\n"}).Draw(t, "ending"))
		var stream decode.Stream
		var events []string
		for text != "" {
			n := rapid.IntRange(1, len(text)).Draw(t, "block")
			stream.Feed([]byte(text[:n]), func(data []byte, _ error) { events = append(events, string(data)) })
			text = text[n:]
		}
		require.Equal(t, []string{"a\nb\n", " d\n"}, events)
		require.Equal(t, "2", stream.ID)
		require.Equal(t, 70*time.Millisecond, stream.Retry)
	})
}

func TestAnOverlongEventIsPassedOver(t *testing.T) {
	var stream decode.Stream
	var results []error
	for _, block := range []string{"data: ", strings.Repeat("x", 17<<20), "\nid: 1\n\ndata: y\n\n"} {
		stream.Feed([]byte(block), func(_ []byte, err error) { results = append(results, err) })
	}
	require.Len(t, results, 2)
	assert.ErrorContains(t, results[0], "over 16 MiB")
	assert.NoError(t, results[1])
}

func TestFlowLogsAreNotRecognised(t *testing.T) {
	for _, head := range []string{
		"version account-id srcaddr\n2 1 10.0.0.1", "src_addr,dst_addr\n", "flows_of 2026\nsrcaddr dstaddr\n", `{"src":"10.0.0.1"}` + "\n", "#fields\tts\n1.5\tx\n", "",
	} {
		assert.Empty(t, decode.Recognise([]byte(head)), head)
	}
}
