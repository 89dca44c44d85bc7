package kube

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/svcmap/svcmap/internal/inventory/fact"
)

// goneSeconds is how long a deleted pod is still reported, so that whoever writes the history next hears of it.
const goneSeconds = 600

// Cluster is the objects of one cluster. It is not safe for concurrent use.
type Cluster struct {
	source, network string
	pods            map[string]*pod
	profiles        map[string]*profile
	nodes           map[string]*node
	services        map[string]*service
	slices          map[string]*slice
	// gone holds the holdings of pods that were seen to go, oldest first.
	gone  []fact.Fact
	round uint64
	size  int
}

type node struct {
	zone  string
	facts []fact.Fact
}

// NewCluster returns an empty cluster, whose addresses are unique in the network.
func NewCluster(source, network string) *Cluster {
	return &Cluster{
		source: source, network: network, pods: map[string]*pod{}, profiles: map[string]*profile{},
		nodes: map[string]*node{}, services: map[string]*service{}, slices: map[string]*slice{},
	}
}

// Key identifies an object among those of its kind. Files taken at different times may hold namesakes.
func (o *Object) Key() string {
	return o.Metadata.Namespace + "/" + o.Metadata.Name + "/" + o.Metadata.UID
}

// Put adds or replaces an object. The time is when the change was seen to happen, or zero if it was not.
func (c *Cluster) Put(kind string, o *Object, at int64) {
	key := o.Key()
	o.Metadata.Namespace = cmp.Or(o.Metadata.Namespace, "default")
	switch kind {
	case PodKind:
		p := c.newPod(o)
		if old := c.pods[key]; old != nil && slices.Equal(old.addresses, p.addresses) && p.until > 0 {
			p.from = old.from
			p.zone = old.zone
		} else if old != nil {
			c.end(old, at)
			if len(old.addresses) > 0 && p.from <= old.from { // its start is that of the earlier address
				p.from = max(at, p.from)
			}
		}
		c.pods[key] = p
	case NodeKind:
		c.nodes[o.Metadata.Name] = c.newNode(o)
	case ServiceKind:
		c.services[key] = c.newService(o)
	case SliceKind:
		c.slices[key] = newSlice(o)
	}
}

// Delete removes an object that was seen to go at that time.
func (c *Cluster) Delete(kind string, o *Object, at int64) {
	key := o.Key()
	switch kind {
	case PodKind:
		c.Put(kind, o, at)
		c.end(c.pods[key], at)
		delete(c.pods, key)
	case NodeKind:
		delete(c.nodes, o.Metadata.Name)
	case ServiceKind:
		delete(c.services, key)
	case SliceKind:
		delete(c.slices, key)
	}
}

// Keep removes the objects of a kind that a new listing lacks. Nobody saw when they went.
func (c *Cluster) Keep(kind string, keys, names map[string]bool) {
	switch kind {
	case PodKind:
		keepOnly(c.pods, keys)
	case NodeKind:
		keepOnly(c.nodes, names)
	case ServiceKind:
		keepOnly(c.services, keys)
	case SliceKind:
		keepOnly(c.slices, keys)
	}
}

func keepOnly[V any](objects map[string]V, keys map[string]bool) {
	maps.DeleteFunc(objects, func(key string, _ V) bool { return !keys[key] })
}

// end keeps the holdings of a pod up to and including a second.
func (c *Cluster) end(p *pod, last int64) {
	if last <= 0 {
		return
	}
	for len(c.gone) > 0 && c.gone[0].Until < last-goneSeconds {
		c.gone = c.gone[1:]
	}
	for _, f := range c.holdings(p) {
		f.Until = max(min(f.Until, last+1), f.From+1)
		c.gone = append(c.gone, f)
	}
}

// Facts returns all that the objects say, in no order and with repeats.
func (c *Cluster) Facts() []fact.Fact {
	facts := append(make([]fact.Fact, 0, c.size), c.gone...)
	backends := c.newBackends()
	c.round++
	for _, p := range c.pods {
		facts = c.appendHost(append(facts, c.holdings(p)...), p)
		if p.until == fact.Forever {
			backends.addAddresses(p)
		}
		if p.round != c.round && (p.until == fact.Forever || c.source == "") {
			p.round = c.round
			facts = append(facts, p.profile.facts...)
			backends.addProfile(p.profile)
		}
	}
	maps.DeleteFunc(c.profiles, func(_ string, p *profile) bool { return p.round != c.round })
	for _, n := range c.nodes {
		facts = append(facts, n.facts...)
	}
	facts = c.appendEndpoints(facts, backends)
	for _, s := range c.services {
		facts = append(append(facts, s.facts...), c.routes(s, backends)...)
	}
	c.size = len(facts) + len(facts)/16
	return facts
}

func (c *Cluster) newNode(o *Object) *node {
	name := fact.NodeName(o.Metadata.Name)
	n := &node{zone: cmp.Or(o.Metadata.Labels["topology.kubernetes.io/zone"], o.Metadata.Labels["failure-domain.beta.kubernetes.io/zone"])}
	n.facts = append(c.describe(name, "", nil), c.property(name, "zone", n.zone)...)
	for _, listed := range o.Status.Addresses {
		if address, ok := fact.ParseAddress(listed.Address); ok {
			what := fact.Statement{Service: name, Role: fact.Node, Zone: n.zone}
			n.facts = append(n.facts, c.holding(what, address, int64(o.Metadata.CreationTimestamp)))
			n.facts = append(n.facts, c.property(name, "cidr", address.String())...)
		}
	}
	return n
}

func (c *Cluster) holding(what fact.Statement, address netip.Addr, from int64) fact.Fact {
	what.Source = c.source
	what.Network = c.network
	return what.Held(address, from)
}

func (c *Cluster) about(name string, what fact.Statement) fact.Fact {
	what.Source = c.source
	what.Service = name
	return what.Always()
}

func (c *Cluster) property(name, property, value string) []fact.Fact {
	if value == "" {
		return nil
	}
	return []fact.Fact{c.about(name, fact.Statement{Role: fact.Property, Name: property, Value: value})}
}

func (c *Cluster) describe(name, namespace string, labels map[string]string) []fact.Fact {
	facts := append(c.property(name, "namespace", namespace), c.property(name, "network", c.network)...)
	for _, label := range fact.PropertyLabels() {
		facts = append(facts, c.property(name, label, labels[label])...)
	}
	return facts
}

func textsOf(ips []ip) (texts []string) {
	for _, listed := range ips {
		texts = append(texts, listed.IP)
	}
	return texts
}

func addressesIn(texts []string) (addresses []netip.Addr) {
	for _, text := range texts {
		if address, ok := fact.ParseAddress(text); ok && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
