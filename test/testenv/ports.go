package testenv

import (
	"fmt"
	"io"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
)

// The ports and their twins lie below 32768. Linux and macOS by default give only higher ones to outgoing connections
// and to listeners on port 0.
const (
	firstPort = 12000
	portCount = 10000
	// twinOffset leads from a port to its twin, which is reserved with it.
	twinOffset = 10000
)

// portsTried makes a process go round all ports before it uses one again, so that no late client meets a new server.
var portsTried atomic.Int64

// FreePort reserves a loopback port until the test ends. No other test, in any process, gets it meanwhile, so a program
// may take its time to listen there, and may stop and listen again.
func FreePort(t testing.TB) int {
	t.Helper()
	const processSpacing = 211 // a prime, so that processes start far apart
	for range portCount {
		port := firstPort + (os.Getpid()*processSpacing+int(portsTried.Add(1)))%portCount
		if reservation, ok := reserve(port); ok {
			t.Cleanup(func() { _ = reservation.Close() })
			return port
		}
	}
	t.Fatalf("no port from %d to %d is free", firstPort, firstPort+portCount-1)
	return 0
}

// reserve locks a port by binding its twin for UDP. All processes see that lock, and none leaves it behind.
func reserve(port int) (io.Closer, bool) {
	lock, err := net.ListenPacket("udp", loopback(port+twinOffset))
	if err != nil {
		return nil, false
	}
	if inUse(port) || inUse(port+twinOffset) {
		_ = lock.Close()
		return nil, false
	}
	return lock, true
}

// inUse finds a port that is held by a program that is no test.
func inUse(port int) bool {
	// A child that is forked meanwhile would keep the trial socket open for a moment, and the port's owner out.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return true
	}
	defer syscall.Close(socket)
	return syscall.Bind(socket, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}) != nil
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }
