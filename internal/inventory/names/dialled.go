package names

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
)

// variants holds how each name that nothing answers for was used. Its id grows only where that tells things apart.
type variants struct {
	// spelt and ports go by canonical host. shortHosts holds those hosts by their first label, if they are in a cluster.
	spelt, ports, shortHosts choices
	// parts holds the machines of each loopback database, and the routing keys of each exchange.
	parts choices
	// databases holds the named ones by each spelling of their loopback port. Metrics give the port alone.
	databases map[question][]calls.Mention
}

func (m *matcher) noteVariant(name calls.Mention) {
	switch name.Way {
	case calls.Host:
		host, inCluster := m.canonical(name)
		m.spelt.add(host, strings.ToLower(name.Name))
		if name.Port != 0 {
			m.ports.add(host, strconv.Itoa(int(unusual(name.Port))))
		}
		if inCluster {
			m.shortHosts.add(bareOf(host), host)
		}
	case calls.Loopback:
		m.noteLoopback(name)
	case calls.Store:
		m.parts.add(name.Name, name.Part)
	}
}

func (m *matcher) noteLoopback(name calls.Mention) {
	if name.Name == "" {
		return
	}
	m.parts.add(name.Name, machineOf(name))
	database := calls.Mention{Name: name.Name, Part: machineOf(name)}
	for _, q := range m.spellings(name) {
		if known := m.databases[q]; len(known) < 2 && !slices.Contains(known, database) {
			m.databases[q] = append(known, database)
		}
	}
}

func unusual(port uint16) uint16 {
	if port == 80 || port == 443 {
		return 0
	}
	return port
}

func machineOf(loopback calls.Mention) string { return cmp.Or(loopback.Part, loopback.Caller) }

func withPort(host string, port uint16) string {
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return host + ":" + strconv.Itoa(int(port))
}

// canonical returns a host in one spelling, which for a Kubernetes Service is NAMESPACE/NAME.
func (m *matcher) canonical(name calls.Mention) (host string, inCluster bool) {
	host = strings.TrimSuffix(strings.ToLower(name.Name), ".")
	first, rest, dotted := strings.Cut(host, ".")
	switch service := serviceOfHost(host); {
	case strings.Contains(host, "/"):
		return host, true
	case service != "":
		return service, true
	case dotted && (rest == name.Namespace || m.exists(rest+"/"+first)):
		return rest + "/" + first, true
	case !dotted && name.Namespace != "" && !strings.Contains(host, ":"):
		return name.Namespace + "/" + host, true
	}
	return host, false
}

// declaredAt returns the service to which the inventory gives an address, or a host's very port.
func (m *matcher) declaredAt(name calls.Mention) (id string, exact bool) {
	if socket, isAddress := name.Socket(); isAddress {
		var holder *inventory.Holder
		for _, at := range m.times {
			switch next := m.declared.LookupSocket(socket, at); {
			case holder == nil:
				holder = next
			case next != nil && next.Service != holder.Service:
				return "", false
			}
		}
		if holder == nil {
			return "", false
		}
		return holder.Service, !holder.Shared && !holder.Kind.Intermediary()
	}
	id, found := m.aliases.only(withPort(strings.TrimSuffix(name.Name, "."), name.Port))
	return id, found && !m.declared.Service(id).Kind.Intermediary()
}

// host names one for which no service was seen to answer.
func (m *matcher) host(name calls.Mention, kind topology.Kind) match {
	host, inCluster := m.canonical(name)
	short := !strings.ContainsAny(name.Name, "./:")
	if found, named := m.hosts.only(host); named {
		host = found
		name.Name = found
	}
	if inCluster {
		// The host of a database is not the service of that name, unless flows or the inventory say that it is one.
		if _, known := m.known(host); known || isService(kind) && m.exists(host) {
			workload := calls.Mention{Name: cmp.Or(m.placed[host], host), Namespace: host[:len(host)-len(bareOf(host))-1]}
			return match{id: m.of(workload), how: ByNamespace, scoped: true}
		}
	}
	if id, known := m.known(name.Name); known {
		return match{id: id, how: ByInventory, scoped: short || inCluster}
	}
	if _, flowing := m.flowing[host]; flowing && !topology.IsLoopbackHost(host) { // an address, whose ports flow records do not tell apart
		return match{id: host}
	}
	if short && isService(kind) && (name.Namespace == "" || m.called[name.Name]) {
		return match{id: m.of(calls.Mention{Name: name.Name}), how: ByNamespace, scoped: true}
	}
	id := strings.TrimSuffix(name.Name, ".")
	if len(m.spelt[host]) > 1 || short && len(m.shortHosts[bareOf(host)]) > 1 {
		id = host
	}
	shared := len(m.ports[host]) > 1 && unusual(name.Port) != 0 && !short && !inCluster
	if shared || topology.IsLoopbackHost(host) && name.Port != 0 {
		id = withPort(id, name.Port)
	}
	return match{id: id, scoped: short || inCluster}
}

// loopback names a port of the caller's machine for which no service was seen to answer. With no name for either, it is
// most likely a sidecar's, and no node.
func (m *matcher) loopback(name calls.Mention) match {
	for _, q := range m.spellings(name) {
		if known := m.databases[q]; name.Name == "" && len(known) == 1 {
			name = known[0]
		}
	}
	switch {
	case name.Name != "" && len(m.parts[strings.ToLower(name.Name)]) > 1:
		return match{id: machineOf(name) + "/" + name.Name, scoped: true}
	case name.Name != "":
		return m.plain(name.Name)
	case name.Part != "" && name.Port != 0:
		return match{id: withPort(name.Part, name.Port)}
	}
	return match{}
}

func (m *matcher) store(name calls.Mention) match {
	if len(m.parts[strings.ToLower(name.Name)]) > 1 && name.Part != "" {
		return m.plain(name.Name + ":" + name.Part)
	}
	return m.plain(name.Name)
}

// plain matches a name by the inventory alone: the "orders" of a topic or a database is not the service of that name.
func (m *matcher) plain(name string) match {
	if id, known := m.known(name); known {
		return match{id: id, how: ByInventory, scoped: true}
	}
	return match{id: name, scoped: true}
}
