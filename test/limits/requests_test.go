package limits

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/svcmap/svcmap/test/harness"
)

func field(number protowire.Number, content string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), content))
}

func TestRequests(t *testing.T) {
	server := harness.NewServer(t, "--memory", "256MiB", "--max-body", "1GiB")
	server.Prepare = capMemory
	server.Start()
	good := fmt.Sprintf(`{"time":%d,"src":"10.0.0.1","dst":"10.0.0.2","bytes":7}`+"\n", time.Now().Unix())
	server.OK(http.MethodPost, "/v1/ingest", []byte(good))

	json := http.Header{"Content-Type": {"application/json"}}
	protobuf := http.Header{"Content-Type": {"application/x-protobuf"}}
	packedJSON := http.Header{"Content-Type": {"application/json"}, "Content-Encoding": {"gzip"}}
	snappy := http.Header{"Content-Type": {"application/x-protobuf"}, "Content-Encoding": {"snappy"}}
	emptyPoints := field(1, field(2, field(2, field(9, strings.Repeat(field(1, ""), 8_000_000)))))
	for _, c := range []struct {
		name, path string
		header     http.Header
		body       string
		status     int
		says       string
	}{
		{"headers of 60 KiB", "/v1/graph", http.Header{"X": {strings.Repeat("a", 60<<10)}}, "", 200, "edges"},
		{"a range of 199 years", "/v1/graph?from=0&to=2169-01-01T00:00:00Z", nil, "", 200, "edges"},
		{"a longer range", "/v1/graph?from=0&to=2171-01-01T00:00:00Z", nil, "", 400, "the limit of 73000 days"},
		{"too many filters", "/v1/graph?" + numbered("filter=k%d=v&", 101), nil, "", 422, "100"},
		{"a body that unpacks too far", "/v1/ingest", nil, bomb(t, good, "a", 1025, ""), 413, "over 1073741824 bytes"},
		{"Parquet in gzip", "/v1/ingest", nil, bomb(t, "PAR1", "a", 1000, ""), 413, "over 67108864 bytes"},
		{"Loki in gzip", "/v1/ingest", nil, bomb(t, lokiStart, " ", 1000, ""), 413, "over 67108864 bytes"},
		{"a document of spans", "/v1/ingest", nil, bomb(t, spanStart, " ", 1000, ""), 413, "over 64 MiB"},
		{"a document of metrics", "/v1/ingest", nil, bomb(t, `{"resourceMetrics":[`, " ", 1000, ""), 400, "over 64 MiB"},
		{"OTLP of 63 MiB", "/v1/traces", packedJSON, bomb(t, "{", " ", 63, "}"), 200, ""},
		{"larger OTLP", "/v1/traces", packedJSON, bomb(t, "{", " ", 64, "}"), 413, "over 64 MiB"},
		{"empty points", "/v1/metrics", protobuf, emptyPoints, 400, "over 4000000 objects"},
		{"empty objects", "/v1/metrics", packedJSON, bomb(t, `{"resourceMetrics":[{}`, ",{}", 12, "]}"), 400, "over 4000000 objects"},
		{"remote write that claims too much", "/api/v1/write", snappy, string(protowire.AppendVarint(nil, 64*mebibyte+1)), 413, "over 64 MiB"},
		{"the longest marker", "/v1/markers", json, `{"text":"` + strings.Repeat("é", 300) + `","url":"http://a/` + strings.Repeat("a", 2039) + `"}`, 200, ""},
		{"a longer marker", "/v1/markers", json, `{"text":"` + strings.Repeat("a", 301) + `"}`, 422, "300"},
		{"a marker of many keys", "/v1/markers", json, "{" + numbered(`"k%d":1,`, 5000) + `"text":"a"}`, 413, "8192 bytes"},
		{"a silence of a year", "/v1/silences", json, `{"to":"+365d"}`, 200, ""},
		{"a longer silence", "/v1/silences", json, `{"to":"+367d"}`, 400, "within a year"},
	} {
		method := http.MethodPost
		if c.body == "" {
			method = http.MethodGet
		}
		answer, err := server.Try(method, c.path, c.header, []byte(c.body))
		require.NoError(t, err, c.name)
		assert.Equal(t, c.status, answer.Status, "%s: %.300s", c.name, answer.Body)
		assert.Contains(t, answer.Body, c.says, c.name)
	}

	edges := server.Map().Edges
	require.Len(t, edges, 1)
	assert.EqualValues(t, 7, edges[0].Network.Bytes, "what was refused counts nothing, and loses nothing")
}
