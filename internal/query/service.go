package query

import (
	"context"
	"slices"
	"time"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/graph/properties"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

// Service returns a node's details.
func (e *Engine) Service(ctx context.Context, scope Scope, id string) (*servicemap.Service, error) {
	q, node, err := e.beginAt(ctx, scope, id)
	if err != nil {
		return nil, err
	}
	q.showHopsFor(node)
	service := &servicemap.Service{Range: q.timeRange(), Aliases: []string{}}
	if declared := q.env.Directory.Inventory().Service(id); declared != nil {
		service.Aliases = orEmpty(declared.Aliases)
	}
	if service.Callers, service.Ports, err = q.side(id, topology.In); err != nil {
		return nil, err
	}
	if service.Dependencies, _, err = q.side(id, topology.Out); err != nil {
		return nil, err
	}
	histories, err := ask[*messages.PropertyHistory](q, actors.Each([]string{id}, &messages.GetPropertyHistory{}))
	if err != nil {
		return nil, err
	}
	shown, err := q.show([]topology.Endpoint{node})
	if err != nil {
		return nil, err
	}
	service.Node = shown[0]
	service.History = nodeChanges(id, histories[0], 0)
	service.Status = q.status("")
	return service, nil
}

// side counts a node's peers on one side, and lists the ports of those links.
func (q *inquiry) side(id string, side topology.Side) (int, []int, error) {
	peers := map[string]bool{}
	ports := []int{}
	err := q.readLinks([]string{id}, q.selection(side, q.View), func(blocks []*messages.Links) error {
		for flow := range topology.Flows(blocks[0], side) {
			_, peer := side.Ends(&flow.Link)
			peers[peer.Node()] = true
			if flow.Port != 0 {
				ports = append(ports, int(flow.Port))
			}
		}
		return nil
	})
	if err != nil {
		return 0, nil, err
	}
	seen, err := q.readCalls([]string{id}, side, q.View, countsOnly, nil)
	for _, table := range seen {
		for key := range table {
			_, peer := side.Ends(key.Link())
			peers[peer.Node()] = true
		}
	}
	slices.Sort(ports)
	return len(peers), slices.Compact(ports), err
}

// nodeChanges returns the changes of a history, from the one with an index.
func nodeChanges(id string, history *messages.PropertyHistory, from int) []servicemap.NodeChange {
	changes := []servicemap.NodeChange{}
	for i := max(from, 0); i < len(history.GetTimes()); i++ {
		var before *messages.Properties
		if i > 0 {
			before = history.Properties[i-1]
		}
		changes = append(changes, servicemap.NodeChange{
			ID: id, Time: time.UnixMilli(history.Times[i]).UTC(), Changes: propertyChanges(before, history.Properties[i]),
		})
	}
	return changes
}

func propertyChanges(before, after *messages.Properties) []servicemap.PropertyChange {
	changes := []servicemap.PropertyChange{}
	for _, changed := range properties.Diff(before, after).List {
		changes = append(changes, servicemap.PropertyChange{
			Name: changed.Name, Before: orEmpty(properties.Values(before, changed.Name)), After: orEmpty(changed.Values),
		})
	}
	return changes
}
