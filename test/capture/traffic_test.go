//go:build linux

package capture_test

import (
	"io"
	"net"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/capture/lab"
)

// exchange sends pieces to an echo, and reads each back.
func exchange(t *testing.T, conn net.Conn, pieces, size int) {
	t.Helper()
	piece := make([]byte, size)
	for range pieces {
		_, err := conn.Write(piece)
		require.NoError(t, err)
		_, err = io.ReadFull(conn, piece)
		require.NoError(t, err)
	}
}

// call moves a megabyte each way over a connection of its own, and returns what the caller's eth0 counted of that.
func call(t *testing.T, from *lab.Machine, address string) uint64 {
	t.Helper()
	before := from.Carried("eth0")
	conn := from.Dial("tcp", address)
	exchange(t, conn, 32, 32<<10)
	require.NoError(t, conn.Close())
	return from.Carried("eth0") - before
}

func listenUDP(t *testing.T, m *lab.Machine, address string) net.PacketConn {
	socket := lab.Must(m, func() (net.PacketConn, error) { return net.ListenPacket("udp", address) })
	t.Cleanup(func() { _ = socket.Close() })
	return socket
}

func echoUDP(t *testing.T, m *lab.Machine, address string) {
	socket := listenUDP(t, m, address)
	go func() {
		for datagram := make([]byte, 1<<16); ; {
			n, from, err := socket.ReadFrom(datagram)
			if err != nil {
				return
			}
			_, _ = socket.WriteTo(datagram[:n], from) // the caller misses it
		}
	}()
}

// metric reads a series of an agent that has --metrics-listen.
func metric(t require.TestingT, m *lab.Machine, agent *lab.Process, series string) float64 {
	text := get(t, m, agent.Await(`url=(\S+/metrics)`))
	found := regexp.MustCompile(`(?m)^svcmap_agent_` + regexp.QuoteMeta(series) + ` (\S+)$`).FindStringSubmatch(text)
	require.NotNil(t, found, series)
	value, err := strconv.ParseFloat(found[1], 64)
	assert.NoError(t, err)
	return value
}
