package testenv

import (
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Gate forwards TCP on loopback, and can make the server behind it seem down or hung.
type Gate struct {
	// Address is the host:port to use in place of the server's.
	Address string

	mutex   sync.Mutex
	changed *sync.Cond
	state   gateState
	conns   map[net.Conn]bool
}

type gateState int

const (
	gateOpen gateState = iota
	gateShut
	gateHung
)

// StartGate stands before a loopback address until the test ends.
func StartGate(t testing.TB, target string) *Gate {
	t.Helper()
	listener, err := net.Listen("tcp", loopback(FreePort(t)))
	require.NoError(t, err)
	g := &Gate{Address: listener.Addr().String(), conns: map[net.Conn]bool{}}
	g.changed = sync.NewCond(&g.mutex)
	t.Cleanup(func() {
		_ = listener.Close()
		g.Shut()
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go g.connect(near, target)
		}
	}()
	return g
}

// Open lets all through, what has waited too.
func (g *Gate) Open() { g.set(gateOpen) }

// Shut closes every connection, and each new one at once.
func (g *Gate) Shut() { g.set(gateShut) }

// Hang keeps connections open, and lets nothing through.
func (g *Gate) Hang() { g.set(gateHung) }

func (g *Gate) set(state gateState) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.state = state
	g.changed.Broadcast()
	if state == gateShut {
		for conn := range g.conns {
			_ = conn.Close()
		}
	}
}

// passes waits while the gate is hung.
func (g *Gate) passes() bool {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for g.state == gateHung {
		g.changed.Wait()
	}
	return g.state == gateOpen
}

func (g *Gate) track(conn net.Conn) (untrack func()) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.conns[conn] = true
	return func() {
		g.mutex.Lock()
		defer g.mutex.Unlock()
		delete(g.conns, conn)
	}
}

func (g *Gate) connect(near net.Conn, target string) {
	defer g.track(near)()
	defer near.Close()
	if !g.passes() {
		return
	}
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go g.pour(far, near)
	g.pour(near, far)
}

func (g *Gate) pour(from, to net.Conn) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if !g.passes() || err != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
