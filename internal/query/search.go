package query

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// The ranks of matches, best first.
const (
	wholeName = iota
	heldAddress
	startOfName
	partOfName
	partOfAlias
	wholeValue
	partOfValue
)

// beginWithNodes starts an inquiry that has learned the properties of every known node.
func (e *Engine) beginWithNodes(ctx context.Context, scope Scope) (*inquiry, map[string]topology.Kind, error) {
	q, err := e.begin(ctx, scope)
	if err != nil {
		return nil, nil, err
	}
	kinds, err := q.known()
	if err != nil {
		return nil, nil, err
	}
	return q, kinds, q.learn(endpointsOf(kinds))
}

// Search finds nodes by a part of a name, alias or property value, by an address, or by PROPERTY=VALUE.
// The empty text finds them all.
func (e *Engine) Search(ctx context.Context, scope Scope, text string) (*servicemap.Matches, error) {
	q, kinds, err := e.beginWithNodes(ctx, scope)
	if err != nil {
		return nil, err
	}
	matcher := newMatcher(text, q.env.Directory.Inventory())
	var found []match
	for endpoint := range endpointsOf(kinds) {
		if node := q.subject(endpoint); q.lists(node) {
			if rank, how := matcher.match(node); how != "" {
				found = append(found, match{node, rank, how})
			}
		}
	}
	sortByKey(found, (*match).key)
	page, next := cut(q.Page, found, (*match).key)
	answer := &servicemap.Matches{
		Range: q.timeRange(), Total: len(found), Matches: make([]servicemap.Match, len(page)), Suggestions: []string{}, Status: q.status(next),
	}
	for i, m := range page {
		answer.Matches[i] = servicemap.Match{Node: m.node(), Matched: m.how}
	}
	if len(found) == 0 {
		answer.Suggestions = suggest(text, kinds)
	}
	return answer, nil
}

type match struct {
	subject
	rank uint64
	how  string
}

func (m *match) key() Key { return Key{Rank: m.rank, First: m.endpoint.Name()} }

type matcher struct {
	text      string
	inventory *inventory.Inventory
	holders   []string
	// condition is empty unless the text is one.
	condition Filter
}

func newMatcher(text string, inventory *inventory.Inventory) *matcher {
	m := &matcher{text: strings.ToLower(strings.TrimSpace(text)), inventory: inventory}
	address, err := netip.ParseAddr(m.text)
	if withPort, invalid := netip.ParseAddrPort(m.text); invalid == nil {
		address = withPort.Addr()
		err = nil
	}
	if err == nil {
		m.text = address.Unmap().String()
		m.holders = inventory.HoldersOf(address.Unmap())
	}
	m.condition, _ = ParseFilter([]string{m.text})
	return m
}

// match returns an empty reason for a node that does not match.
func (m *matcher) match(node subject) (rank uint64, how string) {
	id := node.endpoint.Name()
	switch lower := strings.ToLower(id); {
	case lower == m.text:
		return wholeName, "name"
	case slices.Contains(m.holders, id):
		return heldAddress, "address"
	case strings.HasPrefix(lower, m.text):
		return startOfName, "name"
	case m.isIn(lower):
		return partOfName, "name"
	case len(m.condition) > 0 && node.meetsAll(m.condition):
		return wholeValue, "property " + m.condition[0].Property
	}
	if service := m.inventory.Service(id); service != nil && slices.ContainsFunc(service.Aliases, m.isIn) {
		return partOfAlias, "alias"
	}
	for _, property := range node.properties.GetList() {
		if slices.ContainsFunc(property.Values, func(value string) bool { return strings.EqualFold(value, m.text) }) {
			return wholeValue, "property " + property.Name
		}
		if how == "" && slices.ContainsFunc(property.Values, m.isIn) {
			how = "property " + property.Name
		}
	}
	return partOfValue, how
}

func (m *matcher) isIn(text string) bool { return strings.Contains(strings.ToLower(text), m.text) }
