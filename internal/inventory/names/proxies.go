package names

import "github.com/svcmap/svcmap/internal/graph/calls"

// passProxies marks the calls that proxies count as their own, where flow records or an access log show whose they were.
func (m *matcher) passProxies() {
	type backend struct{ id, program string }
	logged := map[backend]bool{}
	hops := map[string]calls.Mention{}
	for stored, found := range m.ids {
		switch name := calls.ParseMention(stored); {
		case name.Way != calls.Host || name.Part == "":
		case name.Caller == "":
			logged[backend{found.id, name.Part}] = true
		default:
			hops[stored] = name
		}
	}
	for stored, name := range hops {
		found := m.ids[stored]
		proxy := m.of(calls.Mention{Name: name.Caller})
		found.hop = logged[backend{found.id, name.Part}] || m.flowing[proxy].Intermediary()
		m.ids[stored] = found
	}
}

// IsHop reports whether a stored call is a proxy's own half of calls that the map shows whole.
func (n *Names) IsHop(stored calls.Key) bool { return n.matches[stored.Callee.Name()].hop }
