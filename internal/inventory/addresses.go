package inventory

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

var errNotAddress = errors.New("not an IP address, a CIDR or a DNS name with a dot, such as 10.0.0.7, 10.0.0.0/24 or db.example:5432")

// dnsName ends in a letter's label, so that a mistyped address is none.
var dnsName = regexp.MustCompile(`^(?:[a-z0-9_](?:[a-z0-9_-]*[a-z0-9])?\.)*[a-z](?:[a-z0-9-]*[a-z0-9])?$`)

func (r *row) addAddresses(text string) error {
	if prefix, err := parsePrefix(text); err == nil { // nearly always there is just one
		r.prefixes = append(r.prefixes, prefix)
		return nil
	}
	_, err := appendEach(nil, text, func(word string) (struct{}, error) { return struct{}{}, r.addAddress(word) })
	return err
}

// addAddress takes a DNS name for an alias, since that is how layers name what was dialled.
func (r *row) addAddress(word string) (err error) {
	var port uint16
	if host, written, notWithPort := net.SplitHostPort(word); notWithPort == nil {
		if port, err = parsePort(written); err != nil {
			return err
		}
		word = host
		r.ports = append(r.ports, port)
	}
	prefix, err := parsePrefix(word)
	host := strings.TrimSuffix(strings.ToLower(word), ".")
	switch {
	case err == nil && port == 0:
		r.prefixes = append(r.prefixes, prefix)
	case err == nil:
		r.listeners = append(r.listeners, listener{prefix, port})
	case !dnsName.MatchString(host) || port == 0 && !strings.Contains(host, "."):
		return err
	case port == 0:
		r.aliases = append(r.aliases, host)
	default:
		r.aliases = append(r.aliases, host+":"+strconv.Itoa(int(port)))
	}
	return checkName(host)
}

func parsePrefix(text string) (netip.Prefix, error) {
	if strings.IndexByte(text, '/') < 0 {
		addr, err := netip.ParseAddr(text)
		if err != nil || addr.Zone() != "" {
			return netip.Prefix{}, errNotAddress
		}
		return exactly(addr.Unmap()), nil
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return prefix, errNotAddress
	}
	if prefix != prefix.Masked() {
		return prefix, fmt.Errorf("ambiguous: write %s for the one address or %s for the range", prefix.Addr(), prefix.Masked())
	}
	if prefix.Addr().Is4In6() {
		return netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-96), nil
	}
	return prefix, nil
}

func exactly(addr netip.Addr) netip.Prefix { return netip.PrefixFrom(addr, addr.BitLen()) }
