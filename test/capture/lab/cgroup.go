//go:build linux

package lab

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/agent/process"
)

// OwnCgroup returns the folder of the one that this process is in.
func OwnCgroup(t testing.TB) string {
	root, err := process.RootCgroup()
	require.NoError(t, err)
	groups, err := os.ReadFile("/proc/self/cgroup")
	require.NoError(t, err)
	_, path, _ := strings.Cut("\n"+string(groups), "\n0::")
	path, _, _ = strings.Cut(path, "\n")
	return filepath.Join(root, path)
}

// Cgroup returns the folder of the machine's own, which its agent is to watch in place of the real machine's.
func (m *Machine) Cgroup() string {
	if m.cgroup == "" {
		var err error
		m.cgroup, err = os.MkdirTemp(OwnCgroup(m.t), "svcmap-lab-")
		require.NoError(m.t, err)
		m.removeLater(m.cgroup)
	}
	return m.cgroup
}

// Join moves this process to the machine's cgroup until the test ends, so that its agent sees who makes the sockets.
func (m *Machine) Join() {
	move := func(cgroup string) {
		require.NoError(m.t, os.WriteFile(filepath.Join(cgroup, "cgroup.procs"), []byte(strconv.Itoa(os.Getpid())), 0))
	}
	home := OwnCgroup(m.t)
	move(m.Cgroup())
	m.t.Cleanup(func() { move(home) })
}

// Unit returns the folder of a cgroup within the machine's, as systemd or a container's runtime would make it.
func (m *Machine) Unit(name string) string {
	folder := filepath.Join(m.Cgroup(), name)
	if os.Mkdir(folder, 0o755) == nil {
		m.removeLater(folder)
	}
	return folder
}

// removeLater also ends what the processes that were started there have left behind.
func (m *Machine) removeLater(cgroup string) {
	m.t.Cleanup(func() {
		require.NoError(m.t, os.WriteFile(filepath.Join(cgroup, "cgroup.kill"), []byte("1"), 0))
		require.Eventually(m.t, func() bool { return os.Remove(cgroup) == nil }, Patience, 10*time.Millisecond, "remove %s", cgroup)
	})
}
