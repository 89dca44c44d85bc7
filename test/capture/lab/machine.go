//go:build linux

package lab

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/svcmap/svcmap/test/testenv"
)

const threadsNamespace = "/proc/thread-self/ns/net"

// Machine is a network namespace. It has no name, so it goes with the test however that ends.
type Machine struct {
	t         testing.TB
	namespace *os.File
	cgroup    string
}

// New returns a machine with only a loopback interface. Without root the test is skipped, or fails when CI=true.
func New(t testing.TB) *Machine {
	t.Helper()
	m := &Machine{t: t}
	var opening error
	err := elsewhere(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, func() { m.namespace, opening = os.Open(threadsNamespace) })
	if err != nil && os.Getenv("CI") != "true" {
		t.Skipf("this test needs root, to make network namespaces: %v", err)
	}
	require.NoError(t, err, "this test needs root, to make network namespaces")
	require.NoError(t, opening)
	t.Cleanup(func() { _ = m.namespace.Close() })
	m.Run("ip link set lo up")
	m.Set("ipv6/conf/default/accept_dad", "0") // or a router could not look for neighbours in its first seconds
	return m
}

// elsewhere runs work on a thread that enter has moved. A thread that cannot return stays locked, and so is not reused.
func elsewhere(enter func() error, work func()) error {
	runtime.LockOSThread()
	home, err := os.Open(threadsNamespace)
	if err != nil {
		return err
	}
	defer home.Close()
	if err := enter(); err != nil {
		runtime.UnlockOSThread()
		return err
	}
	defer func() {
		if unix.Setns(int(home.Fd()), unix.CLONE_NEWNET) == nil {
			runtime.UnlockOSThread()
		}
	}()
	work()
	return nil
}

// On runs work whose sockets and child processes belong to the machine. Goroutines that it starts are not on it.
func On[T any](m *Machine, work func() (T, error)) (result T, err error) {
	entering := elsewhere(func() error { return unix.Setns(int(m.namespace.Fd()), unix.CLONE_NEWNET) }, func() { result, err = work() })
	if entering != nil {
		return result, entering
	}
	return result, err
}

// Must is On for work that has to succeed.
func Must[T any](m *Machine, work func() (T, error)) T {
	m.t.Helper()
	result, err := On(m, work)
	require.NoError(m.t, err)
	return result
}

// Run runs command lines whose words are separated by spaces.
func (m *Machine) Run(lines ...string) {
	m.t.Helper()
	for _, line := range lines {
		words := strings.Fields(line)
		output, err := On(m, exec.Command(testenv.Require(m.t, words[0]), words[1:]...).CombinedOutput)
		require.NoError(m.t, err, "%s: %s", line, output)
	}
}

// Set changes a kernel setting under /proc/sys/net, which each namespace has for itself.
func (m *Machine) Set(setting, value string) {
	m.t.Helper()
	Must(m, func() (any, error) { return nil, os.WriteFile("/proc/sys/net/"+setting, []byte(value), 0) })
}

// Wire joins a new interface of this machine to a new one of another. Frames are jumbo, as in most clouds.
func (m *Machine) Wire(name string, other *Machine, otherName string) {
	m.t.Helper()
	m.Run(fmt.Sprintf("ip link add name %s up mtu 9000 type veth peer name %s mtu 9000 netns /proc/%d/fd/%d", name, otherName, os.Getpid(), other.namespace.Fd()))
	other.Run("ip link set " + otherName + " up")
}

// Address gives an interface addresses that can be used at once.
func (m *Machine) Address(name string, prefixes ...string) {
	m.t.Helper()
	for _, prefix := range prefixes {
		if strings.Contains(prefix, ":") {
			prefix += " nodad"
		}
		m.Run("ip address add dev " + name + " " + prefix)
	}
}

// Carried returns the bytes that an interface has counted, in both directions.
func (m *Machine) Carried(name string) uint64 {
	m.t.Helper()
	counters := Must(m, func() (netlink.Link, error) { return netlink.LinkByName(name) }).Attrs().Statistics
	return counters.RxBytes + counters.TxBytes
}
