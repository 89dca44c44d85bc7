//go:build unix

package cluster

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/testenv"
)

const childConsulVariable = "SVCMAP_TEST_CHILD_CONSUL"

// The test runs itself as the second member, because only a process can be paused or killed.
func TestPausedProcessReturnsAfreshAndKilledOneGoes(t *testing.T) {
	if address := os.Getenv(childConsulVariable); address != "" {
		start(t, Config{Network: &NetworkConfig{Consul: address}}, counterKind())
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	t.Parallel()
	consul := testenv.StartConsul(t)
	m := join(t, NetworkConfig{Consul: consul.Address}, counterKind())
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childConsulVariable+"="+consul.Address)
	_, err := child.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	t.Cleanup(func() { _ = child.Wait() })
	both := converge(t, 2, m)
	other := both.Members[1-slices.Index(both.Members, both.Self)]
	identity := identityWhere(func(identity string) bool {
		return both.Members[newPlacement(both.Members).owner(testKind, identity)] == other
	})
	countOn(t, m, other, "")
	signal := func(signal syscall.Signal, size int) {
		sent := time.Now()
		require.NoError(t, child.Process.Signal(signal))
		converge(t, size, m)
		t.Logf("%v: noticed in %v", signal, time.Since(sent))
	}

	signal(syscall.SIGSTOP, 1)
	signal(syscall.SIGCONT, 2)
	require.EqualValues(t, 1, countOn(t, m, other, ""))
	eventually(t, func() bool { return !m.Owns(testKind, identity) })
	signal(syscall.SIGKILL, 1)
	require.EqualValues(t, 1, count(t, m, identity, ""))
}
