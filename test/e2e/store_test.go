package e2e_test

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/storage/admin"
	"github.com/svcmap/svcmap/sinks/routed"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

const storePassword = "hunter2"

func withPassword(url string) string { return strings.Replace(url, "@", ":"+storePassword+"@", 1) }

// storeCommand runs a command that must succeed, and returns all that it printed.
func storeCommand(t *testing.T, server *harness.Server, args ...string) string {
	t.Helper()
	result := harness.Run(t, slices.Concat([]string{"store"}, args, []string{"--server", server.URL})...)
	require.Zero(t, result.Status, result.Stderr)
	require.NotContains(t, result.Stdout+result.Stderr, storePassword)
	return result.Stdout + result.Stderr
}

func awaitPhase(t *testing.T, server *harness.Server, phases ...routed.Phase) {
	t.Helper()
	require.Eventually(t, func() bool {
		var state admin.Migrations
		answer, err := server.Try(http.MethodGet, admin.MigrationPath, nil, nil)
		return err == nil && json.Unmarshal([]byte(answer.Body), &state) == nil && state.Migration != nil && slices.Contains(phases, state.Migration.Phase)
	}, 2*time.Minute, 5*time.Millisecond)
}

// liveTraffic sends a fleet's records in small requests, and asks for the map, at each of the servers.
type liveTraffic struct {
	t       *testing.T
	fleet   served
	batches [][][]byte
	sent    atomic.Int64
	asked   atomic.Int64
	// up is held by each query, so that a kill falls between two.
	up      sync.RWMutex
	stop    func()
	clients sync.WaitGroup
}

func startTraffic(t *testing.T, fleet served, servers ...*harness.Server) *liveTraffic {
	ctx, stop := context.WithCancel(t.Context())
	l := &liveTraffic{t: t, fleet: fleet, batches: slices.Collect(slices.Chunk(fleet.lines, 20)), stop: stop}
	t.Cleanup(l.clients.Wait)
	l.clients.Go(func() {
		for i := 0; i < len(l.batches) && t.Context().Err() == nil; i++ {
			deliver(t, servers[i%len(servers)], i, fleet.body(l.batches[i]))
			l.sent.Add(1)
			if ctx.Err() == nil {
				time.Sleep(100 * time.Millisecond)
			}
		}
	})
	l.clients.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			l.ask(servers[i%len(servers)])
			time.Sleep(100 * time.Millisecond)
		}
	})
	return l
}

func (l *liveTraffic) ask(server *harness.Server) {
	l.up.RLock()
	defer l.up.RUnlock()
	answer, err := server.Try(http.MethodGet, "/v1/graph?from=0", nil, nil)
	assert.NoError(l.t, err)
	assert.Equal(l.t, http.StatusOK, answer.Status, answer.Body)
	l.asked.Add(1)
}

func (l *liveTraffic) killAndStart(server *harness.Server) {
	l.up.Lock()
	defer l.up.Unlock()
	server.Kill()
	server.Start()
}

// finish sends the rest at once.
func (l *liveTraffic) finish() {
	l.t.Logf("meanwhile: %d of %d requests, and %d queries", l.sent.Load(), len(l.batches), l.asked.Load())
	l.stop()
	l.clients.Wait()
}

func exampleTraces(server *harness.Server) (found struct{ Traces uint64 }) {
	_ = json.Unmarshal([]byte(server.OK(http.MethodGet, "/v1/example-traces?from=0&source=service-0&target=db-0", nil)), &found) // Zero fails the test.
	return found
}

// archivedSpans sends spans, waits until some are in Parquet, and returns how many traces have an edge.
func archivedSpans(t *testing.T, server *harness.Server) uint64 {
	bodies, truth := scatteredSpans(50, 1)
	require.True(t, postSpans(server, bodies[0]))
	require.Eventually(t, func() bool {
		return len(spanFiles(server)) > 0
	}, time.Minute, 100*time.Millisecond)
	return truth["service-0>db-0"]
}

// spanFiles looks in the data folder, because the status reuses a slow measurement for a long time.
func spanFiles(server *harness.Server) []string {
	files, _ := filepath.Glob(filepath.Join(server.Args[2], "blobs/spans/*/*/*.parquet")) // The pattern is valid.
	return files
}

