package inventory

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/backstage"
	"github.com/svcmap/svcmap/internal/inventory/fact"
)

func kindOf(role fact.Role) topology.Kind {
	if role.Balances() {
		return topology.LoadBalancer
	}
	return topology.Service
}

// describeStale makes anew the services whose facts changed.
func (o *Overlay) describeStale() {
	old := o.next.services
	merged := make([]*Service, 0, len(o.next.services)+len(o.staleServices))
	for _, name := range slices.Sorted(maps.Keys(o.staleServices)) {
		i, found := slices.BinarySearchFunc(old, name, func(s *Service, name string) int { return strings.Compare(s.Name, name) })
		service := o.describe(name)
		merged = append(merged, old[:i]...)
		merged = append(merged, service)
		old = old[i:]
		if found {
			old = old[1:]
		}
		o.updateHolders(service)
	}
	merged = append(merged, old...)
	o.next.services = merged
	o.staleServices = map[string]struct{}{}

	matched := map[*backstage.Entity]bool{}
	for _, entity := range o.matches {
		matched[entity] = true
	}
	o.next.properties = propertiesOf(o.next.services)
	for id, entity := range o.files.catalog.Guesses() {
		if !matched[entity] && o.next.Service(id) == nil {
			o.next.properties[id] = o.files.catalog.Properties(entity)
		}
	}
	o.next.described = new(byte)
}

func (o *Overlay) updateHolders(service *Service) {
	for _, id := range o.holdersOf[service.Name] {
		if h := o.next.holders[id]; h.Kind == service.Kind && slices.Equal(h.Ports, service.ports) {
			continue
		}
		if !o.copied.holders {
			o.next.holders = slices.Clone(o.next.holders)
			o.copied.holders = true
		}
		o.next.holders[id].Kind = service.Kind
		o.next.holders[id].Ports = service.ports
	}
}

// describe lets the files have the last word, except on health.
func (o *Overlay) describe(name string) *Service {
	written := o.files.Service(name)
	if written == nil {
		written = &Service{}
	}
	s := &Service{Name: name, Kind: cmp.Or(written.Kind, o.kinds[name]), Aliases: slices.Clone(written.Aliases), ports: slices.Clone(o.writtenPorts[name])}
	properties, podLabels := o.takeFacts(s)
	slices.Sort(s.Aliases)
	slices.Sort(s.ports)
	s.Aliases = slices.Compact(s.Aliases)
	s.ports = slices.Compact(s.ports)
	s.Properties = groupProperties(properties)

	health := s.Properties[fact.Health]
	delete(o.matches, name)
	if !o.files.catalog.Empty() {
		if entity := o.files.catalog.Match(name, s.Aliases, podLabels); entity != nil {
			o.matches[name] = entity
			maps.Copy(s.Properties, o.files.catalog.Properties(entity))
		}
	}
	maps.Copy(s.Properties, written.Properties)
	if health != nil {
		s.Properties[fact.Health] = health
	}
	s.Routes = written.Routes
	s.writtenRoutes = written.Routes
	s.Routes = s.RoutesDuring(fact.Forever-1, fact.Forever)
	return s
}

// takeFacts uses those that hold now or, for a service that is gone, those that held last.
func (o *Overlay) takeFacts(s *Service) (properties []property, podLabels []string) {
	var last int64
	for _, f := range o.descriptions[s.Name] {
		last = max(last, f.Until)
	}
	for _, f := range o.descriptions[s.Name] {
		what := f.What.Value()
		if what.Role == fact.Route {
			s.addRoute(f)
		}
		if f.Until != last || !f.Open() && what.Name == fact.Health {
			continue
		}
		switch {
		case what.Role == fact.Listens || what.Role == fact.Route && what.Value == "":
			s.ports = append(s.ports, what.Port)
		case what.Role == fact.Route:
			properties = append(properties, property{"backends", what.Value})
		case what.Role == fact.Alias && !o.files.aliases[what.Value]:
			s.Aliases = append(s.Aliases, what.Value)
		case what.Role == fact.Property:
			properties = append(properties, property{what.Name, what.Value})
		case what.Role == fact.Labels:
			podLabels = append(podLabels, what.Value)
			properties = append(properties, property{"pod_labels", what.Value})
		}
	}
	return properties, podLabels
}

func propertiesOf(services []*Service) map[string]map[string][]string {
	all := map[string]map[string][]string{}
	for _, service := range services {
		if len(service.Properties) > 0 {
			all[service.Name] = service.Properties
		}
	}
	return all
}
