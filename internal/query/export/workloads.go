package export

import (
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/inventory/fact"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// The properties that policies are drafted from.
const (
	podLabelsProperty   = "pod_labels"
	hostNetworkProperty = "host_network"
	cidrProperty        = "cidr"
	protocolProperty    = "protocol"
	backendsProperty    = "backends"
	networkProperty     = "network"
)

// member is a node, as a policy can name it.
type member struct {
	id, kind   string
	properties map[string][]string
	routes     map[uint16]string
	// selector is nil unless the node is pods that a policy can select.
	selector        labels.Set
	namespace, name string
	// variants holds the labels of each sort of pod.
	variants []labels.Set
}

// membersOf prefers the inventory, which also has the nodes without traffic.
func membersOf(nodes []servicemap.Node, declared []*inventory.Service) map[string]*member {
	members := map[string]*member{}
	for _, service := range declared {
		members[service.Name] = newMember(service.Name, service.Kind.String(), service.Properties)
		members[service.Name].routes = service.Routes
	}
	for _, node := range nodes {
		if members[node.ID] == nil {
			properties := map[string][]string{}
			for name, values := range node.Properties {
				properties[name] = values
			}
			members[node.ID] = newMember(node.ID, node.Kind, properties)
		}
	}
	return members
}

func newMember(id, kind string, properties map[string][]string) *member {
	m := &member{id: id, kind: kind, properties: properties}
	namespace, name, nested := strings.Cut(id, "/")
	if !nested || !dnsLabel.MatchString(namespace) {
		return m
	}
	m.namespace = namespace
	m.name = name
	for _, text := range properties[podLabelsProperty] {
		set, err := labels.ConvertSelectorToLabelsMap(strings.Join(strings.FieldsFunc(text, isSeparator), ","))
		if err != nil {
			return m
		}
		m.variants = append(m.variants, set)
	}
	if len(m.variants) > 0 && !m.onHostNetwork() {
		m.selector = lastingSelector(id, m.variants)
	}
	return m
}

func isSeparator(r rune) bool { return r == ',' || r == ';' || r == ' ' }

// releaseKey matches the labels that are the workload's own, and that its next release changes.
var releaseKey = regexp.MustCompile(`(?i)(version|revision|chart|commit|sha|build|checksum|digest|timestamp` +
	`|(build|release|deploy|deployment|commit)[-_.]?(id|number|date|time)|image[-_.]?tag|deployed[-_.]?at)$`)

// lastingSelector keeps the labels that all pods have, and that the next will have too. It cannot leave that to the
// inventory, which may be written by hand, or hold what an earlier version stored.
func lastingSelector(workload string, variants []labels.Set) labels.Set {
	selector := maps.Clone(variants[0])
	maps.DeleteFunc(selector, func(key, value string) bool {
		differs := func(other labels.Set) bool { return !other.Has(key) || other[key] != value }
		passing := releaseKey.MatchString(key) || fact.IsPassingLabel(workload, key, value)
		return passing || slices.ContainsFunc(variants, differs)
	})
	if len(selector) == 0 {
		return nil
	}
	return selector
}

func (m *member) onHostNetwork() bool {
	return slices.ContainsFunc(m.properties[hostNetworkProperty], func(value string) bool { return strings.EqualFold(value, "true") })
}

// isService tells a Kubernetes Service, whose address is translated before a policy sees the packet.
func (m *member) isService() bool { return m.namespace != "" && strings.HasSuffix(m.name, ".svc") }

func (m *member) isMachine() bool {
	return fact.IsMachine(m.id) && m.selector == nil
}

// covers reports whether the selector picks pods of the other member too.
func (m *member) covers(other *member) bool {
	return m != other && !other.onHostNetwork() && slices.ContainsFunc(other.variants, func(set labels.Set) bool { return m.selector.AsSelectorPreValidated().Matches(set) })
}

// sharesCluster holds unless both name their networks, and have none in common.
func (m *member) sharesCluster(other *member) bool {
	own := m.properties[networkProperty]
	others := other.properties[networkProperty]
	return len(own) == 0 || len(others) == 0 || slices.ContainsFunc(own, func(network string) bool { return slices.Contains(others, network) })
}

// blocks returns the declared ranges, or the address that is the node's id. One that cannot be read voids them all.
func (m *member) blocks() (blocks []netip.Prefix) {
	texts := strings.FieldsFunc(strings.Join(m.properties[cidrProperty], ","), isSeparator)
	if len(texts) == 0 {
		texts = []string{m.id}
	}
	for _, text := range texts {
		prefix, err := netip.ParsePrefix(text)
		if address, invalid := netip.ParseAddr(text); invalid == nil {
			prefix = netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen())
		} else if err != nil || prefix.Addr().Is4In6() {
			return nil
		}
		blocks = append(blocks, prefix.Masked())
	}
	return blocks
}

// protocols is both unless one is declared, since the map does not keep a connection's protocol.
func (m *member) protocols() []string {
	if declared := m.properties[protocolProperty]; len(declared) == 1 && slices.Contains([]string{"TCP", "UDP", "SCTP"}, strings.ToUpper(declared[0])) {
		return []string{strings.ToUpper(declared[0])}
	}
	return []string{"TCP", "UDP"}
}
