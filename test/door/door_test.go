// Package door_test shows that nothing which a server accepts can stop the map or wrap a sum.
package door_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/test/harness"
)

var (
	wordPattern   = regexp.MustCompile(`[A-Za-z][\w-]*`)
	numberPattern = regexp.MustCompile(`\b\d+\b`)

	longWords = []string{strings.Repeat("n", 2100), strings.Repeat("é", 1500), strings.Repeat("\xff-", 1100), strings.Repeat("w", 9000)}
	oddWords  = []string{`a\u0000b`, "a\x00b", "\xff\xfe", `\ud800`, "", " ", "internet", "10.9.9.9", "../..", `a\nb`, "\u202e"}
	numbers   = []string{
		"0", "-1", "65536", "4294967296", "70368744177664", "9007199254740992", "9223372036854775807",
		"18446744073709551615", "18446744073709551616", "1e308", "NaN", "0.5",
	}
)

// spoilt returns copies of a sample. Each has one word or number replaced wherever it stands.
func spoilt(sample []byte, random *rand.Rand) (copies [][]byte) {
	replaceEach := func(pattern *regexp.Regexp, choices ...[]string) {
		tokens := pattern.FindAllString(string(sample), -1)
		slices.Sort(tokens)
		for _, token := range slices.Compact(tokens) {
			for _, values := range choices {
				value := values[random.IntN(len(values))]
				copies = append(copies, pattern.ReplaceAllFunc(sample, func(found []byte) []byte {
					if string(found) == token {
						return []byte(value)
					}
					return found
				}))
			}
		}
	}
	replaceEach(wordPattern, longWords, oddWords)
	replaceEach(numberPattern, numbers, numbers)
	return copies
}

func TestNothingThatIsAcceptedStopsALaterStage(t *testing.T) {
	t.Parallel()
	// Records that are two days old go on through compaction to the cold tier.
	start := time.Now().Add(-48 * time.Hour).Truncate(6 * time.Hour)
	server := harness.Serve(t, "--inventory", harness.File(t, "hosts.csv", inventory), "--compact-after", "1s", "--cold-after", "1h")
	random := rand.New(rand.NewPCG(1, 2))
	sent := 0
	post := func(body []byte) harness.Answer {
		sent++
		answer, err := server.Try(http.MethodPost, "/v1/ingest", http.Header{"Idempotency-Key": {fmt.Sprint(sent)}}, body)
		require.NoError(t, err)
		return answer
	}
	for _, s := range samples(t, start) {
		sound := post(s.encode(s.text))
		require.Equal(t, http.StatusOK, sound.Status, "%s: %s", s.name, sound.Body)
		for _, text := range spoilt(s.text, random) {
			body := s.encode(text)
			answer := post(body)
			for answer.Status == http.StatusTooManyRequests {
				server.OK(http.MethodPost, "/v1/ingest/settle", nil)
				answer = post(body)
			}
			require.Contains(t, []int{http.StatusOK, http.StatusBadRequest}, answer.Status, "%s: %s\n%.3000q", s.name, answer.Body, text)
		}
		server.OK(http.MethodPost, "/v1/ingest/settle", nil)
	}
	t.Logf("%d requests", sent)

	before := server.Map()
	require.Eventually(t, func() bool {
		var cold bool
		if folder, err := os.Stat(server.Args[2] + "/blobs/cold/trace"); err == nil {
			cold = folder.IsDir()
		}
		return cold && server.Metric("svcmap_cooling_periods") == 0
	}, 3*time.Minute, 100*time.Millisecond)
	assert.Equal(t, before, server.Map())
	for _, node := range before.Nodes {
		assert.LessOrEqual(t, len(node.ID), 2*topology.MaxName)
	}
	for _, route := range []string{"graph?hops=true&", "graph?group_by=kind&", "reports/cost?", "coverage?", "exports/backstage?", "exports/grafana?"} {
		server.OK(http.MethodGet, "/v1/"+route+"from=-3d", nil)
	}
	assert.Zero(t, server.Metric("svcmap_failed_rounds_total"))
	assert.Zero(t, server.Stop())
	assert.NotContains(t, server.Log(), "level=WARN")
}

func named(at time.Time, source string, bytes uint64) []byte {
	return fmt.Appendf(nil, `{"time":%d,"src":"10.0.0.1","dst":"10.0.0.2","src_port":40000,"dst_port":443,"bytes":%d,`+
		`"src_name":%q,"dst_name":"db"}`+"\n", at.Unix(), bytes, source)
}

func TestLongNamesStayApart(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("n", 2100)
	server := harness.Serve(t)
	server.OK(http.MethodPost, "/v1/ingest", append(named(time.Now(), long+"a", 1), named(time.Now(), long+"b", 1)...))
	edges := server.Map().Edges
	require.Len(t, edges, 2)
	assert.Len(t, edges[0].Source, topology.MaxName)
}

// The sample is a data folder of format 1 that took a record with a name of 2,100 bytes, and then one from web.
func TestAStoreThatALongNameStoppedRecovers(t *testing.T) {
	t.Parallel()
	archive, err := zip.OpenReader("testdata/stopped-by-a-name.zip")
	require.NoError(t, err)
	defer archive.Close()
	data := t.TempDir()
	require.NoError(t, os.CopyFS(data, archive))

	server := harness.Serve(t, "--data", data)
	long := strings.Repeat("n", 2100)
	server.OK(http.MethodPost, "/v1/ingest", named(time.Unix(1767261600, 0), long, 5))
	got := map[string]uint64{}
	for _, edge := range server.Map().Edges {
		got[edge.Source] = edge.Network.Bytes
	}
	assert.Equal(t, map[string]uint64{topology.Shorten(long, topology.MaxName): 105, "web": 200}, got)
}

func TestSumsStopAtTheGreatestValue(t *testing.T) {
	t.Parallel()
	// 2^18 of the largest records would add up to exactly zero.
	start := time.Now().Add(-48 * time.Hour).Truncate(6 * time.Hour)
	half := func(at time.Time) []byte { return bytes.Repeat(named(at, "web", 1<<46), 1<<17) }
	var counter bytes.Buffer
	for i := range 1 << 12 {
		// Each pair is a reset, and then 2^53 calls.
		fmt.Fprintf(&counter, "traces_service_graph_request_total{client=\"web\",server=\"db\"} %d %d\n", i%2<<53, start.UnixMilli()+int64(i))
	}
	server := harness.Serve(t, "--compact-after", "1s")
	for _, body := range [][]byte{half(start), half(start.Add(time.Hour)), named(start, "web", 7), counter.Bytes()} {
		server.OK(http.MethodPost, "/v1/ingest", body)
	}
	check := func() {
		edges := server.Map().Edges
		require.Len(t, edges, 1)
		assert.Equal(t, uint64(math.MaxUint64), edges[0].Network.Bytes)
		assert.Equal(t, uint64(math.MaxUint64), edges[0].IPC.Requests)
	}
	check()
	require.Eventually(t, func() bool { return server.Metric("svcmap_uncompacted_periods") == 0 }, time.Minute, 50*time.Millisecond)
	check()
}
