package simulator

import (
	"io"
	"net/netip"
	"strings"
)

// Each method here changes a generated fleet. It takes the Config that the fleet was made from.

// AddHub adds a database that so many of the services call, and returns a function that gives its present name.
func (f *Fleet) AddHub(config Config, callers int) (name func() string) {
	const connections = 12
	hub := f.network.add(&node{name: "shared-db", kind: kindDatabase, port: 5432, owner: "storage", tier: "1"}, config.AddressesPerService)
	for _, caller := range f.network.nodes[:callers] {
		f.spread(config, &route{path: []*node{caller, hub}}, connections)
	}
	return func() string { return hub.name }
}

// AddVisitors has the first few services called from public addresses, a new one for each connection.
func (f *Fleet) AddVisitors(config Config, addresses int) {
	const doors, firstPublic, stride = 10, 11 << 24, 61 // up to 20 million stay below 100.64.0.0
	for i := range addresses {
		a := uint32(firstPublic + i*stride)
		address := netip.AddrFrom4([4]byte{byte(a >> 24), byte(a >> 16), byte(a >> 8), byte(a)})
		visitor := &node{name: "internet", kind: kindExternal, hosts: []host{{v4: address.String()}}}
		f.spread(config, &route{path: []*node{visitor, f.network.nodes[i%doors]}}, 1)
	}
}

// NameByAddress makes the truth that of a map without an inventory. Each node must have one address, and none may relay.
func (f *Fleet) NameByAddress() {
	for _, n := range f.network.nodes {
		n.name = n.hosts[0].v4
	}
}

// NameByNamespace calls each service DOMAIN/NAME, as if it were a workload of Kubernetes.
func (f *Fleet) NameByNamespace() {
	renamed := map[string]string{}
	for _, n := range f.network.nodes {
		if n.kind == kindService {
			renamed[n.name] = n.domain + "/" + n.name
			n.name = renamed[n.name]
		}
	}
	for _, n := range f.network.nodes {
		for i, route := range n.routes {
			listener, backend, _ := strings.Cut(route, "=")
			n.routes[i] = listener + "=" + renamed[backend]
		}
	}
}

// WriteFullInventory is WriteInventory with what the reports need: three zones, pods' labels, and a few ill services.
func (f *Fleet) WriteFullInventory(w io.Writer) error {
	return f.network.writeInventory(w,
		column{"zone", func(_ *node, host int) string { return "zone-" + string(rune('a'+host%3)) }},
		column{"health", func(n *node, _ int) string { return either(strings.HasSuffix(n.name, "007"), "unhealthy", "healthy") }},
		column{"pod_labels", func(n *node, _ int) string {
			_, name, inNamespace := strings.Cut(n.name, "/")
			return either(inNamespace, "app="+name, "")
		}},
	)
}
