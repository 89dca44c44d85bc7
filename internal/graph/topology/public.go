package topology

import "net/netip"

// Clouds and Kubernetes use these ranges inside networks, though they are not among the private ones.
var internalRanges = []netip.Prefix{
	netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("240.0.0.0/4"),
}

// IsPublic reports whether an address is one of the internet's.
func IsPublic(addr netip.Addr) bool {
	for _, prefix := range internalRanges {
		if prefix.Contains(addr) {
			return false
		}
	}
	return addr.IsGlobalUnicast() && !addr.IsPrivate()
}
