package export

import (
	"fmt"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

const dnsPort = 53

// direction is spelled for a sentence about a peer.
type direction string

const ingress, egress direction = "ingress from", "egress to"

// policyRule allows any peer if it names none, and likewise any port.
type policyRule struct {
	From  []policyPeer `json:"from,omitempty" yaml:"from,omitempty"`
	To    []policyPeer `json:"to,omitempty" yaml:"to,omitempty"`
	Ports []policyPort `json:"ports,omitempty" yaml:"ports,omitempty,flow"`
}

type policyPeer struct {
	NamespaceSelector *labelSelector `json:"namespaceSelector,omitempty" yaml:"namespaceSelector,omitempty"`
	PodSelector       *labelSelector `json:"podSelector,omitempty" yaml:"podSelector,omitempty"`
	IPBlock           *ipBlock       `json:"ipBlock,omitempty" yaml:"ipBlock,omitempty"`
}

type labelSelector struct {
	MatchLabels map[string]string `json:"matchLabels" yaml:"matchLabels"`
}

type ipBlock struct {
	CIDR   string   `json:"cidr" yaml:"cidr"`
	Except []string `json:"except,omitempty" yaml:"except,omitempty,flow"`
}

type policyPort struct {
	Protocol string `json:"protocol" yaml:"protocol"`
	Port     int    `json:"port" yaml:"port"`
}

func policyPorts(ports []int, protocols []string) (all []policyPort) {
	for _, port := range ports {
		for _, protocol := range protocols {
			all = append(all, policyPort{protocol, port})
		}
	}
	return all
}

func publicAddresses() []policyPeer {
	return []policyPeer{
		{IPBlock: &ipBlock{"0.0.0.0/0", []string{"10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"}}},
		{IPBlock: &ipBlock{"::/0", []string{"fc00::/7", "fe80::/10"}}},
	}
}

// rules returns none where the direction is to stay open.
func (d *drafter) rules(way direction, passages []passage) (rules []policyRule) {
	before := len(d.Limitations)
	seen := map[string]bool{}
	leaveOpen := func(format string, args ...any) []policyRule {
		d.Limitations = d.Limitations[:before]
		d.limit(Unprotected, "%s anywhere stays open: %s", way, fmt.Sprintf(format, args...))
		return nil
	}
	for _, p := range passages {
		self := p.to
		other := p.from
		if way == egress {
			self, other = other, self
		}
		if self != d.workload {
			continue
		}
		switch rule, wanted := d.rule(way, p, other); {
		case !wanted:
		case len(rule.From)+len(rule.To)+len(rule.Ports) == 0:
			return leaveOpen("neither the peer nor the port is known beyond %s", p.through.id)
		default:
			if mark := fingerprint(rule); !seen[mark] {
				seen[mark] = true
				rules = append(rules, rule)
			}
		}
	}
	if len(rules) == 0 {
		return leaveOpen("no such traffic that a rule could allow was seen")
	}
	return rules
}

func fingerprint(rule policyRule) string {
	text := fmt.Sprint(rule.Ports)
	for _, peer := range slices.Concat(rule.From, rule.To) {
		text += fmt.Sprint(peer.NamespaceSelector, peer.PodSelector, peer.IPBlock)
	}
	return text
}

func (d *drafter) rule(way direction, p passage, other *member) (rule policyRule, wanted bool) {
	switch {
	case len(p.ports) == 0 && p.through == nil:
		d.limit(Blocked, "%s %s has no port, as with ICMP, and gets no rule", way, other.id)
		return rule, false
	case way == ingress && p.through == nil && other.isMachine() && other.blocks() == nil:
		d.limit(Blocked, "%s %s gets no rule: a pod's own node may always call it, as for probes, but another needs the property %s", way, other.id, cidrProperty)
		return rule, false
	case len(p.ports) == 0:
		d.limit(Wider, "%s %s is allowed on any port, since the port behind %s was not seen", way, nameOf(other), p.through.id)
	}
	rule.Ports = policyPorts(p.ports, p.to.protocols())
	switch {
	case way == egress:
		rule.To = d.peers(way, other)
	case p.through == nil || other != nil && other.selector != nil:
		rule.From = d.peers(way, other)
	default:
		d.limit(Wider, "%s anywhere is allowed, since %s may hide the addresses of callers that are not pods", way, p.through.id)
	}
	return rule, true
}

func nameOf(m *member) string {
	if m == nil {
		return "anywhere"
	}
	return m.id
}

// peers returns none, and so allows all, if the node cannot be named in a policy.
func (d *drafter) peers(way direction, other *member) (peers []policyPeer) {
	if other.selector != nil && other.sharesCluster(d.workload) {
		return []policyPeer{{
			NamespaceSelector: &labelSelector{map[string]string{"kubernetes.io/metadata.name": other.namespace}}, PodSelector: &labelSelector{other.selector},
		}}
	}
	for _, block := range other.blocks() {
		peers = append(peers, policyPeer{IPBlock: &ipBlock{CIDR: block.String()}})
	}
	switch {
	case other.id == topology.InternetNode:
		d.limit(Wider, "%s any public address is allowed", way)
		return publicAddresses()
	case len(peers) == 0:
		d.limit(Wider, "%s anywhere is allowed on the ports used with %s, which is not selectable pods and has no property %s", way, other.id, cidrProperty)
	case len(other.properties[cidrProperty]) == 0:
		d.limit(Fragile, "%s %s is allowed by its address, which may change", way, other.id)
	}
	return peers
}
