package names

import (
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
)

// matcher holds ids by the ways in which they may be written. Only a way that leads to one id is a match.
type matcher struct {
	// fixed holds the ids that the inventory or the network layer gives, and called the call layers' names.
	fixed  map[string]bool
	called map[string]topology.Kind
	// spelled holds fixed ids by their aliases and in lower case, and namespaced all ids by what follows their namespace.
	spelled, namespaced choices
}

type choices map[string][]string

// add keeps two at most, which is enough to tell that there is no one choice.
func (c choices) add(way, id string) {
	if way = strings.ToLower(way); len(c[way]) < 2 && !slices.Contains(c[way], id) {
		c[way] = append(c[way], id)
	}
}

func (c choices) only(way string) (string, bool) {
	if ids := c[strings.ToLower(way)]; len(ids) == 1 {
		return ids[0], true
	}
	return "", false
}

func newMatcher(declared *inventory.Inventory, seen [calls.Layers]map[string]topology.Kind) *matcher {
	m := &matcher{fixed: map[string]bool{}, called: map[string]topology.Kind{}, spelled: choices{}, namespaced: choices{}}
	for _, service := range declared.Services() {
		m.fix(service.Name, service.Aliases...)
	}
	for id := range seen[calls.Network] {
		m.fix(id)
	}
	for _, layer := range calls.CallLayers() {
		for name, kind := range seen[layer] {
			calls.NoteKind(m.called, topology.NewEndpoint(kind, name, "", ""))
		}
	}
	for name, kind := range m.called {
		if _, known := m.known(name); !known && kind == topology.Service {
			m.addNamespaced(name, name)
		}
	}
	return m
}

func (m *matcher) fix(id string, aliases ...string) {
	m.fixed[id] = true
	for _, name := range append([]string{id}, aliases...) {
		m.spelled.add(name, id)
		m.addNamespaced(name, id)
	}
}

func (m *matcher) addNamespaced(name, id string) {
	if _, bare, found := strings.Cut(name, "/"); found {
		m.namespaced.add(bare, id)
	}
}

func (m *matcher) known(name string) (string, bool) {
	if m.fixed[name] {
		return name, true
	}
	return m.spelled.only(name)
}

func (m *matcher) id(name string, kind topology.Kind) string {
	if id, known := m.known(name); known {
		return id
	}
	// The "orders" of a topic or a database is not the service of that name.
	if kind != topology.Service && kind != topology.External {
		return name
	}
	if workload := workloadOf(name); workload != "" {
		_, known := m.known(workload)
		if kind, called := m.called[workload]; known || called && kind == topology.Service {
			return m.id(workload, topology.Service)
		}
	}
	_, bare, namespaced := strings.Cut(name, "/")
	if !namespaced {
		if id, found := m.namespaced.only(name); found {
			return id
		}
	} else if only, _ := m.namespaced.only(bare); only == name {
		if id, known := m.known(bare); known {
			return id
		}
	}
	return name
}

// workloadOf reads NAME.NAMESPACE.svc.cluster.local, the address of a Kubernetes service, or returns "".
func workloadOf(host string) string {
	if labels := strings.Split(host, "."); len(labels) > 2 && !strings.Contains(host, "/") && labels[2] == "svc" {
		return labels[1] + "/" + labels[0]
	}
	return ""
}
