package kube

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/inventory/fact"
)

// spareProfiles keeps a small cluster from making its profiles again at every change.
const spareProfiles = 100

// pod is what is kept of one. All that its replicas have too is in the profile.
type pod struct {
	*profile
	node        string
	host        netip.Addr
	addresses   []netip.Addr
	from, until int64
	// facts were made when the node's zone was zone.
	facts []fact.Fact
	zone  string
}

type profile struct {
	namespace, workload string
	hostNetwork         bool
	labels              map[string]string
	ports               []containerPort
	// facts describe the workload, and round is the last in which they were listed.
	facts []fact.Fact
	round uint64
}

func (c *Cluster) newPod(o *Object) *pod {
	p := &pod{profile: c.profileOf(o), node: o.Spec.NodeName, from: startOf(o), until: endOf(o)}
	p.addresses = addressesIn(append(textsOf(o.Status.PodIPs), o.Status.PodIP))
	if host, ok := fact.ParseAddress(o.Status.HostIP); ok {
		p.host = host
	}
	return p
}

func (c *Cluster) profileOf(o *Object) *profile {
	p := profile{namespace: o.Metadata.Namespace, workload: workloadOf(o), hostNetwork: o.Spec.HostNetwork, labels: o.Metadata.Labels}
	for _, container := range slices.Concat(o.Spec.Containers, o.Spec.InitContainers) {
		p.ports = append(p.ports, container.Ports...)
	}
	key := fmt.Sprint(p.workload, p.hostNetwork, p.labels, p.ports, o.Spec.ServiceAccount)
	if c.profiles[key] == nil {
		// Facts drops those that no pod has, but nobody may be asking for facts. The pods keep their own.
		if len(c.profiles) > 2*len(c.pods)+spareProfiles {
			clear(c.profiles)
		}
		p.facts = c.describe(p.workload, p.namespace, p.labels)
		if p.hostNetwork {
			p.facts = append(p.facts, c.property(p.workload, "host_network", "true")...)
		}
		if account := o.Spec.ServiceAccount; account != "default" { // any workload may have that one
			p.facts = append(p.facts, c.property(p.workload, fact.ServiceAccount, account)...)
		}
		labels := fact.Statement{Role: fact.Labels, Value: lastingLabels(o, p.workload)}
		p.facts = append(p.facts, c.about(p.workload, labels))
		for _, port := range p.ports {
			p.facts = append(p.facts, c.about(p.workload, fact.Statement{Role: fact.Listens, Port: port.ContainerPort}))
		}
		c.profiles[key] = &p
	}
	return c.profiles[key]
}

// lastingLabels leaves out those that belong to one pod, node, revision or run.
func lastingLabels(o *Object, workload string) string {
	// An operator may copy these names into labels of any key.
	own := []string{o.Metadata.Name, o.Spec.NodeName, o.Metadata.Labels["pod-template-hash"]}
	for _, by := range o.Metadata.OwnerReferences {
		own = append(own, by.Name)
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(o.Metadata.Labels)) {
		value := o.Metadata.Labels[key]
		copied := value != "" && slices.Contains(own, value) && o.Metadata.Namespace+"/"+value != workload
		if !copied && !fact.IsPassingLabel(workload, key, value) {
			pairs = append(pairs, key+"="+value)
		}
	}
	return strings.Join(pairs, ",")
}

// workloadOf needs no right to read controllers, because their names follow from the names of what they make.
func workloadOf(o *Object) string {
	m := &o.Metadata
	name := cmp.Or(strings.TrimRight(m.GenerateName, "-"), m.Name)
	if len(m.OwnerReferences) > 0 {
		by := m.OwnerReferences[max(0, slices.IndexFunc(m.OwnerReferences, func(o owner) bool { return o.Controller }))]
		stem := by.Name
		suffix := ""
		if i := strings.LastIndexByte(by.Name, '-'); i > 0 {
			stem = by.Name[:i]
			suffix = by.Name[i+1:]
		}
		name = by.Name
		switch {
		case by.Kind == "ReplicaSet" && m.Labels["pod-template-hash"]+m.Labels["rollouts-pod-template-hash"] != "",
			by.Kind == "ReplicationController" && m.Labels["deploymentconfig"] == stem,
			by.Kind == "Job" && len(suffix) >= 8 && strings.Trim(suffix, "0123456789") == "": // a CronJob adds the time
			name = stem
		case by.Kind == NodeKind: // a static pod
			name = strings.TrimSuffix(m.Name, "-"+by.Name)
		}
	}
	return m.Namespace + "/" + name
}

