package names

import (
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// answers holds who was seen to answer for each name.
type answers struct {
	by map[question][]answer
	// addresses holds what DNS said of each name, and hosts the names of each address.
	addresses map[string][]string
	hosts     choices
}

// question is a name in one spelling.
type question struct {
	way  calls.Way
	name string
	port int
	// route is zero for all routes.
	route uint8
}

// anyPort stands for all the ports of a name.
const anyPort = -1

type answer struct {
	relation calls.Relation
	// environment is the caller's, and service a stored name.
	environment, service string
}

func (m *matcher) learnAnswers(bindings []calls.Binding, untraced []string) {
	m.answers = answers{by: map[question][]answer{}, addresses: map[string][]string{}, hosts: choices{}}
	for _, stored := range untraced {
		m.learnAnswer(calls.ParseMention(stored).WithoutRoute(), calls.Answers, untracedService)
	}
	for _, b := range bindings {
		switch b.Relation {
		case calls.Resolves:
			m.addresses[b.Name] = append(m.addresses[b.Name], b.Service)
			m.hosts.add(b.Service, b.Name)
		case calls.Answers, calls.Serves, calls.Listens:
			name := calls.ParseMention(b.Name)
			m.learnAnswer(name.WithoutRoute(), b.Relation, b.Service)
			if name.Route != 0 {
				m.learnAnswer(name, b.Relation, b.Service)
			}
		}
	}
}

func (m *matcher) learnAnswer(name calls.Mention, relation calls.Relation, service string) {
	found := answer{relation, name.Environment, service}
	for _, q := range m.spellings(name) {
		m.note(q, found)
		q.port = anyPort
		m.note(q, found)
	}
}

func (a *answers) note(q question, found answer) {
	const enough = 16 // to tell that a name has served several in some environment
	if known := a.by[q]; len(known) < enough && !slices.Contains(known, found) {
		a.by[q] = append(known, found)
	}
}

// spellings lists the forms under which a name is looked up, the most exact first.
func (m *matcher) spellings(name calls.Mention) (all []question) {
	add := func(way calls.Way, text string) {
		if text != "" {
			all = append(all, question{way, text, int(name.Port), name.Route})
		}
	}
	switch name.Way {
	case calls.Loopback:
		if name.Part != "" {
			add(calls.Loopback, "on "+name.Part)
		}
		add(calls.Loopback, "from "+bareOf(name.Caller))
	case calls.Host:
		host, _ := m.canonical(name)
		add(calls.Host, host)
	case calls.Account:
		add(calls.Account, name.Name)
	default:
		if name.Namespace != "" {
			add(name.Way, inNamespace(name.Namespace, name.Name))
		}
		add(name.Way, name.Name)
	}
	return all
}

// answering returns the services that were seen to answer for a name, by the best evidence that names one.
// Calls come before agents, which see a proxy where calls show the service behind it. The relation is zero
// unless one service is the answer.
func (m *matcher) answering(name calls.Mention) (ids []string, by calls.Relation) {
	seen := m.answersFor(name)
	for _, fromAgents := range []bool{false, true} {
		var found []string
		var relation calls.Relation
		for _, a := range inEnvironment(seen, name.Environment, fromAgents) {
			if id := m.idOf(a); id != "" && !slices.Contains(found, id) {
				found = append(found, id)
				relation = a.relation
			}
		}
		if len(found) == 1 && found[0] != untracedService {
			return found, relation
		}
		ids = append(ids, found...)
	}
	slices.Sort(ids)
	return slices.Compact(ids), 0
}

func (m *matcher) idOf(a answer) string {
	if a.service == untracedService {
		return untracedService
	}
	return m.ids[a.service].id
}

func (m *matcher) answersFor(name calls.Mention) []answer {
	for _, q := range m.spellings(name) {
		seen := m.at(q)
		for _, address := range m.addresses[q.name] {
			if q.way == calls.Host && q.port != 0 {
				seen = append(slices.Clip(seen), m.by[question{calls.Host, address, q.port, q.route}]...)
			}
		}
		if len(seen) > 0 {
			return seen
		}
	}
	// Metrics often lack the namespace that spans have.
	if name.Way == calls.Host && !strings.ContainsAny(name.Name, "./:") && name.Namespace == "" {
		if host, found := m.shortHosts.only(name.Name); found {
			return m.at(question{calls.Host, host, int(name.Port), name.Route})
		}
	}
	return nil
}

// at takes a name with no port for any port of it, and the other way round.
func (a *answers) at(q question) []answer {
	if q.port == 0 {
		q.port = anyPort
	}
	if seen := a.by[q]; len(seen) > 0 || q.way == calls.Loopback {
		return seen
	}
	q.port = 0
	return a.by[q]
}

// inEnvironment prefers what callers in the same environment saw. A name may mean another service in each.
func inEnvironment(all []answer, environment string, fromAgents bool) []answer {
	var same, unknown []answer
	for _, a := range all {
		switch {
		case (a.relation == calls.Listens) != fromAgents:
		case suffixOf(a.environment) == suffixOf(environment):
			same = append(same, a)
		case a.environment == "" || environment == "":
			unknown = append(unknown, a)
		}
	}
	if len(same) > 0 {
		return same
	}
	return unknown
}

// hostOf returns the one DNS name of an unnamed address, if it has one.
func (a *answers) hostOf(name string, kind topology.Kind) (string, bool) {
	if kind != topology.Address {
		return "", false
	}
	return a.hosts.only(name)
}
