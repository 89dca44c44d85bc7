//go:build linux

package faults_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/testenv"
)

// namespace is a network namespace that one thread holds. It has no name, so it goes with the test however that ends.
// The nil namespace is the test's own, in which nothing is ever configured.
type namespace struct {
	t      testing.TB
	thread int
	work   chan func()
}

// newNamespace fails if this process may not make one.
func newNamespace(t testing.TB) (*namespace, error) {
	n := &namespace{t: t, work: make(chan func())}
	made := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so that no other goroutine gets the thread
		n.thread = syscall.Gettid()
		err := syscall.Unshare(syscall.CLONE_NEWNET)
		for made <- err; err == nil; {
			select {
			case work := <-n.work:
				work()
			case <-t.Context().Done():
				return
			}
		}
	}()
	if err := <-made; err != nil {
		return nil, fmt.Errorf("make a network namespace, which needs root: %w", err)
	}
	return n, nil
}

// within runs work whose sockets belong to the namespace.
func within[T any](n *namespace, work func() (T, error)) (result T, err error) {
	if n == nil {
		return work()
	}
	done := make(chan struct{})
	select {
	case n.work <- func() { result, err = work(); close(done) }:
		<-done
		return result, err
	case <-n.t.Context().Done():
		return result, net.ErrClosed
	}
}

// enter makes a command run in the namespace, under the same process id.
func (n *namespace) enter(cmd *exec.Cmd) {
	cmd.Args = append([]string{"nsenter", fmt.Sprintf("--net=/proc/%d/task/%d/ns/net", os.Getpid(), n.thread), cmd.Path}, cmd.Args[1:]...)
	cmd.Path = testenv.Require(n.t, "nsenter")
}

// run takes a command line whose words are separated by spaces.
func (n *namespace) run(line string) {
	words := strings.Fields(line)
	cmd := exec.Command(testenv.Require(n.t, words[0]), words[1:]...)
	n.enter(cmd)
	output, err := cmd.CombinedOutput()
	require.NoError(n.t, err, "%s: %s", line, output)
}

func newSwitch(t testing.TB) (*namespace, error) {
	for _, program := range []string{"ip", "nft", "nsenter"} {
		if _, err := exec.LookPath(program); err != nil {
			return nil, err
		}
	}
	hub, err := newNamespace(t)
	if err == nil {
		hub.run("ip link add name switch up type bridge")
	}
	return hub, err
}

// plugIn returns a new namespace that is wired to this one's switch, and its address.
func (n *namespace) plugIn(number int) (*namespace, string) {
	machine, err := newNamespace(n.t)
	require.NoError(n.t, err)
	address := "10.77.0." + strconv.Itoa(number+1)
	n.run(fmt.Sprintf("ip link add name port%d up master switch type veth peer name eth0 netns %d", number, machine.thread))
	machine.run("ip address add " + address + "/24 dev eth0")
	machine.run("ip link set eth0 up")
	machine.run("ip link set lo up")
	return machine, address
}

// cut silently drops the arriving packets that nftables rules choose, and returns what mends that.
func (n *namespace) cut(rules string) (mend func()) {
	n.run("nft add table inet cut { chain in { type filter hook input priority 0 ; " + rules + " ; } ; }")
	return func() { n.run("nft delete table inet cut") }
}

// relay makes a loopback address of one namespace answer in another too.
func relay(t testing.TB, address string, from, to *namespace) {
	listener, err := within(from, func() (net.Listener, error) { return net.Listen("tcp", address) })
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := within(to, func() (net.Conn, error) { return net.Dial("tcp", address) })
			if err != nil {
				_ = near.Close()
				continue
			}
			go pour(near, far)
			go pour(far, near)
		}
	}()
}

func pour(from, to net.Conn) {
	_, _ = io.Copy(to, from) // the ends learn of any failure from the close
	_, _ = from.Close(), to.Close()
}