// startOf prefers signs that the pod had its network to startTime, at which it may have begun to wait for an address.
func startOf(o *Object) int64 {
	var signs []stamp
	for _, condition := range o.Status.Conditions {
		if condition.Type == "PodReadyToStartContainers" && condition.Status == "True" {
			signs = append(signs, condition.LastTransitionTime)
		}
	}
	networked := len(signs) > 0
	for _, container := range slices.Concat(o.Status.ContainerStatuses, o.Status.InitContainerStatuses) {
		if container.RestartCount == 0 {
			signs = append(signs, container.State.Running.StartedAt, container.State.Terminated.StartedAt)
		} else if !networked {
			signs = append(signs, o.Status.StartTime) // its first start is no longer listed
		}
	}
	if signs = slices.DeleteFunc(signs, func(s stamp) bool { return s == 0 }); len(signs) > 0 {
		return int64(slices.Min(signs))
	}
	return int64(cmp.Or(o.Status.StartTime, o.Metadata.CreationTimestamp))
}

// endOf is zero for a pod that finished at a time that is not known. A finished pod still shows the address it gave up.
func endOf(o *Object) int64 {
	if o.Status.Phase != "Succeeded" && o.Status.Phase != "Failed" {
		return fact.Forever
	}
	var end int64
	for _, container := range slices.Concat(o.Status.ContainerStatuses, o.Status.InitContainerStatuses) {
		if at := container.State.Terminated.FinishedAt; at > 0 {
			end = max(end, int64(at)+1)
		}
	}
	return end
}

// holdings gives a host-network pod only its declared ports, since the address is the node's.
func (c *Cluster) holdings(p *pod) []fact.Fact {
	zone := p.zone
	if n := c.nodes[p.node]; n != nil {
		zone = n.zone
	}
	if p.until <= p.from || p.facts != nil && zone == p.zone {
		return p.facts
	}
	p.facts = []fact.Fact{}
	p.zone = zone
	hold := func(address netip.Addr, port uint16) {
		what := fact.Statement{Service: p.workload, Role: fact.Pod, Port: port, Zone: zone}
		if port == 0 && p.node != "" {
			what.Value = fact.NodeName(p.node)
		}
		f := c.holding(what, address, p.from)
		f.Until = p.until
		p.facts = append(p.facts, f)
	}
	for _, address := range p.addresses {
		if !p.hostNetwork {
			hold(address, 0)
		}
		for _, port := range p.ports {
			if p.hostNetwork && port.ContainerPort != 0 {
				hold(address, port.ContainerPort)
			}
		}
	}
	for _, port := range p.ports {
		if !p.hostNetwork && port.HostPort != 0 && p.host.IsValid() {
			hold(p.host, port.HostPort)
		}
	}
	return p.facts
}

// appendHost stands in for a node that is not listed.
func (c *Cluster) appendHost(facts []fact.Fact, p *pod) []fact.Fact {
	if p.node == "" || p.until != fact.Forever || c.nodes[p.node] != nil {
		return facts
	}
	addresses := []netip.Addr{p.host}
	if p.hostNetwork {
		addresses = p.addresses
	}
	for _, address := range addresses {
		if address.IsValid() {
			facts = append(facts, c.holding(fact.Statement{Service: fact.NodeName(p.node), Role: fact.Node, Zone: p.zone}, address, 0))
		}
	}
	return facts
}
