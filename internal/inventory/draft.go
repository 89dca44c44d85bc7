package inventory

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// scanLimit is the length up to which scanning a list beats a map.
const scanLimit = 16

// draft is a service while its rows are being read.
type draft struct {
	Service
	// kindAt is zero until a row gives the kind.
	kindAt     origin
	routes     map[uint16]declared[string]
	ports      []uint16
	properties []property
	// anywhere is the service's holder that has no zone or network.
	anywhere uint32
	// firstHolders are the first few of its other holders.
	firstHolders []uint32
}

// declared remembers where a value came from, so that a contradiction can name both sides.
type declared[T any] struct {
	value T
	at    origin
}

func (d *draft) hasKind() bool { return d.kindAt != origin{} }

func (d *draft) addProperty(p property) {
	if p.value != "" {
		d.properties = appendUnlessRecent(d.properties, p)
	}
}

// appendUnlessRecent drops the usual repeats at a fixed cost; the list is sorted and compacted at the end.
func appendUnlessRecent[T comparable](list []T, item T) []T {
	if slices.Contains(list[max(0, len(list)-scanLimit):], item) {
		return list
	}
	return append(list, item)
}

// describe merges what a row says of the service itself.
func (b *builder) describe(d *draft, r *row) error {
	if r.has(kindField) {
		if !d.hasKind() {
			d.Kind = r.kind
			d.kindAt = b.at
		} else if d.Kind != r.kind {
			return fmt.Errorf("%q has the kind %s here, but %s at %s", d.Name, r.kind, d.Kind, b.place(d.kindAt))
		}
	}
	for _, port := range r.ports {
		d.ports = appendUnlessRecent(d.ports, port)
	}
	for _, p := range r.properties {
		d.addProperty(p)
	}
	d.addProperty(property{networkProperty, r.network})
	if err := b.addRoutes(d, r.routes); err != nil {
		return err
	}
	return b.addAliases(d, r.aliases)
}

func (b *builder) addRoutes(d *draft, routes []route) error {
	for _, r := range routes {
		if d.routes == nil {
			d.routes = map[uint16]declared[string]{}
		}
		if earlier, found := d.routes[r.port]; !found {
			d.routes[r.port] = declared[string]{r.target, b.at}
		} else if earlier.value != r.target {
			return fmt.Errorf("port %d of %q is routed to %q here, but to %q at %s",
				r.port, d.Name, r.target, earlier.value, b.place(earlier.at))
		}
	}
	return nil
}

func (b *builder) addAliases(d *draft, aliases []string) error {
	for _, alias := range aliases {
		if earlier, found := b.aliases[alias]; !found {
			b.aliases[alias] = declared[string]{d.Name, b.at}
			d.Aliases = append(d.Aliases, alias)
			b.inv.aliases[alias] = true
		} else if earlier.value != d.Name {
			return fmt.Errorf("%q is an alias of %q here, but of %q at %s", alias, d.Name, earlier.value, b.place(earlier.at))
		}
	}
	return nil
}

// complete makes the checks that need every row, and returns the finished service.
func (b *builder) complete(d *draft) (*Service, error) {
	service := d.Service
	slices.Sort(service.Aliases)
	slices.Sort(d.ports)
	d.ports = slices.Compact(d.ports)
	service.Properties = groupProperties(d.properties)
	if len(d.routes) == 0 {
		return &service, nil
	}
	if !d.Kind.Intermediary() {
		kind := d.Kind.String()
		if d.hasKind() {
			kind += " at " + b.place(d.kindAt)
		}
		first := d.routes[slices.Min(slices.Collect(maps.Keys(d.routes)))]
		return nil, b.errorAt(first.at, fmt.Errorf(
			"%q has routes, but its kind is %s; only an intermediary, such as a load_balancer, has routes", d.Name, kind))
	}
	service.Routes = make(map[uint16]string, len(d.routes))
	for port, target := range d.routes {
		service.Routes[port] = target.value
	}
	return &service, nil
}

func groupProperties(properties []property) map[string][]string {
	slices.SortFunc(properties, func(a, b property) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.value, b.value))
	})
	properties = slices.Compact(properties)
	grouped := map[string][]string{}
	values := make([]string, len(properties))
	start := 0
	for i, p := range properties {
		values[i] = p.value
		if end := i + 1; end == len(properties) || properties[end].name != p.name {
			grouped[p.name] = values[start:end:end]
			start = end
		}
	}
	return grouped
}
