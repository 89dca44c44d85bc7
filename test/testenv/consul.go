package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Consul is an agent on loopback. That of StartConsul keeps its state in memory, so a restart loses everything.
type Consul struct {
	// Address is the host:port of the HTTP API. It stays the same over restarts.
	Address string

	t       testing.TB
	program string
	args    []string
	process *exec.Cmd
	client  *api.Client
	log     string
}

// StartConsul starts an agent, with any further settings in HCL, and stops it when the test ends.
func StartConsul(t testing.TB, settings ...string) *Consul {
	t.Helper()
	c := newConsul(t, FreePort(t), []string{"-dev", "-node=test"}, settings)
	c.Start()
	return c
}

func newConsul(t testing.TB, gossipPort int, args, settings []string) *Consul {
	t.Helper()
	port := FreePort(t)
	c := &Consul{Address: fmt.Sprintf("127.0.0.1:%d", port), t: t, program: Require(t, "consul")}
	c.args = append([]string{"agent", "-bind=127.0.0.1", "-client=127.0.0.1", "-log-level=err"}, args...)
	for _, setting := range append([]string{
		"disable_update_check = true",
		"connect { enabled = false }",
		fmt.Sprintf("ports { http = %d, server = %d, serf_lan = %d, serf_wan = -1, dns = -1, grpc = -1 }",
			port, FreePort(t), gossipPort),
	}, settings...) {
		c.args = append(c.args, "-hcl", setting)
	}
	var err error
	c.client, err = api.NewClient(&api.Config{Address: c.Address})
	require.NoError(t, err)
	t.Cleanup(c.Stop)
	return c
}

// Start starts a stopped agent, and waits until it knows a leader.
func (c *Consul) Start() {
	c.t.Helper()
	c.launch()
	c.awaitLeader()
}

func (c *Consul) launch() {
	c.t.Helper()
	output, err := os.Create(filepath.Join(c.t.TempDir(), "consul.log"))
	require.NoError(c.t, err)
	defer func() { _ = output.Close() }()
	process := exec.CommandContext(c.t.Context(), c.program, c.args...) //nolint:gosec // The test's own arguments.
	process.Stdout = output
	process.Stderr = output
	require.NoError(c.t, process.Start())
	c.process = process
	c.log = output.Name()
}

func (c *Consul) awaitLeader() {
	c.t.Helper()
	if !assert.Eventually(c.t, c.hasLeader, time.Minute, 20*time.Millisecond) {
		output, _ := os.ReadFile(c.log)
		c.t.Fatalf("consul %q did not start:\n%s", c.args, output)
	}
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
	leader, err := c.client.Status().Leader()
	return err == nil && leader != ""
}
