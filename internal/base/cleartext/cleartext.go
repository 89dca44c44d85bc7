// Package cleartext keeps tokens and passwords from leaving the machine unencrypted.
package cleartext

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Allowed lists the hosts off loopback to which the user lets secrets go without TLS.
type Allowed []string

// Check is for a secret that would go to an address without TLS. The remedy says how to turn TLS on.
func (a Allowed) Check(secret, address, remedy string) error {
	if IsLoopback(address) || HasHost(a, address) {
		return nil
	}
	return fmt.Errorf("%s would cross the network in the clear: %s, or allow that with --allow-cleartext %s",
		secret, remedy, hostOf(address))
}

// CheckURL is for requests to a URL, which carry any credentials in it, and a token if there is one. The flag names
// the URL in the error. A malformed URL passes, since no request can be made to it.
func (a Allowed) CheckURL(flag, target, token string) error {
	parsed, err := url.Parse(strings.TrimSpace(target))
	switch {
	case err != nil || parsed.Scheme != "http":
		return nil //nolint:nilerr // Whoever uses the URL reports that.
	case strings.TrimSpace(token) != "":
		return a.Check("the token for "+flag, parsed.Host, "use https://")
	case parsed.User != nil:
		return a.Check("the password in "+flag, parsed.Host, "use https://")
	}
	return nil
}

// IsLoopback takes a host with or without a port. It resolves no name, since an answer can change.
func IsLoopback(address string) bool {
	host := hostOf(address)
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.Unmap().IsLoopback()
}

// HasHost reports whether one of the addresses has the same host as another, whatever their ports and case.
func HasHost(addresses []string, address string) bool {
	return slices.ContainsFunc(addresses, func(listed string) bool { return hostOf(listed) == hostOf(address) })
}

func hostOf(address string) string {
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	return strings.ToLower(strings.Trim(address, "[]."))
}