func checkFlows(t *testing.T, fleet served, server *harness.Server) {
	t.Helper()
	require.Eventually(t, func() bool { // A member that has just joined may cut a round short.
		answer, err := server.Try(http.MethodPost, "/v1/ingest/settle", nil, nil)
		return err == nil && answer.Status == http.StatusOK
	}, 2*time.Minute, 100*time.Millisecond)
	whole := server.Map()
	flows := *whole
	flows.Edges = nil
	for _, edge := range whole.Edges {
		if edge.Network != nil {
			flows.Edges = append(flows.Edges, edge)
		}
	}
	assert.NoError(t, fleet.truth.Check(&flows))
}

func TestStoreMovesToPostgresUnderLoadAndKills(t *testing.T) {
	t.Parallel()
	fleet := serverFleet(t, 21, 2500, time.Hour)
	url := withPassword(testenv.StartPostgres(t).URL)
	server := harness.Serve(t, "--inventory", fleet.inventory, "--archive-every", "200ms")
	data := server.Args[2]
	traces := archivedSpans(t, server)
	traffic := startTraffic(t, fleet, server)

	storeCommand(t, server, "migrate", "start", "--target", url, "--detach")
	awaitPhase(t, server, routed.Copying, routed.Comparing, routed.Ready)
	traffic.killAndStart(server)
	assert.Contains(t, storeCommand(t, server, "migrate", "wait"), "and 0 had to be repaired")

	storeCommand(t, server, "migrate", "promote", "--detach")
	awaitPhase(t, server, routed.Holding, routed.Promoted)
	traffic.killAndStart(server)
	assert.Contains(t, storeCommand(t, server, "migrate", "wait"), "promoted")
	assert.Contains(t, harness.Run(t, "serve", "--listen", "127.0.0.1:0", "--store", url).Stderr, "the store is in the embedded store in "+data)
	assert.Contains(t, storeCommand(t, server, "migrate", "retire"), "was retired")
	traffic.finish()
	checkFlows(t, fleet, server)

	// The old flags lead to the new store, and the new ones need nothing of the folder.
	for _, args := range [][]string{server.Args, {"serve", "--store", url}} {
		require.Zero(t, server.Stop())
		server.Args = args
		if slices.Contains(args, "--store") {
			require.NoError(t, os.RemoveAll(data))
		}
		server.Start()
		checkFlows(t, fleet, server)
		assert.Equal(t, traces, exampleTraces(server).Traces)
	}
	assert.Regexp(t, `(?s)On disk, PostgreSQL .*span files`, storeCommand(t, server, "status"))
	assert.NotContains(t, server.Log()+server.OK(http.MethodGet, "/metrics", nil), storePassword)
}

func TestMembersFollowAMigration(t *testing.T) {
	t.Parallel()
	fleet := serverFleet(t, 22, 2000, time.Hour)
	postgres := testenv.StartPostgres(t)
	args := []string{"--inventory", fleet.inventory, "--consul", testenv.StartConsul(t).Address, "--cluster-ttl", "30s", "--store", postgres.URL}
	members := []*harness.Server{harness.Serve(t, args...), harness.Serve(t, args...)}
	require.Eventually(t, func() bool {
		return members[0].Metric("svcmap_cluster_members")+members[1].Metric("svcmap_cluster_members") == 4
	}, time.Minute, 50*time.Millisecond)
	traffic := startTraffic(t, fleet, members...)

	targets := []string{withPassword(postgres.NewDatabase()), postgres.NewDatabase()}
	storeCommand(t, members[0], "migrate", "start", "--target", targets[0], "--target", targets[1])
	for i, step := range []string{"promote", "rollback", "promote", "retire"} {
		assert.NotContains(t, storeCommand(t, members[i%2], "migrate", step), "given up")
	}
	traffic.finish()
	members = append(members, harness.Serve(t, append(args[:len(args)-1:len(args)-1], targets[0], "--store", targets[1])...))
	require.Eventually(t, func() bool {
		return !slices.ContainsFunc(members, func(m *harness.Server) bool { return m.Metric("svcmap_cluster_members") != 3 })
	}, time.Minute, 50*time.Millisecond)
	for _, member := range members {
		checkFlows(t, fleet, member)
	}
}

