package consulwatch

import (
	"cmp"
	"net/netip"

	"github.com/hashicorp/consul/api"

	"github.com/svcmap/svcmap/internal/inventory/fact"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// catalog is what was last read.
type catalog struct {
	source, network string
	nodes           []*api.Node
	instances       []*api.CatalogService
	checks          map[checked]condition
}

// checked is an instance or, with no id, a node.
type checked struct{ node, id string }

type condition uint8

const (
	unchecked condition = iota
	passing
	warning
	critical
)

func worstChecks(checks api.HealthChecks) map[checked]condition {
	conditions := map[string]condition{api.HealthPassing: passing, api.HealthWarning: warning}
	worst := map[checked]condition{}
	for _, check := range checks {
		at := checked{check.Node, check.ServiceID}
		worst[at] = max(worst[at], cmp.Or(conditions[check.Status], critical))
	}
	return worst
}

// machine is an address, and the services that are registered on it.
type machine struct {
	node, zone string
	services   map[string]bool
}

func (c *catalog) facts() (facts []fact.Fact) {
	machines := map[netip.Addr]*machine{}
	nodes := map[string]*api.Node{}
	for _, node := range c.nodes {
		nodes[node.Node] = node
		if address, ok := fact.ParseAddress(node.Address); ok && machines[address] == nil {
			machines[address] = &machine{node.Node, zoneOf(node.Meta), map[string]bool{}}
		}
	}
	conditions := map[string][]condition{}
	for _, instance := range c.instances {
		node := nodes[instance.Node]
		name := nameOf(instance)
		if node == nil {
			continue
		}
		facts = c.appendDescription(facts, name, instance)
		conditions[name] = append(conditions[name], max(c.checks[checked{node.Node, ""}], c.checks[checked{node.Node, instance.ServiceID}]))
		address, ok := fact.ParseAddress(cmp.Or(instance.ServiceAddress, node.Address))
		if !ok {
			continue
		}
		if machines[address] == nil {
			machines[address] = &machine{node.Node, zoneOf(node.Meta), map[string]bool{}}
		}
		machines[address].services[name] = true
		if port := portOf(instance); port != 0 {
			facts = append(facts, c.holding(name, fact.Registered, port, machines[address].zone, address))
		}
	}
	for address, m := range machines {
		name := fact.NodeName(m.node)
		role := fact.Host
		for only := range m.services {
			if len(m.services) == 1 {
				name = only
				role = fact.Registered
			}
		}
		facts = append(facts, c.holding(name, role, 0, m.zone, address))
	}
	for name, all := range conditions {
		facts = c.appendProperty(facts, name, fact.Health, healthOf(all))
	}
	return facts
}

func (c *catalog) holding(name string, role fact.Role, port uint16, zone string, address netip.Addr) fact.Fact {
	return fact.Statement{Source: c.source, Service: name, Role: role, Port: port, Zone: zone, Network: c.network}.Held(address, 0)
}

func (c *catalog) appendDescription(facts []fact.Fact, name string, instance *api.CatalogService) []fact.Fact {
	for _, alias := range []string{name + ".service.consul", name + ".service." + instance.Datacenter + ".consul"} {
		facts = append(facts, fact.Statement{Source: c.source, Service: name, Role: fact.Alias, Value: alias}.Always())
	}
	// A scheduler picks ports from the range that callers use too, so those say nothing of who called.
	if port := portOf(instance); port != 0 && port < 20000 {
		facts = append(facts, fact.Statement{Source: c.source, Service: name, Role: fact.Listens, Port: port}.Always())
	}
	for _, label := range fact.PropertyLabels() {
		facts = c.appendProperty(facts, name, label, instance.ServiceMeta[label])
	}
	return c.appendProperty(facts, name, "network", c.network)
}

func (c *catalog) appendProperty(facts []fact.Fact, service, name, value string) []fact.Fact {
	if value == "" {
		return facts
	}
	return append(facts, fact.Statement{Source: c.source, Service: service, Role: fact.Property, Name: name, Value: value}.Always())
}

// nameOf counts a sidecar as the service that it stands before.
func nameOf(instance *api.CatalogService) string {
	if instance.ServiceProxy != nil && instance.ServiceProxy.DestinationServiceName != "" {
		return instance.ServiceProxy.DestinationServiceName
	}
	return instance.ServiceName
}

func portOf(instance *api.CatalogService) uint16 {
	if instance.ServicePort < 0 || instance.ServicePort > 65535 {
		return 0
	}
	return uint16(instance.ServicePort)
}

func zoneOf(meta map[string]string) string { return cmp.Or(meta["zone"], meta["availability_zone"]) }

// healthOf is empty where nothing is checked.
func healthOf(instances []condition) string {
	best := critical
	worst := unchecked
	for _, own := range instances {
		best = min(best, own)
		worst = max(worst, own)
	}
	switch {
	case worst == unchecked:
		return ""
	case worst == passing:
		return servicemap.Healthy
	case best == critical:
		return servicemap.Unhealthy
	}
	return servicemap.Degraded
}
