package query

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/servicemap"
)

const listedValues = 500

// Properties lists the properties that the nodes have, with the commonest values of each.
func (e *Engine) Properties(ctx context.Context, scope Scope) (*servicemap.PropertyList, error) {
	q, kinds, err := e.beginWithNodes(ctx, scope)
	if err != nil {
		return nil, err
	}
	nodes := map[string]int{}
	values := map[string]map[string]int{}
	for endpoint := range endpointsOf(kinds) {
		node := q.subject(endpoint)
		if !q.lists(node) {
			continue
		}
		for _, property := range node.properties.GetList() {
			nodes[property.Name]++
			if values[property.Name] == nil {
				values[property.Name] = map[string]int{}
			}
			for _, value := range property.Values {
				values[property.Name][value]++
			}
		}
	}
	names, next := cut(q.Page, slices.Sorted(maps.Keys(nodes)), func(name *string) Key { return Key{First: *name} })
	list := &servicemap.PropertyList{Range: q.timeRange(), Properties: make([]servicemap.PropertyUse, len(names)), Status: q.status(next)}
	for i, name := range names {
		list.Properties[i] = servicemap.PropertyUse{Name: name, Nodes: nodes[name], Distinct: len(values[name]), Values: commonest(values[name])}
	}
	return list, nil
}

func commonest(counts map[string]int) []servicemap.ValueUse {
	uses := make([]servicemap.ValueUse, 0, len(counts))
	for value, nodes := range counts {
		uses = append(uses, servicemap.ValueUse{Value: value, Nodes: nodes})
	}
	slices.SortFunc(uses, func(a, b servicemap.ValueUse) int {
		return cmp.Or(cmp.Compare(b.Nodes, a.Nodes), cmp.Compare(a.Value, b.Value))
	})
	return uses[:min(len(uses), listedValues)]
}
