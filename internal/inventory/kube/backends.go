package kube

import (
	"net/netip"
	"slices"

	"github.com/svcmap/svcmap/internal/inventory/fact"
)

// backends finds the workloads behind Services.
type backends struct {
	labelled map[label][]*profile
	// pods holds the addresses that slices list, each with its pod if there is one.
	pods map[netip.Addr]*pod
	// sliced holds the backends that slices give each Service.
	sliced map[string]map[string]bool
}

type label struct{ namespace, key, value string }

func (c *Cluster) newBackends() *backends {
	b := &backends{labelled: map[label][]*profile{}, pods: map[netip.Addr]*pod{}, sliced: map[string]map[string]bool{}}
	for _, s := range c.slices {
		for _, endpoint := range s.object.Endpoints {
			for _, address := range addressesIn(endpoint.Addresses) {
				b.pods[address] = nil
			}
		}
	}
	return b
}

func (b *backends) addProfile(p *profile) {
	for key, value := range p.labels {
		at := label{p.namespace, key, value}
		b.labelled[at] = append(b.labelled[at], p)
	}
}

func (b *backends) addAddresses(p *pod) {
	for _, address := range p.addresses {
		if other, listed := b.pods[address]; listed && !p.hostNetwork && (other == nil || other.from < p.from) {
			b.pods[address] = p
		}
	}
}

// selected starts from the rarest label of the selector.
func (b *backends) selected(s *service) []*profile {
	var fewest []*profile
	for key, value := range s.selector {
		if have := b.labelled[label{s.namespace, key, value}]; len(have) == 0 {
			return nil
		} else if fewest == nil || len(have) < len(fewest) {
			fewest = have
		}
	}
	return slices.DeleteFunc(slices.Clone(fewest), func(p *profile) bool {
		for key, value := range s.selector {
			if own, found := p.labels[key]; !found || own != value {
				return true
			}
		}
		return false
	})
}

// appendEndpoints names after their Service the addresses that are no known pod's, such as an outside database's.
func (c *Cluster) appendEndpoints(facts []fact.Fact, b *backends) []fact.Fact {
	selecting := map[string]bool{}
	for _, s := range c.services {
		selecting[s.key()] = len(c.slices) > 0 && len(b.selected(s)) > 0
	}
	for _, s := range c.slices {
		if selecting[s.service] {
			continue
		}
		if b.sliced[s.service] == nil {
			b.sliced[s.service] = map[string]bool{}
		}
		for _, endpoint := range s.object.Endpoints {
			for _, address := range addressesIn(endpoint.Addresses) {
				if p := b.pods[address]; p != nil {
					b.sliced[s.service][p.workload] = true
					continue
				}
				b.sliced[s.service][s.service] = true
				facts = c.appendEndpoint(facts, s, endpoint.Zone, address)
			}
		}
	}
	return facts
}

// appendEndpoint holds the ports too, in case the address is a node's.
func (c *Cluster) appendEndpoint(facts []fact.Fact, s *slice, zone string, address netip.Addr) []fact.Fact {
	what := fact.Statement{Service: s.service, Role: fact.Endpoint, Zone: zone}
	facts = append(append(facts, c.holding(what, address, 0)), c.describe(s.service, s.namespace, nil)...)
	for _, port := range s.object.Ports {
		what.Port = port.Port
		if port.Port != 0 {
			facts = append(facts, c.holding(what, address, 0), c.about(s.service, fact.Statement{Role: fact.Listens, Port: port.Port}))
		}
	}
	return facts
}
