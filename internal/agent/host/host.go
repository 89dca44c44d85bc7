//go:build linux

package host

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"

	"github.com/vishvananda/netlink"

	"github.com/svcmap/svcmap/internal/agent/ledger"
)

// Describe returns the machine as it is now. Whatever cannot be learned is reported to warn, and left empty.
func Describe(links Links, warn func(what string, err error)) *ledger.Host {
	h := &ledger.Host{Tunnels: links.tunnels()}
	var err error
	h.Addresses, h.Broadcasts, err = addresses()
	warn("cannot list addresses", err)
	h.Guests, err = links.guests()
	warn("cannot list routes", err)
	h.Ephemeral, err = ephemeralPorts()
	warn("cannot read the range of ephemeral ports", err)

	listed := map[uint8]func() ledger.Sockets{}
	for _, protocol := range []uint8{ledger.TCP, ledger.UDP} {
		listed[protocol] = sync.OnceValue(func() ledger.Sockets {
			found, err := sockets(protocol)
			warn("cannot list sockets, so ports will decide who called where the start was not seen", err)
			return found
		})
	}
	h.Sockets = func(protocol uint8) ledger.Sockets { return listed[protocol]() }
	h.Translations = func(visit func(ledger.Translation)) {
		warn("cannot read conntrack, so address translation is not reported", translations(visit))
	}
	return h
}

func addresses() (own, broadcasts map[netip.Addr]bool, err error) {
	own = map[netip.Addr]bool{}
	broadcasts = map[netip.Addr]bool{}
	all, err := netlink.AddrList(nil, netlink.FAMILY_ALL)
	for _, a := range all {
		own[address(a.IP)] = true
		if ones, bits := a.Mask.Size(); a.Broadcast != nil && bits-ones > 1 {
			broadcasts[address(a.Broadcast)] = true
		}
	}
	return own, broadcasts, settled(err)
}

func ephemeralPorts() (ports [2]uint16, err error) {
	text, err := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	if err == nil {
		_, err = fmt.Sscan(string(text), &ports[0], &ports[1])
	}
	return ports, err
}

func address(ip net.IP) netip.Addr {
	parsed, _ := netip.AddrFromSlice(ip)
	return parsed.Unmap()
}

// settled accepts a list that changed while it was read, since it is soon read again.
func settled(err error) error {
	if errors.Is(err, netlink.ErrDumpInterrupted) {
		return nil
	}
	return err
}
