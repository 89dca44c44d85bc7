//go:build linux

package capture_test

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/capture/lab"
)

const pair = "10.1.0.1 fd00::1,client,\n10.1.0.2 fd00::2,server,\n"

func (s *site) pair() (client, server *lab.Machine) {
	return s.machine("10.1.0.1/24", "fd00::1/64"), s.machine("10.1.0.2/24", "fd00::2/64")
}

func TestBothProtocolsOfBothFamiliesCountOnce(t *testing.T) {
	s := newSite(t, "10.1.0.1 fd00::1,client,\n10.1.0.2,tcp4,\nfd00::2,tcp6,\n10.1.0.3,udp4,\nfd00::3,udp6,\n")
	s.serve()
	client, server := s.pair()
	server.Address("eth0", "10.1.0.3/24", "fd00::3/64")
	// Higher than any caller's port, so that only the agent can tell who called.
	server.Serve(":65001", lab.Echo)
	echoUDP(t, server, "10.1.0.3:65002")
	echoUDP(t, server, "[fd00::3]:65002")
	s.watch(client, server)

	want := map[string]uint64{"client > tcp4 [65001]": call(t, client, "10.1.0.2:65001"), "client > tcp6 [65001]": call(t, client, "[fd00::2]:65001")}
	// Each datagram is three fragments, and each of those has an IP header.
	const datagrams, size = 10, 20_000
	exchange(t, client.Dial("udp", "10.1.0.3:65002"), datagrams, size)
	exchange(t, client.Dial("udp", "[fd00::3]:65002"), datagrams, size)
	udp4 := servicemap.Traffic{Packets: 2 * datagrams * 3, Bytes: 2 * datagrams * (size + 8 + 3*20)}
	udp6 := servicemap.Traffic{Packets: 2 * datagrams * 3, Bytes: 2 * datagrams * (size + 8 + 3*48)}
	want["client > udp4 [65002]"] = udp4.Bytes
	want["client > udp6 [65002]"] = udp6.Bytes

	found := s.finish()
	found.match(t, want)
	assert.Equal(t, udp4, found["client > udp4 [65002]"])
	assert.Equal(t, udp6, found["client > udp6 [65002]"])
}

func TestAConnectionOlderThanTheAgentShowsWhileItIsOpen(t *testing.T) {
	for _, watched := range []string{"client", "server"} {
		t.Run(watched, func(t *testing.T) {
			s := newSite(t, pair)
			s.serve()
			client, server := s.pair()
			listener := server.Listen(":65001")
			calling := client.Dial("tcp", "10.1.0.2:65001")
			called, err := listener.Accept()
			require.NoError(t, err)
			defer called.Close()
			go lab.Echo(calling)
			s.watch(map[string]*lab.Machine{"client": client, "server": server}[watched])

			for range 2 {
				exchange(t, called, 32, 32<<10) // the server speaks first, from the higher port
				eventually(t, func(t *assert.CollectT) {
					s.edges(t, "").match(t, map[string]uint64{"client > server [65001]": client.Carried("eth0")})
				})
			}
		})
	}
}

func TestAUDPReplyIsNoRequestThoughTheRequestWasMissed(t *testing.T) {
	for _, watched := range []string{"client", "server"} {
		t.Run(watched, func(t *testing.T) {
			s := newSite(t, pair)
			s.serve()
			client, server := s.pair()
			socket := listenUDP(t, server, ":15353")
			asking := client.Dial("udp", "10.1.0.2:15353")
			_, err := asking.Write([]byte("question"))
			require.NoError(t, err)
			_, asker, err := socket.ReadFrom(make([]byte, 100))
			require.NoError(t, err)
			s.watch(map[string]*lab.Machine{"client": client, "server": server}[watched])

			_, err = socket.WriteTo([]byte("answer"), asker)
			require.NoError(t, err)
			_, err = asking.Read(make([]byte, 100))
			require.NoError(t, err)
			assert.Equal(t, edges{"client > server [15353]": {Packets: 1, Bytes: 20 + 8 + 6}}, s.finish())
		})
	}
}

func TestARefusedCallIsAnAttemptAndNoEdge(t *testing.T) {
	s := newSite(t, pair)
	s.serve()
	client, server := s.pair()
	s.watch(client, server)
	_, err := lab.On(client, func() (net.Conn, error) { return net.Dial("tcp", "10.1.0.2:18022") })
	require.ErrorContains(t, err, "refused")

	eventually(t, func(t *assert.CollectT) {
		assert.Equal(t, []servicemap.Denial{{Source: "client", Target: "server", Ports: []int{18022}, Attempts: 1}}, s.graph(t, "/v1/denied", "").Denied)
	})
	assert.Empty(t, s.finish())
}