func TestABackupDuringIngestionRestoresAnywhere(t *testing.T) {
	t.Parallel()
	fleet := serverFleet(t, 23, 400, time.Hour)
	file := filepath.Join(t.TempDir(), "backup")
	server := harness.Serve(t, "--inventory", fleet.inventory, "--archive-every", "200ms")
	traces := archivedSpans(t, server)
	traffic := startTraffic(t, fleet, server)
	require.Eventually(t, func() bool { return traffic.sent.Load() > 10 }, time.Minute, 10*time.Millisecond)
	acknowledged := int(traffic.sent.Load())
	assert.Regexp(t, `Backed up .* entries .* and [1-9]\d* blobs`, storeCommand(t, server, "backup", file))
	traffic.finish()
	assert.Contains(t, storeCommand(t, server, "verify", file), "The backup is whole")
	assert.Contains(t, storeCommand(t, server, "verify"), "without fault")

	var restored []*harness.Server
	for _, target := range [][]string{{"--data", filepath.Join(t.TempDir(), "new")}, {"--store", testenv.StartPostgres(t).URL}} {
		restore := append([]string{"store", "restore", file}, target...)
		result := harness.Run(t, restore...)
		require.Zero(t, result.Status, result.Stderr)
		assert.Contains(t, harness.Run(t, restore...).Stderr, "is not empty")
		restored = append(restored, harness.Serve(t, append(target, "--inventory", fleet.inventory)...))
	}
	assert.Equal(t, restored[0].Map(), restored[1].Map())
	// What was acknowledged before the backup is in it, and what was on its way counts once when it is sent again.
	for _, copied := range restored {
		for i := acknowledged; i < len(traffic.batches); i++ {
			deliver(t, copied, i, fleet.body(traffic.batches[i]))
		}
		checkFlows(t, fleet, copied)
		assert.Equal(t, server.Map().Edges, copied.Map().Edges)
		assert.Equal(t, traces, exampleTraces(copied).Traces)
	}
}

func TestStoreCommandsRefuseClearly(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "--read-token", "r", "--ingest-token", "i", "--admin-token", "a")
	folder := t.TempDir()
	ask := func(token string, args ...string) harness.Result {
		return harness.Run(t, slices.Concat([]string{"store"}, args, []string{"--server", server.URL, "--token", token})...)
	}
	whole := []byte(ask("a", "backup", "-").Stdout)
	cut := harness.File(t, "cut", whole[:len(whole)-1])
	data := filepath.Join(folder, "data")
	for message, result := range map[string]harness.Result{
		"needs the admin token":    ask("r", "backup", filepath.Join(folder, "backup")),
		"exists already":           ask("a", "backup", cut),
		"cut off":                  harness.Run(t, "store", "restore", cut, "--data", data),
		"not a svcmap backup":      harness.Pipe(t, []byte(awsHeader), "store", "verify", "-"),
		"no migration":             ask("a", "migrate", "promote"),
		"give --target":            ask("a", "migrate", "start"),
		"the store URL is not val": ask("a", "migrate", "start", "--target", "mysql://u:"+storePassword+"@127.0.0.1:1/db"),
	} {
		assert.NotZero(t, result.Status, message)
		assert.Contains(t, result.Stderr, message)
		assert.NotContains(t, result.Stderr, storePassword)
	}
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Empty(t, left)

	assert.NotZero(t, harness.Pipe(t, whole[:len(whole)-1], "store", "restore", "-", "--data", data).Status)
	assert.Contains(t, harness.Run(t, "serve", "--listen", "127.0.0.1:0", "--data", data).Stderr, "has not finished")
	assert.Zero(t, harness.Pipe(t, whole, "store", "restore", "-", "--data", data).Status)
	assert.Contains(t, ask("r", "status", "--format", "json").Stdout, `"retention"`)
}

func TestVerifyFindsAMissingSpanFile(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "--archive-every", "200ms")
	archivedSpans(t, server)
	require.Zero(t, server.Stop()) // which archives all
	server.Start()
	assert.Contains(t, storeCommand(t, server, "verify"), "without fault")
	require.NoError(t, os.Remove(spanFiles(server)[0]))
	result := harness.Run(t, "store", "verify", "--server", server.URL)
	assert.Equal(t, 1, result.Status)
	assert.Regexp(t, `blobs in spans/date=.* spans is missing`, result.Stdout)
}
