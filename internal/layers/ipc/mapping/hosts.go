package mapping

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// service reads a name, an address, a Kubernetes service's host or a Linkerd identity, any of them with a port.
func service(text string) string {
	if host, port, err := net.SplitHostPort(text); err == nil {
		if _, err := strconv.ParseUint(port, 10, 16); err == nil {
			text = host
		}
	}
	if parts := strings.SplitN(text, ".", 4); len(parts) > 2 && (parts[2] == "svc" || parts[2] == "serviceaccount") {
		return parts[1] + "/" + parts[0]
	}
	return text
}

func isLocal(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
