//go:build linux

package capture_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/capture/lab"
	"github.com/svcmap/svcmap/test/harness"
)

const serverURL = "http://10.99.0.1:17070"

// site is a switch for the traffic under test, and a server that each agent reaches by an interface of its own.
type site struct {
	t          *testing.T
	hub        *lab.Machine
	ports      int
	serverArgs []string
	server     *lab.Process
	agents     []*lab.Process
}

func newSite(t *testing.T, inventory string) *site {
	t.Parallel()
	s := &site{t: t, hub: lab.New(t), serverArgs: []string{
		"serve", "--listen=10.99.0.1:17070", "--data", t.TempDir(), "--read-token=read", "--ingest-token=ingest", "--admin-token=admin",
		"--behind-tls-proxy",
		"--inventory", harness.File(t, "inventory.csv", "address,service,kind\n"+inventory),
	}}
	s.hub.Run("ip link add name switch up type bridge", "ip link add name reports up address 02:00:00:00:99:01 type bridge")
	s.hub.Address("reports", "10.99.0.1/24")
	return s
}

func (s *site) serve(args ...string) {
	s.server = s.hub.Start(harness.Command(s.t, slices.Concat(s.serverArgs, args)...))
	s.server.Await("serving")
}

func (s *site) plug(m *lab.Machine, name, bridge string) {
	s.ports++
	port := fmt.Sprint("port", s.ports)
	m.Wire(name, s.hub, port)
	s.hub.Run("ip link set " + port + " master " + bridge)
}

// machine returns one whose eth0 is on the switch.
func (s *site) machine(prefixes ...string) *lab.Machine {
	m := lab.New(s.t)
	s.plug(m, "eth0", "switch")
	m.Address("eth0", prefixes...)
	return m
}

// watch starts an agent on each machine.
func (s *site) watch(machines ...*lab.Machine) {
	for _, m := range machines {
		s.agent(m, "--server="+serverURL, "--token=ingest")
	}
}

func (s *site) agent(m *lab.Machine, args ...string) *lab.Process {
	s.plug(m, "reports", "reports")
	m.Address("reports", fmt.Sprintf("10.99.0.%d/24", s.ports+1))
	args = append([]string{"agent", "--interval=200ms", "--stop-timeout=1m", fmt.Sprint("--observer=machine", s.ports)}, args...)
	agent := m.Start(harness.Command(s.t, append(args, "--allow-cleartext=10.99.0.1", "--cgroup="+m.Cgroup())...))
	agent.Await("watching")
	s.agents = append(s.agents, agent)
	return agent
}

// finish stops the agents, which send all that they have, and returns the map.
func (s *site) finish() edges {
	for _, agent := range s.agents {
		require.Zero(s.t, agent.Stop(), agent.Log())
	}
	return s.edges(s.t, "")
}

func (s *site) ask(t require.TestingT, method, path string) string {
	request, err := http.NewRequest(method, serverURL+path, nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer admin")
	return fetch(t, s.hub, request)
}

func fetch(t require.TestingT, from *lab.Machine, request *http.Request) string {
	response, err := from.HTTP().Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%.200s", body)
	return string(body)
}

func get(t require.TestingT, from *lab.Machine, url string) string {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	require.NoError(t, err)
	return fetch(t, from, request)
}

// edges has the traffic of each edge, under a name such as "web > shop [80] via [lb]".
type edges map[string]servicemap.Traffic

func (s *site) graph(t require.TestingT, route, query string) (m servicemap.Map) {
	s.ask(t, http.MethodPost, "/v1/ingest/settle")
	require.NoError(t, json.Unmarshal([]byte(s.ask(t, http.MethodGet, route+"?from=0"+query)), &m))
	return m
}

func (s *site) edges(t require.TestingT, query string) edges {
	found := edges{}
	for _, e := range s.graph(t, "/v1/graph", query).Edges {
		name := strings.TrimSuffix(fmt.Sprintf("%s > %s %v via %v", e.Source, e.Target, e.Ports, e.Via), " via []")
		assert.False(t, e.Inferred, name)
		found[name] = *e.Network
	}
	return found
}

// match checks that there are exactly these edges, with their bytes within 2%.
func (e edges) match(t assert.TestingT, want map[string]uint64) {
	assert.Len(t, e, len(want), "%v", e)
	for name, bytes := range want {
		if assert.Contains(t, e, name) {
			assert.InEpsilon(t, bytes, e[name].Bytes, 0.02, name)
		}
	}
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, lab.Patience, 100*time.Millisecond)
}
