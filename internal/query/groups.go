package query

import (
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// noValue names the group of the nodes that lack the property.
const noValue = "(none)"

// groupName gives a node with several values a group for that set, so that its traffic counts in one place.
func groupName(values []string) string {
	switch len(values) {
	case 0:
		return noValue
	case 1:
		return values[0]
	}
	return strings.Join(slices.Sorted(slices.Values(values)), ", ")
}

// grouping sorts endpoints into groups by a property.
type grouping struct {
	property string
	expand   []string
	groups   map[string]*group
	// expanded holds the group of each node that is shown by itself.
	expanded map[string]string
}

type group struct {
	values  []string
	members map[string]subject
}

func newGrouping(scope *Scope) *grouping {
	return &grouping{property: scope.GroupBy, expand: scope.Expand, groups: map[string]*group{}, expanded: map[string]string{}}
}

// place returns the id of the subject's group, or false if it is shown by itself.
func (g *grouping) place(s subject) (string, bool) {
	if s.endpoint.Kind() == topology.Internet {
		return "", false
	}
	values := s.values(g.property)
	id := groupName(values)
	if slices.Contains(g.expand, id) {
		if earlier, found := g.expanded[s.endpoint.Node()]; !found || id < earlier {
			g.expanded[s.endpoint.Node()] = id
		}
		return "", false
	}
	if len(g.expand) > 0 { // a team is often named like one of its services
		id = g.property + "=" + id
	}
	if g.groups[id] == nil {
		g.groups[id] = &group{values: values, members: map[string]subject{}}
	}
	g.groups[id].members[s.endpoint.Node()] = s
	return id, true
}

func (g *grouping) node(id string) servicemap.Node {
	group := g.groups[id]
	node := servicemap.Node{
		ID: id, Kind: servicemap.GroupKind, Properties: map[string]servicemap.Values{}, Members: len(group.members), Health: map[string]int{},
	}
	if len(group.values) > 0 {
		node.Properties[g.property] = group.values
	}
	for _, member := range group.members {
		if health := member.values("health"); len(health) > 0 {
			node.Health[groupName(health)]++
		}
	}
	return node
}
