package testenv

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Consul is a development agent on loopback. It keeps its state in memory, so a restart loses everything.
type Consul struct {
	// Address is the host:port of the HTTP API. It stays the same over restarts.
	Address string

	t       testing.TB
	program string
	args    []string
	process *exec.Cmd
}

// StartConsul starts an agent, with any further settings in HCL, and stops it when the test ends.
func StartConsul(t testing.TB, settings ...string) *Consul {
	t.Helper()
	port := FreePort(t)
	c := &Consul{Address: fmt.Sprintf("127.0.0.1:%d", port), t: t, program: Require(t, "consul")}
	c.args = []string{"agent", "-dev", "-bind=127.0.0.1", "-client=127.0.0.1", "-node=test", "-log-level=err"}
	for _, setting := range append([]string{
		"disable_update_check = true",
		"connect { enabled = false }",
		fmt.Sprintf("ports { http = %d, server = %d, serf_lan = %d, serf_wan = -1, dns = -1, grpc = -1 }",
			port, FreePort(t), FreePort(t)),
	}, settings...) {
		c.args = append(c.args, "-hcl", setting)
	}
	t.Cleanup(c.Stop)
	c.Start()
	return c
}

// Start starts a stopped agent, and waits until it has elected itself.
func (c *Consul) Start() {
	c.t.Helper()
	process := exec.CommandContext(c.t.Context(), c.program, c.args...) //nolint:gosec // The test's own arguments.
	require.NoError(c.t, process.Start())
	c.process = process
	require.Eventually(c.t, c.hasLeader, time.Minute, 20*time.Millisecond, "consul %q did not start", c.args)
}

// Stop kills the agent, if it is running.
func (c *Consul) Stop() {
	if c.process != nil {
		_ = c.process.Process.Kill()
		_ = c.process.Wait()
		c.process = nil
	}
}

// Restart kills the agent and starts it again, without its state.
func (c *Consul) Restart() {
	c.t.Helper()
	c.Stop()
	c.Start()
}

func (c *Consul) hasLeader() bool {
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, "http://"+c.Address+"/v1/status/leader", nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer func() { _ = response.Body.Close() }()
	leader, err := io.ReadAll(response.Body)
	return err == nil && strings.Contains(string(leader), "127.0.0.1")
}
