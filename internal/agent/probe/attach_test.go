//go:build linux

package probe

import (
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/svcmap/svcmap/test/capture/lab"
)

func (r rig) watch(name string, ethernet bool) {
	lab.Must(r.machine, func() (any, error) {
		link, err := netlink.LinkByName(name)
		if err != nil {
			return nil, err
		}
		return nil, r.Attach([]Interface{{Index: link.Attrs().Index, Name: name, Ethernet: ethernet}})
	})
}

func TestAnInterfaceWithNoEthernetHeader(t *testing.T) {
	r := newRig(t, 100)
	tun := &netlink.Tuntap{LinkAttrs: netlink.LinkAttrs{Name: "tun0"}, Mode: netlink.TUNTAP_MODE_TUN, Flags: netlink.TUNTAP_NO_PI, Queues: 1, NonPersist: true}
	lab.Must(r.machine, func() (any, error) { return nil, netlink.LinkAdd(tun) })
	defer tun.Fds[0].Close()
	r.machine.Run("ip link set tun0 up", "ip address add 10.0.0.1/24 dev tun0")
	r.watch("tun0", false)

	asking := r.machine.Dial("udp", "10.0.0.2:15353")
	_, err := asking.Write([]byte("question"))
	require.NoError(t, err)
	_, err = tun.Fds[0].Write(ipv4("10.0.0.2", "10.0.0.1", 17, 0, nil, udp(15353, asking.LocalAddr().(*net.UDPAddr).Port, 2)))
	require.NoError(t, err)
	local := asking.LocalAddr().String()
	assert.Equal(t, []string{"17 " + local + ">10.0.0.2:15353 1p 36B", "17 10.0.0.2:15353>" + local + " 1p 30B"}, r.read(t))
}

func TestOffloadedPacketsCountAsTheSegmentsThatTCPSent(t *testing.T) {
	r := newRig(t, 100)
	peer := lab.New(t)
	r.machine.Wire("eth0", peer, "eth0")
	r.machine.Address("eth0", "10.0.0.1/24")
	peer.Address("eth0", "10.0.0.2/24")
	peer.Serve(":18080", func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	r.watch("eth0", true)

	conn := r.machine.Dial("tcp", "10.0.0.2:18080").(*net.TCPConn)
	_, err := conn.Write(make([]byte, 16<<20))
	require.NoError(t, err)
	require.NoError(t, conn.CloseWrite())
	_, err = io.Copy(io.Discard, conn)
	require.NoError(t, err)
	raw, err := conn.SyscallConn()
	require.NoError(t, err)
	var info *unix.TCPInfo
	require.NoError(t, raw.Control(func(fd uintptr) { info, err = unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO) }))
	require.NoError(t, err)

	sightings, err := r.Read()
	require.NoError(t, err)
	require.Len(t, sightings, 1)
	sent := sightings[0].Sent[0]
	assert.InDelta(t, info.Segs_out, sent.Packets, 2)
	assert.InDelta(t, info.Bytes_sent+52*uint64(info.Segs_out), sent.Bytes, 200)
	assert.WithinDuration(t, time.Now(), sightings[0].Start, lab.Patience)
}

func TestAnInterfaceThatTakesAnothersIndexIsWatched(t *testing.T) {
	r := newRig(t, 100)
	for range 2 {
		r.machine.Run("ip link add name eth0 index 50 up arp off type bridge", "ip address add 10.0.0.1/24 dev eth0")
		r.watch("eth0", true)
		_, err := r.machine.Dial("udp", "10.0.0.2:18125").Write([]byte("news"))
		require.NoError(t, err)
		assert.Len(t, r.read(t), 1)
		r.machine.Run("ip link delete eth0")
	}
}
