package names

import (
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/calls"
)

// A gateway's socket may lead to a traced service and to one that sends no spans. Bindings show only the first, since
// a call that waits for its answer looks like one that will get none. So counts decide, and Seen.Untraced brings the verdict.

// untracedService stands among the services that answered for a name. It is no node.
const untracedService = "one that sends no spans"

// answeringRoute is answering, but goes by the route where a socket also leads to a service that sends no spans.
func (m *matcher) answeringRoute(routed calls.Mention) (ids []string, by calls.Relation) {
	name := routed.WithoutRoute()
	untraced := func(a answer) bool { return a.service == untracedService }
	if routed.Route != 0 && slices.ContainsFunc(m.answersFor(name), untraced) {
		if ids, by := m.answering(routed); by != 0 {
			return ids, by
		}
	}
	return m.answering(name)
}

// presume says how far an answered name may be doubted. Otherwise is its match if nothing had answered.
func (m *matcher) presume(answered match, name calls.Mention, otherwise match) match {
	same := answered.id == otherwise.id || answered.id == otherwise.id+suffixOf(name.Environment)
	answered.presumed = answered.how == ByAnswer && name.Dialled() && !same
	if answered.presumed && name.Route != 0 && otherwise.id != "" && !namedAfter(name, answered.id) {
		onRoute, _ := m.answering(name)
		answered.suspect = len(onRoute) == 0
	}
	return answered
}

// namedAfter reports whether a host is like cart-svc.corp for the service cart, and so is most likely its own.
func namedAfter(host calls.Mention, id string) bool {
	label, _, _ := strings.Cut(strings.ToLower(host.Name), ".")
	service, _, _ := strings.Cut(strings.ToLower(bareOf(id)), "@")
	return strings.Contains(label, service)
}

// Suspects lists the stored names that are joined to a service which never answered on their route.
func (n *Names) Suspects() []string { return n.suspects }

// IsSuspect reports whether a stored name is among the Suspects.
func (n *Names) IsSuspect(stored string) bool { return n.matches[stored].suspect }

func suspectsIn(matches map[string]match) (suspects []string) {
	for stored, found := range matches {
		if found.suspect {
			suspects = append(suspects, stored)
		}
	}
	slices.Sort(suspects)
	return suspects
}
