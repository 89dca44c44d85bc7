//go:build linux

package host

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"

	"github.com/svcmap/svcmap/internal/agent/ledger"
	"github.com/svcmap/svcmap/internal/agent/probe"
	"github.com/svcmap/svcmap/test/capture/lab"
)

func TestInterfacesAreChosenByPattern(t *testing.T) {
	links := Links{
		&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1, Name: "eth0", EncapType: "ether", Slave: &netlink.BondSlave{}}},
		&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 2, Name: "bond0", EncapType: "ether"}},
		&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 3, Name: "wg0", EncapType: "none"}},
	}
	assert.Equal(t, []probe.Interface{{Index: 2, Name: "bond0", Ethernet: true}, {Index: 3, Name: "wg0"}}, links.Matching(nil))
	assert.Equal(t, []probe.Interface{{Index: 1, Name: "eth0", Ethernet: true}}, links.Matching([]string{"eth*", "ens5"}))
}

func TestAMachineIsDescribed(t *testing.T) {
	m := lab.New(t)
	m.Run("ip link add name uplink index 10 up type veth peer name guest index 11", "ip link set guest up",
		"ip address add 10.0.0.1/24 broadcast + dev uplink", "ip route add default via 10.0.0.2")
	m.Set("ipv4/ip_local_port_range", "20000 30000")
	m.Listen("10.0.0.1:18080")
	lab.Must(m, func() (any, error) {
		links, err := ListLinks()
		h := Describe(links, func(what string, err error) { assert.NoError(t, err, what) })
		assert.Equal(t, map[int]bool{1: false, 10: false, 11: true}, h.Guests)
		assert.True(t, h.Addresses[netip.MustParseAddr("10.0.0.1")])
		assert.Equal(t, map[netip.Addr]bool{netip.MustParseAddr("10.0.0.255"): true}, h.Broadcasts)
		assert.Equal(t, [2]uint16{20000, 30000}, h.Ephemeral)
		assert.Equal(t, ledger.Sockets{netip.MustParseAddrPort("10.0.0.1:18080"): true}, h.Sockets(ledger.TCP))
		return nil, err
	})
}

func FuzzConntrackEntry(f *testing.F) {
	entry := make([]byte, nl.SizeofNfgenmsg)
	for _, kind := range []int{nl.CTA_TUPLE_ORIG, nl.CTA_TUPLE_REPLY} {
		tuple := nl.NewRtAttr(kind|int(nl.NLA_F_NESTED), nil)
		ip := tuple.AddRtAttr(nl.CTA_TUPLE_IP, nil)
		transport := tuple.AddRtAttr(nl.CTA_TUPLE_PROTO, nil)
		ip.AddRtAttr(nl.CTA_IP_V4_SRC, []byte{10, 0, 0, 1})
		ip.AddRtAttr(nl.CTA_IP_V4_DST, []byte{10, 0, 0, 2})
		transport.AddRtAttr(nl.CTA_PROTO_NUM, []byte{6})
		transport.AddRtAttr(nl.CTA_PROTO_SRC_PORT, []byte{0, 9})
		transport.AddRtAttr(nl.CTA_PROTO_DST_PORT, []byte{0, 80})
		entry = append(entry, tuple.Serialize()...)
	}
	f.Add(entry)
	f.Fuzz(func(t *testing.T, message []byte) {
		parsed, whole := parseTranslation(message)
		assert.True(t, !whole || len(message) >= 80, "%v came of too few bytes", parsed)
	})
}
