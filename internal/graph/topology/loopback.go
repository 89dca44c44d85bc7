package topology

import (
	"net/netip"
	"strings"
)

// IsLoopbackHost reports whether a host name or an address means the caller's own machine.
func IsLoopbackHost(host string) bool {
	if !strings.HasPrefix(host, "127.") && !strings.Contains(host, ":") { // most hosts, which are not worth parsing
		return strings.EqualFold(host, "localhost")
	}
	address, err := netip.ParseAddr(strings.Clone(host)) // the error would move every caller's text to the heap
	return err == nil && address.IsLoopback()
}
