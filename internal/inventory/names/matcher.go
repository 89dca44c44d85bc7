package names

import (
	"maps"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Rule says why a name belongs to a node.
type Rule string

// The rules. A name that is its node's id has none.
const (
	ByInventory   Rule = "inventory"
	ByNamespace   Rule = "namespace"
	ByAnswer      Rule = "answered"
	ByMetrics     Rule = "metrics"
	ByAgent       Rule = "agent"
	ByDNS         Rule = "dns"
	BySidecar     Rule = "sidecar"
	ByWorkload    Rule = "workload"
	ServedSeveral Rule = "served_several"
)

var rulesOfRelations = map[calls.Relation]Rule{calls.Answers: ByAnswer, calls.Serves: ByMetrics, calls.Listens: ByAgent}

// match is the node of one stored name.
type match struct {
	// id is empty for a name that is no node.
	id  string
	how Rule
	// scoped says that the name may mean another node in each environment.
	scoped bool
	// several holds the services that answered for the name, if it joined none for that reason.
	several []string
	// presumed says that the name is a socket which only answers join to the node. It is suspect if none of them was on
	// its route.
	presumed, suspect bool
	// hop says that a proxy dialled the name, for callers who are known otherwise.
	hop bool
}

// matcher is the work of New. Services are matched first, since the other names lead to them.
type matcher struct {
	*workloads
	answers
	variants
	environments *environments
	// times are when the inventory is asked who held an address, in Unix seconds.
	times []int64
	// ids is by stored name, and network by a name in flow records, where that is not the id.
	ids, network map[string]match
	// kinds is by stored name too, and flowing by the names in flow records.
	kinds, flowing map[string]topology.Kind
}

func newMatcher(seen *Seen) *matcher {
	m := &matcher{
		workloads: newWorkloads(seen.Inventory), environments: newEnvironments(),
		variants: variants{
			spelt: choices{}, ports: choices{}, shortHosts: choices{}, parts: choices{}, databases: map[question][]calls.Mention{},
		},
		ids: map[string]match{}, network: map[string]match{}, kinds: map[string]topology.Kind{},
		flowing: seen.Nodes[calls.Network],
	}
	for p := seen.Span.From.Period(); !seen.Span.Empty() && p <= (seen.Span.To-1).Period() && len(m.times) < mostTimes; p++ {
		m.times = append(m.times, p.Range().From.Start().Unix(), p.Range().To.Start().Unix()-1)
	}
	var bindings []calls.Binding
	for layer := range calls.Layer(calls.Layers) {
		bindings = append(bindings, seen.Bindings[layer]...)
	}
	m.gather(seen, bindings)
	m.joinSidecars(bindings)
	m.learnAnswers(bindings, seen.Untraced)
	m.matchNetwork(seen.Nodes[calls.Network])
	m.matchServices(seen)
	m.passProxies()
	return m
}

// mostTimes covers a week of periods. An address that was named only later is the holder's at the range's start too.
const mostTimes = 56

func (m *matcher) gather(seen *Seen, bindings []calls.Binding) {
	for _, layer := range calls.CallLayers() {
		for name, kind := range seen.Nodes[layer] {
			calls.NoteKind(m.kinds, topology.NewEndpoint(kind, name, "", ""))
		}
	}
	for _, b := range bindings {
		if _, listed := m.kinds[b.Service]; !listed && b.Relation != calls.Resolves && b.Relation != calls.Overrules {
			m.kinds[b.Service] = topology.Service
		}
	}
	for name, kind := range seen.Nodes[calls.Network] {
		if _, long := m.stems[name]; !long && kind != topology.Address {
			m.fix(m.onNetwork(calls.ParseMention(name).Name))
		}
	}
	for stored, kind := range m.kinds {
		if name := calls.ParseMention(stored); isOwn(name) && (kind == topology.Service || kind.Intermediary()) {
			m.add(name)
		}
	}
	for stored := range m.kinds {
		m.noteVariant(calls.ParseMention(stored))
	}
	for _, b := range bindings {
		if b.Relation == calls.Answers {
			m.noteVariant(calls.ParseMention(b.Name))
		}
	}
}

func isOwn(name calls.Mention) bool { return name.Way == calls.Named || name.Way == calls.Sidecar }

func (m *matcher) matchNetwork(nodes map[string]topology.Kind) {
	for stored, kind := range nodes {
		name := calls.ParseMention(stored).Name
		found := match{how: ByInventory, scoped: true}
		if host, named := m.hostOf(name, kind); named {
			name = host
			found.how = ByDNS
		}
		if found.id = m.onNetwork(name); found.id != stored {
			m.network[stored] = found
		}
		if found.how == ByDNS {
			m.fix(found.id)
		}
	}
}

func (m *matcher) matchServices(seen *Seen) {
	var others []string
	for stored, kind := range m.kinds {
		if name := calls.ParseMention(stored); isOwn(name) {
			m.ids[stored] = m.service(name, kind)
		} else {
			others = append(others, stored)
		}
	}
	for layer, bindings := range seen.Bindings {
		for _, b := range bindings {
			if b.Relation == calls.Reports || b.Relation == calls.Houses {
				m.environments.reported(m.ids[b.Service].id, calls.ParseMention(b.Service).Environment, calls.Layer(layer))
			}
		}
	}
	// Whether a name has an answer does not depend on the environments, though the id of who answered does.
	unanswered := map[string]match{}
	for _, stored := range others {
		if found := m.other(calls.ParseMention(stored), m.kinds[stored]); !found.answered() {
			unanswered[stored] = found
		}
	}
	for _, matches := range []map[string]match{m.ids, m.network, unanswered} {
		for stored, found := range matches {
			if found.scoped {
				m.environments.named(found.id, calls.ParseMention(stored).Environment)
			}
		}
	}
	m.addEnvironments(m.ids)
	m.addEnvironments(m.network)
	matched := make(map[string]match, len(others))
	for _, stored := range others {
		matched[stored] = m.other(calls.ParseMention(stored), m.kinds[stored])
	}
	m.addEnvironments(matched)
	maps.Copy(m.ids, matched)
}

func (m match) answered() bool { return m.how == ByAnswer || m.how == ByMetrics || m.how == ByAgent }

func (m *matcher) addEnvironments(matches map[string]match) {
	for stored, found := range matches {
		suffix := suffixOf(calls.ParseMention(stored).Environment)
		if found.scoped && suffix != "" && (m.environments.split(found.id) || m.fixed[found.id+suffix]) {
			found.id += suffix
			matches[stored] = found
		}
	}
}

func (m *matcher) service(name calls.Mention, kind topology.Kind) match {
	if id, _ := m.declaredAt(name); id != "" {
		return match{id: id, how: ByInventory}
	}
	if host, named := m.hosts.only(name.Name); named {
		return match{id: m.onNetwork(host), how: ByDNS}
	}
	if !isService(kind) {
		return m.plain(name.Name)
	}
	found := match{id: m.of(name), how: ByNamespace, scoped: kind != topology.External}
	_, known := m.known(name.Name)
	switch _, beside := m.same[name.Name]; {
	case name.Way == calls.Sidecar || beside:
		found.how = BySidecar
	case known:
		found.how = ByInventory
	case len(bareOf(found.id)) < len(bareOf(name.Name)):
		found.how = ByWorkload
	}
	return found
}

// other matches a name that one service used for another.
func (m *matcher) other(routed calls.Mention, kind topology.Kind) match {
	name := routed.WithoutRoute()
	declared, exact := m.declaredAt(name)
	if exact {
		return match{id: declared, how: ByInventory}
	}
	if name.Way == calls.Peer && (m.exists(name.Name) || m.exists(inNamespace(name.Namespace, name.Name))) {
		return m.service(name, kind)
	}
	found := match{id: declared, how: ByInventory}
	if declared == "" {
		found = m.unanswered(name, kind)
	}
	ids, relation := m.answeringRoute(routed)
	if relation != 0 {
		return m.presume(match{id: ids[0], how: rulesOfRelations[relation]}, routed, found)
	}
	if len(ids) > 1 && found.how == "" {
		found.how = ServedSeveral
		found.several = ids
	}
	return found
}

func (m *matcher) unanswered(name calls.Mention, kind topology.Kind) match {
	switch name.Way {
	case calls.Host:
		return m.host(name, kind)
	case calls.Loopback:
		return m.loopback(name)
	case calls.Store:
		return m.store(name)
	case calls.Account:
		if id, found := m.accounts.only(name.Name); found {
			return match{id: id, how: ByInventory, scoped: true}
		}
	case calls.RPC:
		return m.plain(name.Name)
	}
	return m.service(name, kind)
}
