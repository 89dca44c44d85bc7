package names

import (
	"maps"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// The properties that telemetry gives.
const (
	Version     = "version"
	Environment = "environment"
)

// described holds what services and agents have said of nodes.
type described struct {
	properties map[string]map[string][]string
	// bases gives the id without its environment, where it has one.
	bases map[string]string
	// reporting holds the services that have sent spans or metrics, and housed those of each agent's machine.
	reporting map[string]bool
	housed    map[string][]string
	// collectors holds the hosts that were dialled only on the ports of telemetry.
	collectors map[string]bool
}

func (n *Names) describe(seen *Seen) {
	n.described = described{
		properties: map[string]map[string][]string{}, bases: map[string]string{}, reporting: map[string]bool{},
		housed: map[string][]string{},
	}
	for _, matches := range []map[string]match{n.matches, n.network} {
		for stored, found := range matches {
			name := calls.ParseMention(stored)
			base, split := strings.CutSuffix(found.id, suffixOf(name.Environment))
			if split && base != found.id {
				n.bases[found.id] = base
			}
			if found.scoped && (isOwn(name) || base != found.id) {
				n.set(found.id, Environment, name.Environment)
			}
		}
	}
	n.findCollectors()
	for _, bindings := range seen.Bindings {
		for _, b := range bindings {
			switch id := n.ID(b.Service); b.Relation {
			case calls.Reports:
				resource := calls.ParseResource(b.Name)
				n.reporting[id] = true
				n.set(id, Version, resource.Version)
				n.set(id, "team", resource.Team)
				n.set(id, "cluster", resource.Cluster)
				n.set(id, "zone", resource.Zone)
			case calls.Houses:
				n.housed[b.Name] = topology.WithValue(n.housed[b.Name], id)
			}
		}
	}
}

func (n *Names) findCollectors() {
	n.collectors = map[string]bool{}
	others := map[string]bool{}
	for stored, found := range n.matches {
		if name := calls.ParseMention(stored); found.how == "" && topology.IsMonitoringPort(name.Port) {
			n.collectors[found.id] = true
		} else {
			others[found.id] = true
		}
	}
	maps.DeleteFunc(n.collectors, func(id string, _ bool) bool { return others[id] })
}

// Collectors holds the hosts that were dialled only on the ports of telemetry. It must not be changed.
func (d *described) Collectors() map[string]bool { return d.collectors }

func (d *described) set(id, property, value string) {
	if value == "" {
		return
	}
	if d.properties[id] == nil {
		d.properties[id] = map[string][]string{}
	}
	d.properties[id][property] = topology.WithValue(d.properties[id][property], value)
}

// Properties returns all the values that a node's telemetry has given. They must not be changed.
func (d *described) Properties(id string) map[string][]string { return d.properties[id] }

// Base returns an id without its environment.
func (d *described) Base(id string) string {
	if base, found := d.bases[id]; found {
		return base
	}
	return id
}

// Reporting lists the services that have sent spans or metrics of their own.
func (d *described) Reporting() []string { return slices.Sorted(maps.Keys(d.reporting)) }

// Housed lists the services that an agent has seen on its machine.
func (d *described) Housed(agent string) []string { return d.housed[agent] }
