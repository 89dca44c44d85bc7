//go:build linux

package lab

import (
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/stretchr/testify/require"
)

// Listen opens a TCP port until the test ends.
func (m *Machine) Listen(address string) net.Listener {
	m.t.Helper()
	listener := Must(m, func() (net.Listener, error) { return net.Listen("tcp", address) })
	m.t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// Serve handles each connection to a TCP port, and closes it.
func (m *Machine) Serve(address string, handle func(net.Conn)) {
	m.t.Helper()
	listener := m.Listen(address)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
}

// Echo sends back what it receives.
func Echo(conn net.Conn) {
	_, _ = io.Copy(struct{ io.Writer }{conn}, struct{ io.Reader }{conn}) // without splice, whose pipes cost more than a short call
}

// Dial connects to a numeric address, until the test ends.
func (m *Machine) Dial(network, address string) net.Conn {
	m.t.Helper()
	conn := Must(m, func() (net.Conn, error) { return net.DialTimeout(network, address, Patience) })
	require.NoError(m.t, conn.SetDeadline(time.Now().Add(Patience)))
	m.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// HTTP returns a client on the machine, which makes a connection for each request.
func (m *Machine) HTTP() *http.Client {
	return &http.Client{Timeout: Patience, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
			return On(m, func() (net.Conn, error) { return net.DialTimeout(network, address, Patience) })
		},
	}}
}
