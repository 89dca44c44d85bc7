package query

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/base/spelling"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// shortValue is the length up to which any two values, such as tiers, look alike.
const shortValue = 2

// misspeltValues has a note for each value in a filter or Expand that no node has, though one has a similar value.
func (q *inquiry) misspeltValues() (notes []string) {
	for _, condition := range slices.Concat(q.Filter, q.Hide, Filter{{Property: q.GroupBy, Values: q.Expand}}) {
		if len(condition.Values) == 0 {
			continue
		}
		held := q.valuesOf(condition.Property)
		for _, value := range condition.Values {
			similar := spelling.Suggest(value, maps.Keys(held))
			if len(value) > shortValue && len(similar) > 0 && !strings.EqualFold(similar[0], value) {
				notes = append(notes, fmt.Sprintf("No node here has %s=%s%s", condition.Property, value, spelling.Hint(similar)))
			}
		}
	}
	return notes
}

// keep lets the notes go by a node whose properties did not come from learn.
func (q *inquiry) keep(node subject) {
	if q.properties == nil {
		q.properties = map[string]*messages.Properties{}
	}
	q.properties[node.endpoint.Node()] = node.properties
}

// valuesOf is empty for what an endpoint says of itself, since the nodes' properties need not hold all of that.
func (q *inquiry) valuesOf(property string) map[string]bool {
	held := map[string]bool{}
	if slices.Contains([]string{"kind", "zone", "network"}, strings.ToLower(property)) {
		return held
	}
	for id, properties := range q.properties {
		values := subject{endpointOf(id, topology.Service), properties}.values(property)
		for _, value := range values {
			held[value] = true
		}
		held[groupName(values)] = true
	}
	return held
}
