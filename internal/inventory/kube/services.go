package kube

import (
	"cmp"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/inventory/fact"
)

// serviceSuffix keeps a Service apart from the workload that usually has its name.
const serviceSuffix = ".svc"

type service struct {
	namespace, name string
	selector        map[string]string
	ports           []servicePort
	// headless is set where callers get the addresses behind it, so that it is no node.
	headless bool
	facts    []fact.Fact
	// routes were made for the backends of each port in reached.
	routes  []fact.Fact
	reached [][]string
}

func (s *service) key() string { return s.namespace + "/" + s.name }

func (c *Cluster) newService(o *Object) *service {
	s := &service{namespace: o.Metadata.Namespace, name: o.Metadata.Name, selector: o.Spec.Selector, ports: o.Spec.Ports}
	if s.headless = o.Spec.ClusterIP == "None" || o.Spec.Type == "ExternalName"; s.headless {
		return s
	}
	id := s.key() + serviceSuffix
	s.facts = c.describe(id, s.namespace, o.Metadata.Labels)
	for _, port := range s.ports {
		// A route to nowhere makes the node an intermediary even while nothing is behind it.
		s.facts = append(s.facts, c.about(id, fact.Statement{Role: fact.Route, Port: port.Port}))
	}
	for _, address := range addressesIn(append(o.Spec.ClusterIPs, o.Spec.ClusterIP)) {
		s.facts = append(s.facts, c.holding(fact.Statement{Service: id, Role: fact.ClusterIP}, address, int64(o.Metadata.CreationTimestamp)))
	}
	for _, address := range addressesIn(append(textsOf(o.Status.LoadBalancer.Ingress), o.Spec.ExternalIPs...)) {
		for _, port := range append([]servicePort{{}}, s.ports...) {
			s.facts = append(s.facts, c.holding(fact.Statement{Service: id, Role: fact.Exposed, Port: port.Port}, address, 0))
		}
	}
	return s
}

// routes says what is behind each port and, if that is one workload, gives it the Service's host names.
func (c *Cluster) routes(s *service, b *backends) []fact.Fact {
	selected := b.selected(s)
	ports := s.ports
	if len(ports) == 0 {
		ports = []servicePort{{}}
	}
	reached := make([][]string, len(ports))
	for i, port := range ports {
		reached[i] = serving(selected, port)
		if len(selected) == 0 {
			reached[i] = slices.Sorted(maps.Keys(b.sliced[s.key()]))
		}
	}
	if slices.EqualFunc(reached, s.reached, slices.Equal) {
		return s.routes
	}
	s.routes = nil
	s.reached = reached
	for i, port := range s.ports {
		for _, backend := range reached[i] {
			if !s.headless {
				s.routes = append(s.routes, c.about(s.key()+serviceSuffix, fact.Statement{Role: fact.Route, Port: port.Port, Value: backend}))
			}
		}
	}
	if all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(reached...)))); len(all) == 1 {
		for _, domain := range []string{"", ".svc", ".svc.cluster.local"} {
			s.routes = append(s.routes, c.about(all[0], fact.Statement{Role: fact.Alias, Value: s.name + "." + s.namespace + domain}))
		}
	}
	return s.routes
}

// serving leaves out the pods that lack a port which the Service asks for by name.
func serving(selected []*profile, port servicePort) (workloads []string) {
	name, _ := port.TargetPort.(string)
	for _, p := range selected {
		if name == "" || slices.ContainsFunc(p.ports, func(own containerPort) bool { return own.Name == name }) {
			workloads = append(workloads, p.workload)
		}
	}
	slices.Sort(workloads)
	return slices.Compact(workloads)
}

// slice matters where a Service has no selector, or its pods are not listed.
type slice struct {
	namespace, service string
	object             Object
}

func newSlice(o *Object) *slice {
	name := cmp.Or(o.Metadata.Labels["kubernetes.io/service-name"], o.Metadata.Name)
	return &slice{namespace: o.Metadata.Namespace, service: o.Metadata.Namespace + "/" + name, object: Object{Endpoints: o.Endpoints, Ports: o.Ports}}
}
