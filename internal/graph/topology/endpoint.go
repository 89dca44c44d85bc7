package topology

import (
	"net/netip"
	"strings"

	"github.com/zeebo/xxh3"
)

// InternetNode stands for all public addresses that nothing names.
const InternetNode = "internet"

// Endpoint is one end of a hop: a kind, a name and, where known, a zone and a network.
// It is one string so that it hashes, compares and travels cheaply.
type Endpoint string

const (
	separator = "\x00"
	firstKind = 'A'
)

// NewEndpoint builds an endpoint. No part may hold a NUL.
func NewEndpoint(kind Kind, name, zone, network string) Endpoint {
	head := string(rune(firstKind + kind))
	if zone == "" && network == "" {
		return Endpoint(head + name)
	}
	return Endpoint(head + name + separator + zone + separator + network)
}

// WholeInternet is the endpoint of the internet node itself.
const WholeInternet = Endpoint(string(rune(firstKind+Internet)) + InternetNode)

// Kind says what the endpoint is.
func (e Endpoint) Kind() Kind { return Kind(e[0] - firstKind) }

// Name is the service's name, or the address of an unnamed endpoint.
func (e Endpoint) Name() string { return string(e.placeless()[1:]) }

// Addr is the address of an unnamed endpoint.
func (e Endpoint) Addr() netip.Addr {
	addr, _ := netip.ParseAddr(e.Name())
	return addr
}

// Node is the node on the map that the endpoint belongs to.
func (e Endpoint) Node() string { return string(e.Bare()[1:]) }

// NodeHash stands for the endpoint's node in notices. It is stored, so it must never change.
func NodeHash(e Endpoint) uint64 { return xxh3.HashString(e.Node()) }

// Bare is the endpoint that stands for the whole node.
func (e Endpoint) Bare() Endpoint {
	if e.Kind() == Internet {
		return WholeInternet
	}
	return e.placeless()
}

// BareIfNamed keeps the network of an address, on which it depends who held it.
func (e Endpoint) BareIfNamed() Endpoint {
	if e.Kind() == Address {
		return e
	}
	return e.Bare()
}

// Place returns the zone and the network, either of which may be empty.
func (e Endpoint) Place() (zone, network string) {
	_, place, _ := strings.Cut(string(e), separator)
	zone, network, _ = strings.Cut(place, separator)
	return zone, network
}

func (e Endpoint) placeless() Endpoint {
	if i := strings.IndexByte(string(e), 0); i >= 0 {
		return e[:i]
	}
	return e
}

// zoned leaves out the network, which the two ends of a peering may each report as their own.
func (e Endpoint) zoned() Endpoint {
	i := strings.LastIndexByte(string(e), 0)
	if i < 0 {
		return e
	}
	return Endpoint(strings.TrimSuffix(string(e[:i]), separator))
}

// WithKind returns the endpoint with another kind.
func (e Endpoint) WithKind(kind Kind) Endpoint { return Endpoint(rune(firstKind+kind)) + e[1:] }

// Path is the names of the intermediaries on a link, from the caller onwards.
type Path string

// Names lists the intermediaries.
func (p Path) Names() []string {
	if p == "" {
		return nil
	}
	return strings.Split(string(p), separator)
}

func (p Path) first() string {
	name, _, _ := strings.Cut(string(p), separator)
	return name
}

// Then adds an intermediary to the end of the path.
func (p Path) Then(name string) Path {
	if p == "" {
		return Path(name)
	}
	return p + separator + Path(name)
}
