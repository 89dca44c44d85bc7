//go:build linux

package lab_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	machines "github.com/svcmap/svcmap/test/capture/lab"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

// The addresses exist only in the test's own namespaces. Nothing listens at that of mail.
const sharedHosts = `address,service
10.8.0.1,web
10.8.0.2,batch
10.8.0.21,orders
10.8.0.22,reports
10.8.0.23,mail
`

const sharedNginx = `daemon off; user root; pid nginx.pid; error_log stderr notice; events {}
http { client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s;
  log_format map '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent" '
    'upstream="$upstream_addr" us="$upstream_status" urt="$upstream_response_time"';
  access_log access.log map;
  server { listen 80;
    location /orders { proxy_pass http://10.8.0.21:8080; }
    location /reports { proxy_pass http://10.8.0.22:8080; }
    location /mail { proxy_pass http://10.8.0.23:8080; }
    location /own { return 200; } } }
`

const sharedHAProxy = `global
  log stdout format raw daemon
  maxconn 200
defaults
  mode http
  log global
  option httplog
  retries 0
  timeout connect 20s
  timeout client 60s
  timeout server 60s
frontend all
  bind :80
  http-request use-service prometheus-exporter if { path /metrics }
  http-request return status 200 if { path /own }
  use_backend %[path,field(2,/)]
backend orders
  server one 10.8.0.21:8080
backend reports
  server one 10.8.0.22:8080
backend mail
  server one 10.8.0.23:8080
`

// sharedBalancer is a machine for a balancer that two callers use, each for backends of its own.
type sharedBalancer struct {
	*machines.Machine
	t       *testing.T
	callers map[string]*http.Client
}

var sharedEdges = []string{"batch > mail 2/2", "batch > reports 5/0", "web > orders 10/3"}

func newSharedBalancer(t *testing.T) *sharedBalancer {
	b := &sharedBalancer{Machine: machines.New(t), t: t, callers: map[string]*http.Client{}}
	b.Run("ip link add name switch up type bridge")
	b.Address("switch", "10.8.0.10/24")
	attach := func(name string, addresses ...string) *machines.Machine {
		m := machines.New(t)
		m.Wire("eth0", b.Machine, name)
		b.Run("ip link set " + name + " master switch")
		m.Address("eth0", addresses...)
		return m
	}
	b.callers["web"] = attach("web", "10.8.0.1/24").HTTP()
	b.callers["batch"] = attach("batch", "10.8.0.2/24").HTTP()
	backends := attach("backends", "10.8.0.21/24", "10.8.0.22/24", "10.8.0.23/24")
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(map[string]int{"ok": http.StatusOK, "none": http.StatusNotFound, "bad": http.StatusInternalServerError}[filepath.Base(r.URL.Path)])
	})}
	t.Cleanup(func() { _ = server.Close() })
	for _, address := range []string{"10.8.0.21:8080", "10.8.0.22:8080"} {
		listener := backends.Listen(address)
		go func() { _ = server.Serve(listener) }() // it ends with Close
	}
	return b
}

func (b *sharedBalancer) get(caller, path string) string {
	response, err := b.callers[caller].Get("http://10.8.0.10" + path)
	require.NoError(b.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(b.t, err)
	return string(body)
}

// callAll ends with a request that the balancer answers itself.
func (b *sharedBalancer) callAll() {
	for call, times := range map[string]int{"web /orders/ok": 6, "web /orders/none": 1, "web /orders/bad": 3, "batch /reports/ok": 5, "batch /mail/ok": 2} {
		caller, path, _ := strings.Cut(call, " ")
		for range times {
			b.get(caller, path)
		}
	}
	b.get("web", "/own")
}

func requestsIn(m *servicemap.Map) (edges []string) {
	for _, e := range m.Edges {
		edges = append(edges, fmt.Sprintf("%s > %s %d/%d", e.Source, e.Target, e.IPC.Requests, e.IPC.Errors))
	}
	return edges
}

func (b *sharedBalancer) mapOf(inputs ...string) []string {
	args := []string{"map", "--format=json", "--inventory", harness.File(b.t, "hosts.csv", sharedHosts)}
	for _, input := range inputs {
		args = append(args, harness.File(b.t, "input", input))
	}
	result := harness.Run(b.t, args...)
	require.Zero(b.t, result.Status, result.Stderr)
	assert.NotContains(b.t, result.Stderr, "malformed")
	return requestsIn(result.Map(b.t))
}

func TestTheLogOfASharedNginxGivesTheTrueEdges(t *testing.T) {
	b := newSharedBalancer(t)
	folder := t.TempDir()
	logs := t.TempDir()
	configuration := harness.File(t, "nginx.conf", strings.Replace(sharedNginx, "access.log", filepath.Join(logs, "access.log"), 1))
	b.Start(exec.Command(testenv.Require(t, "nginx"), "-p", folder, "-e", "stderr", "-c", configuration)).Await("start worker process")
	server := harness.Serve(t, "--follow", logs, "--inventory", harness.File(t, "hosts.csv", sharedHosts))
	b.callAll()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Equal(c, sharedEdges, requestsIn(server.Map()))
	}, machines.Patience, 200*time.Millisecond)
	log, err := os.ReadFile(filepath.Join(logs, "access.log"))
	require.NoError(t, err)
	assert.Equal(t, sharedEdges, b.mapOf(string(log)))
}

func TestTheLogAndTheMetricsOfASharedHAProxyGiveTheTrueEdges(t *testing.T) {
	b := newSharedBalancer(t)
	haproxy := b.Start(exec.Command(testenv.Require(t, "haproxy"), "-W", "-db", "-f", harness.File(t, "haproxy.cfg", sharedHAProxy)))
	haproxy.Await("Loading success")
	b.callAll()
	haproxy.Await(`(?s)("GET /.*){18}`)
	metrics := b.get("web", "/metrics")
	assert.Equal(t, sharedEdges, b.mapOf(haproxy.Log()))
	assert.Equal(t, sharedEdges, b.mapOf(haproxy.Log(), metrics))
	assert.Equal(t, []string{"haproxy > mail 2/2", "haproxy > orders 10/3", "haproxy > reports 5/0"}, b.mapOf(metrics))
}
