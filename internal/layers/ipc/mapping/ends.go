package mapping

import (
	"cmp"
	"net"
	"strconv"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// nameEnds gives a family its caller and callee, and what its labels show of other names.
func (e *entry) nameEnds(family *messages.Family, labels Labels) {
	environment := strings.ToLower(e.Environment.fill(labels))
	caller := mentionOf(cmp.Or(e.Client.fill(labels), e.Caller.fill(labels)), environment)
	callee := mentionOf(e.Callee.fill(labels), cmp.Or(strings.ToLower(e.CalleeEnvironment.fill(labels)), environment))
	user := calls.Mention{Name: caller.Name, Namespace: e.Namespace.fill(labels), Environment: environment}
	if topology.IsLoopbackHost(callee.Name) {
		callee = caller
		family.Database = false
	}
	if e.Resource != nil { // a service reports for itself, and so only guesses at the other end's name
		if family.AtCallee {
			caller = asCaller(caller, user)
		} else {
			callee = asPeer(callee, user)
		}
	}
	family.Served = e.Served && callee.Name != ""
	countsCalls := family.Measure == messages.Family_REQUESTS || family.Measure == messages.Family_CONNECTIONS
	for _, other := range e.otherNames(labels) {
		other = other.UsedBy(user)
		if callee.Name == "" && callee.Way != calls.Loopback {
			callee = other
		} else if callee.Way == calls.Named && countsCalls {
			family.ReachedAs = append(family.ReachedAs, other.String())
		}
	}
	if e.Proxy != "" && callee.Way == calls.Host {
		callee.Part = e.Proxy
		if len(e.Client) == 0 {
			callee.Caller = caller.Name
		}
	}
	if caller.Name != "" {
		family.Caller = caller.String()
	}
	if callee.Name != "" || callee.Way == calls.Loopback {
		family.Callee = callee.String()
	}
	if r := e.Resource; r != nil && countsCalls {
		family.Resource = new(calls.Resource{
			Version: r.Version.fill(labels), Team: r.Team.fill(labels), Cluster: r.Cluster.fill(labels), Zone: r.Zone.fill(labels),
		}.String())
	}
}

// asCaller drops a private address, which may be a proxy's or a shared host's.
func asCaller(m, user calls.Mention) calls.Mention {
	socket, isAddress := m.Socket()
	if isAddress && !topology.IsPublic(socket.Addr()) || topology.IsLoopbackHost(m.Name) {
		return calls.Mention{}
	}
	return asPeer(m, user)
}

func asPeer(m, user calls.Mention) calls.Mention {
	if m.Way == calls.Named {
		m.Way = calls.Peer
	}
	return m.UsedBy(user)
}

func (e *entry) otherNames(labels Labels) (names []calls.Mention) {
	if host := e.Host.fill(labels); host != "" {
		m := mentionOf(host, "")
		_, written, _ := net.SplitHostPort(host)
		port, _ := strconv.ParseUint(cmp.Or(written, e.Port.fill(labels)), 10, 16)
		m.Way = calls.Host
		if topology.IsLoopbackHost(m.Name) && len(e.Client) == 0 { // the proxy's loopback is not its client's
			m = calls.Mention{Way: calls.Loopback, Part: e.Machine.fill(labels)}
		}
		m.Port = uint16(port)
		names = append(names, m)
	}
	if service, _, _ := strings.Cut(e.RPCService.fill(labels), "/"); service != "" {
		names = append(names, calls.Mention{Name: service, Way: calls.RPC})
	}
	if account := e.Account.fill(labels); account != "" {
		names = append(names, calls.Mention{Name: account, Way: calls.Account})
	}
	return names
}

// mentionOf reads a name, an address, a Kubernetes service's host or a Linkerd identity, any of them with a port.
func mentionOf(text, environment string) calls.Mention {
	if host, port, err := net.SplitHostPort(text); err == nil {
		if _, err := strconv.ParseUint(port, 10, 16); err == nil {
			text = host
		}
	}
	m := calls.Mention{Name: text, Environment: environment}
	if parts := strings.SplitN(text, ".", 4); len(parts) > 2 && (parts[2] == "svc" || parts[2] == "serviceaccount") {
		m.Name = parts[1] + "/" + parts[0]
		if parts[2] == "serviceaccount" {
			m.Way = calls.Account
		}
	}
	return m
}
