//go:build linux

package host

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/svcmap/svcmap/internal/agent/probe"
)

// Links is the machine's network interfaces.
type Links []netlink.Link

// ListLinks returns them as they are now.
func ListLinks() (Links, error) {
	links, err := netlink.LinkList()
	return links, settled(err)
}

// Matching returns the interfaces whose names match a pattern. With no patterns it returns all but the members of
// bonds, each of which may see only a part of a connection.
func (links Links) Matching(patterns []string) []probe.Interface {
	var chosen []probe.Interface
	for _, link := range links {
		a := link.Attrs()
		_, bonded := a.Slave.(*netlink.BondSlave)
		named := slices.ContainsFunc(patterns, func(pattern string) bool { matches, _ := path.Match(pattern, a.Name); return matches })
		if named || len(patterns) == 0 && !bonded {
			chosen = append(chosen, probe.Interface{Index: a.Index, Name: a.Name, Ethernet: a.EncapType == "ether" || a.EncapType == "loopback"})
		}
	}
	return chosen
}

func (links Links) tunnels() map[uint16]bool {
	ports := map[uint16]bool{}
	for _, link := range links {
		switch tunnel := link.(type) {
		case *netlink.Vxlan:
			ports[uint16(tunnel.Port)] = true
		case *netlink.Geneve:
			ports[tunnel.Dport] = true
		}
	}
	return ports
}

// guests finds the virtual cables that do not lead to the outside. Without a default route, any of them might.
func (links Links) guests() (map[int]bool, error) {
	outward, err := defaultRoutes()
	guests := map[int]bool{}
	for _, link := range links {
		a := link.Attrs()
		cable := link.Type() == "veth" || link.Type() == "netkit" || link.Type() == "tuntap" && a.EncapType == "ether"
		guests[a.Index] = cable && len(outward) > 0 && !outward[a.Index] && !outward[a.MasterIndex]
	}
	return guests, err
}

// defaultRoutes returns the indexes of the interfaces that they take.
func defaultRoutes() (map[int]bool, error) {
	outward := map[int]bool{}
	for _, family := range []int{netlink.FAMILY_V4, netlink.FAMILY_V6} {
		// A filter with no destination passes only default routes.
		routes, err := netlink.RouteListFiltered(family, &netlink.Route{}, netlink.RT_FILTER_DST)
		if settled(err) != nil {
			return nil, err
		}
		for _, route := range routes {
			outward[route.LinkIndex] = true
			for _, hop := range route.MultiPath {
				outward[hop.LinkIndex] = true
			}
		}
	}
	delete(outward, 0)
	return outward, nil
}

// WatchLinks signals when an interface may have come or gone, until the context ends.
func WatchLinks(ctx context.Context) (<-chan struct{}, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_ROUTE)
	if err != nil {
		return nil, err
	}
	events := os.NewFile(uintptr(fd), "netlink")
	context.AfterFunc(ctx, func() { _ = events.Close() })
	if err := unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: unix.RTMGRP_LINK}); err != nil {
		return nil, err
	}
	changed := make(chan struct{}, 1)
	go func() {
		// What a message says does not matter, so neither does an overflow.
		for start := make([]byte, 1); ; {
			if _, err := events.Read(start); err != nil && !errors.Is(err, unix.ENOBUFS) {
				return
			}
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}()
	return changed, nil
}
