package calls

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Way says how an input came by a name. The values are stored.
type Way byte

// The ways.
const (
	// Named is a service's own name, or the one that a mesh or a machine has for it.
	Named Way = 0
	// Peer is what one service calls another.
	Peer Way = 'p'
	// Host is a DNS name or an address that was dialled, and Loopback a port of the caller's own machine.
	Host     Way = 'h'
	Loopback Way = 'l'
	// RPC is the interface that was called, such as shop.Cart.
	RPC Way = 'r'
	// Account is a Kubernetes service account.
	Account Way = 'a'
	// Sidecar is the workload for which a proxy speaks.
	Sidecar Way = 's'
	// Store is a topic, or a database whose host is not known.
	Store Way = 't'
)

// Mention is a name as an input gave it, with all that its meaning depends on. Layers store mentions, and a query
// decides which node each one is.
type Mention struct {
	Name string
	Way  Way
	// Namespace is Kubernetes's. In a name for another service, it and Environment are those of whoever used it.
	Namespace, Environment string
	Port                   uint16
	// Part is the machine of a loopback port, the routing key on an exchange, or the program of a proxy that dialled a host.
	Part string
	// Caller is who dialled a loopback port, or a proxy that counts its calls as its own.
	Caller string
	// Route stands for what was asked of a host or a loopback port: the start of a path, or an RPC service. It is a hash,
	// so that paths are not stored and cannot make endless names. Zero is none.
	Route uint8
}

// mentionMark stands between the fields. Inputs have it replaced, as they do all control characters.
const mentionMark = "\x1f"

// maxQualifier is the length of a Kubernetes name. It keeps a whole mention far below what a key in the store can hold.
const maxQualifier = 63

// String returns the stored name. That of a mere name is the name.
func (m Mention) String() string {
	if m == (Mention{Name: m.Name}) {
		return clean(m.Name)
	}
	fields := []string{clean(m.Name), "", m.Namespace, m.Environment, "", m.Part, m.Caller, ""}
	if m.Way != Named {
		fields[1] = string(m.Way)
	}
	if m.Port != 0 {
		fields[4] = strconv.Itoa(int(m.Port))
	}
	if m.Route != 0 {
		fields[7] = strconv.Itoa(int(m.Route))
	}
	for i := 2; i < len(fields); i++ {
		fields[i] = clean(topology.Shorten(fields[i], maxQualifier))
	}
	return strings.TrimRight(strings.Join(fields, mentionMark), mentionMark)
}

// Socket returns the address that the name is, if it is one.
func (m Mention) Socket() (netip.AddrPort, bool) {
	if m.Name == "" || (m.Name[0] < '0' || m.Name[0] > '9') && !strings.Contains(m.Name, ":") { // spares making two errors
		return netip.AddrPort{}, false
	}
	if address, err := netip.ParseAddr(m.Name); err == nil {
		return netip.AddrPortFrom(address.Unmap(), m.Port), true
	}
	socket, err := netip.ParseAddrPort(m.Name)
	return socket, err == nil
}

// Dialled reports whether the name is that of a socket, behind which a gateway may have several services.
func (m Mention) Dialled() bool { return m.Way == Host || m.Way == Loopback }

// WithoutRoute returns the name as it is for all that may be asked of it.
func (m Mention) WithoutRoute() Mention {
	m.Route = 0
	return m
}

// UsedBy returns the name as one service means it.
func (m Mention) UsedBy(user Mention) Mention {
	m.Environment = user.Environment
	if m.Way != Store {
		m.Namespace = user.Namespace
	}
	if m.Way == Loopback {
		m.Caller = user.Name
	}
	return m
}

// ParseMention reads a stored name.
func ParseMention(stored string) Mention {
	if !strings.Contains(stored, mentionMark) {
		return Mention{Name: stored}
	}
	var fields [8]string
	for i := range fields {
		fields[i], stored, _ = strings.Cut(stored, mentionMark)
	}
	port, _ := strconv.ParseUint(fields[4], 10, 16)
	m := Mention{Name: fields[0], Namespace: fields[2], Environment: fields[3], Port: uint16(port), Part: fields[5], Caller: fields[6]}
	if fields[7] != "" {
		route, _ := strconv.ParseUint(fields[7], 10, 8)
		m.Route = uint8(route)
	}
	if len(fields[1]) == 1 && 'a' <= fields[1][0] && fields[1][0] <= 'z' {
		m.Way = Way(fields[1][0])
	}
	return m
}

// Node returns the end of a call that has a name, as an input gives it or as Mention.String does.
func Node(kind topology.Kind, name string) topology.Endpoint {
	return topology.NewEndpoint(kind, ParseMention(name).String(), "", "")
}

// clean makes a name fit for keys and for protobuf.
func clean(name string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(topology.Shorten(name, topology.MaxName), "\x00", "?"), "?")
}
