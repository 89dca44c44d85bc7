package e2e_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
)

// served is a fleet with every difficulty, as lines in the order of time.
type served struct {
	truth     *simulator.Truth
	inventory string
	header    []byte
	lines     [][]byte
}

func serverFleet(t *testing.T, seed uint64, connections int, duration time.Duration) served {
	t.Helper()
	config := simulator.Standard()
	config.Seed = seed
	config.Services = 50
	config.AddressesPerService = 3
	config.Edges = 100
	config.Connections = connections
	config.Duration = duration
	config.Mix = simulator.Everything()
	config.Mix.WideJoin = false
	config.Mix.Hot = false
	log, inventory := generate(t, config)
	lines := slices.Collect(bytes.Lines(harness.Bytes(t, func(w io.Writer) error { return log.Write(w, simulator.AWSExtended) })))
	return served{log.Truth(), inventory, lines[0], lines[1:]}
}

func (f served) body(lines [][]byte) []byte { return slices.Concat(f.header, bytes.Join(lines, nil)) }

func keyed(key any) http.Header { return http.Header{"Idempotency-Key": {fmt.Sprint(key)}} }

// deliver repeats a request until it is acknowledged.
func deliver(t *testing.T, server *harness.Server, key any, body []byte) {
	for t.Context().Err() == nil {
		answer, err := server.Try(http.MethodPost, "/v1/ingest", keyed(key), body)
		if answer.Status == http.StatusOK && err == nil {
			break
		}
		if err == nil && !assert.NotEmpty(t, answer.Header.Get("Retry-After"), "%d %s", answer.Status, answer.Body) {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func TestServerEqualsMap(t *testing.T) {
	for name, c := range map[string]struct {
		connections, most int
		duration          time.Duration
		order             func(lines [][]byte, random *rand.Rand)
	}{
		"one record a request": {500, 1, 20 * time.Minute, shuffle},
		"in order":             {4000, 400, time.Hour, func([][]byte, *rand.Rand) {}},
		"shuffled":             {4000, 400, 14 * time.Hour, shuffle},
		"latest first":         {4000, 800, 14 * time.Hour, func(lines [][]byte, _ *rand.Rand) { slices.Reverse(lines) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			seed := uint64(len(name))
			fleet := serverFleet(t, seed, c.connections, c.duration)
			random := rand.New(rand.NewPCG(seed, 0))
			want := mapJSON(t, harness.File(t, "flows", fleet.body(fleet.lines)), "--inventory", fleet.inventory)
			server := harness.Serve(t, "--inventory", fleet.inventory)
			c.order(fleet.lines, random)
			for rest := fleet.lines; len(rest) > 0; {
				size := min(1+random.IntN(c.most), len(rest))
				path := "/v1/ingest"
				// Now and then the map is made from what has come, so that the rest is late and must correct it.
				if random.IntN(len(fleet.lines)) < 10*size {
					path += "?wait=true"
				}
				server.OK(http.MethodPost, path, fleet.body(rest[:size]))
				rest = rest[size:]
			}
			got := server.Map()
			assert.NoError(t, fleet.truth.Check(got))
			assert.Equal(t, want.Edges, got.Edges)
			assert.Equal(t, want.Nodes, got.Nodes)
		})
	}
}

func shuffle(lines [][]byte, random *rand.Rand) {
	random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
}

func TestServerStopsCleanlyAndRemembers(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t)
	body := []byte(exchange("eni-1", "10.0.0.1", "10.0.0.2", 40000, 443))
	deliver(t, server, "a", body)
	require.Zero(t, server.Stop())
	assert.NotContains(t, server.Log(), "WARN")
	server.Start()
	deliver(t, server, "a", body)
	assert.Equal(t, []string{"10.0.0.1 -> 10.0.0.2 [443] 1000"}, edges(server.Map()))
}

func TestServerUsage(t *testing.T) {
	t.Parallel()
	serve := func(args ...string) []string {
		return append([]string{"serve", "--listen", "127.0.0.1:0", "--data", t.TempDir()}, args...)
	}
	for want, args := range map[string][]string{
		"requires --store":       serve("--consul", "127.0.0.1:0"),
		"at least 128MiB":        serve("--memory", "1MB"),
		"must differ":            serve("--read-token", "hush", "--admin-token", "hush"),
		`did you mean "memory"`:  serve("--config", harness.File(t, "c.yaml", "memroy: 1GB\n")),
		`unknown command "serv"`: {"serv"},
		`unknown command "x"`:    {"completion", "x"},
	} {
		result := harness.Run(t, args...)
		assert.Equal(t, 2, result.Status, want)
		assert.Contains(t, result.Stderr, want)
		assert.NotContains(t, result.Stderr, "hush")
	}
}

func TestServerTakesSettingsAndSecretsFromFiles(t *testing.T) {
	t.Parallel()
	settings := harness.File(t, "svcmap.yaml", fmt.Sprintf("log-level: debug\nserve:\n  ingest-token-file: %[1]s\ningest:\n  token-file: %[1]s\n",
		harness.File(t, "token", "hush\n")))
	server := harness.Serve(t, "--config", settings)
	flows := harness.File(t, "flows", exchange("eni-1", "10.0.0.1", "10.0.0.2", 40000, 443))

	refused := harness.Run(t, "ingest", "--server", server.URL, flows)
	assert.Equal(t, 1, refused.Status)
	assert.Contains(t, refused.Stderr, "needs the ingest token")

	command := harness.Command(t, "ingest", flows)
	command.Env = append(command.Env, "SVCMAP_CONFIG="+settings, "SVCMAP_SERVER="+server.URL)
	assert.Contains(t, harness.Finish(t, command).Stderr, "2 accepted")

	help := harness.Command(t, "serve", "--help")
	help.Env = append(help.Env, "SVCMAP_ADMIN_TOKEN=hush")
	assert.NotContains(t, harness.Finish(t, help).Stdout+server.Log(), "hush")
}

func TestServerFollowsAFolder(t *testing.T) {
	t.Parallel()
	flows := harness.File(t, "flows", awsHeader+exchange("eni-1", "10.0.0.1", "10.0.0.2", 40000, 443))
	server := harness.Serve(t, "--follow", strings.TrimSuffix(flows, "flows"))
	require.Eventually(t, func() bool { return strings.Contains(server.Log(), "accepted=2") }, time.Minute, 10*time.Millisecond)
	assert.Contains(t, harness.Run(t, "ingest", "--server", server.URL, flows).Stderr, "had already")
	assert.Equal(t, []string{"10.0.0.1 -> 10.0.0.2 [443] 1000"}, edges(server.Map()))
}

func TestDemo(t *testing.T) {
	t.Parallel()
	demo := harness.NewServer(t)
	temporary := t.TempDir()
	demo.Args = []string{"demo"}
	demo.Announcement = "simulated shop"
	demo.Prepare = func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, "TMPDIR="+temporary) }
	demo.Start()
	for query, during := range map[string]bool{"from=-24h&to=-45m": false, "from=-2m": true} {
		var m servicemap.Map
		require.NoError(t, json.Unmarshal([]byte(demo.OK(http.MethodGet, "/v1/graph?"+query, nil)), &m))
		assert.Equal(t, during, slices.ContainsFunc(m.Edges, func(e servicemap.Edge) bool { return e.Source == "checkout" && e.Target == "recommendations" }))
		checkout := m.Nodes[slices.IndexFunc(m.Nodes, func(n servicemap.Node) bool { return n.ID == "checkout" })]
		assert.Equal(t, during, checkout.Properties["health"][0] == "degraded")
		assert.Equal(t, during, checkout.CallHealth.Status == servicemap.Unhealthy)
		assert.True(t, slices.ContainsFunc(m.Edges, func(e servicemap.Edge) bool { return len(e.Layers()) == 3 }))
		assert.Equal(t, servicemap.Values{"true"}, checkout.Properties["simulated"])
	}
	var diagnosis servicemap.Diagnosis
	require.NoError(t, json.Unmarshal([]byte(demo.OK(http.MethodGet, "/v1/diagnosis", nil)), &diagnosis))
	var causes []string
	for _, cause := range diagnosis.Causes {
		causes = append(causes, fmt.Sprint(cause.ID, " ", cause.Sign))
	}
	assert.ElementsMatch(t, []string{"recommendations errors", "pricing slow"}, causes)
	before := demo.Metric("svcmap_records_total")
	require.Eventually(t, func() bool { return demo.Metric("svcmap_records_total") > before }, time.Minute, 100*time.Millisecond)
	require.Zero(t, demo.Stop())
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)
}
