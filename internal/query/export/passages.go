package export

import (
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// passage is traffic as a policy sees it, with the addresses of Services translated.
type passage struct {
	// from is nil where no client of a Service was logged.
	from, to *member
	// through is the Service on the way, if any.
	through *member
	// ports is empty where a Service hides them, and for traffic that has none.
	ports []int
}

// passagesOf takes physical hops. Every client of a Service may reach every backend of the port that it used.
func passagesOf(edges []servicemap.Edge, members map[string]*member) (all []passage) {
	served := map[*member]map[*member][]int{}
	for _, edge := range edges {
		if service := members[edge.Source]; service.isService() {
			if served[service] == nil {
				served[service] = map[*member][]int{}
			}
			served[service][members[edge.Target]] = portsOf(edge)
		}
	}
	entered := map[*member]bool{}
	for _, edge := range edges {
		switch from, to := members[edge.Source], members[edge.Target]; {
		case from.isService():
		case to.isService():
			entered[to] = true
			for _, backend := range backendsOf(to, edge.Ports, served[to], members) {
				all = append(all, passage{from: from, to: backend, through: to, ports: served[to][backend]})
			}
		case edge.Inferred: // it is not known which end called
			all = append(all, passage{from: from, to: to, ports: portsOf(edge)}, passage{from: to, to: from, ports: portsOf(edge)})
		default:
			all = append(all, passage{from: from, to: to, ports: portsOf(edge)})
		}
	}
	for _, edge := range edges {
		if service := members[edge.Source]; service.isService() && !entered[service] {
			all = append(all, passage{to: members[edge.Target], through: service, ports: portsOf(edge)})
		}
	}
	return all
}

func portsOf(edge servicemap.Edge) []int {
	return slices.DeleteFunc(slices.Clone(edge.Ports), func(port int) bool { return port == 0 })
}

// backendsOf gives the Service itself if nothing is known to be behind it.
func backendsOf(service *member, listeners []int, served map[*member][]int, members map[string]*member) (backends []*member) {
	var ids []string
	for _, port := range listeners {
		ids = append(ids, service.routes[uint16(port)])
	}
	if len(ids) == 0 || slices.Contains(ids, "") {
		ids = slices.Concat(ids, service.properties[backendsProperty], slices.Collect(maps.Values(service.routes)))
		for backend := range served {
			ids = append(ids, backend.id)
		}
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if members[id] != nil {
			backends = append(backends, members[id])
		}
	}
	if len(backends) == 0 {
		return []*member{service}
	}
	return backends
}
