//go:build linux

package host

import (
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/svcmap/svcmap/internal/agent/ledger"
)

func sockets(protocol uint8) (ledger.Sockets, error) {
	list := netlink.SocketDiagUDP
	if protocol == ledger.TCP {
		list = netlink.SocketDiagTCP
	}
	found := ledger.Sockets{}
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		all, err := list(family)
		if settled(err) != nil {
			return nil, err
		}
		for _, s := range all {
			if protocol == ledger.UDP || s.State == netlink.TCP_LISTEN {
				bound := netip.AddrPortFrom(address(s.ID.Source), s.ID.SourcePort)
				found[bound] = found[bound] || s.ID.DestinationPort == 0
			}
		}
	}
	return found, nil
}
