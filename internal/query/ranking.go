package query

import (
	"context"
	"maps"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// TopServices returns a page of the map's nodes with the sums of the edges to them, in the scope's order.
// The filter picks the nodes, and leaves out none of their callers unless it is for both ends.
func (e *Engine) TopServices(ctx context.Context, scope Scope) (*servicemap.ServiceRanking, error) {
	q, err := e.begin(ctx, scope)
	if err != nil {
		return nil, err
	}
	r := &ranking{list: q.newEdgeList(nil), rows: map[string]*servicemap.RankedService{}}
	if err := r.read(); err != nil {
		return nil, err
	}
	r.addFlows()
	for _, layer := range calls.CallLayers() {
		if err := r.addCalls(layer); err != nil {
			return nil, err
		}
	}
	all := make([]servicemap.RankedService, 0, len(r.rows))
	for _, row := range r.rows {
		_, failing := row.Calls().Failing()
		row.ErrorRate = rounded(failing.ErrorRate())
		all = append(all, *row)
	}
	sortByKey(all, q.Order.serviceKey)
	page, next := cut(q.Page, all, q.Order.serviceKey)
	err = r.describe(page)
	return &servicemap.ServiceRanking{Range: q.timeRange(), Services: page, Total: len(all), Status: q.status(next)}, err
}

// ranking sums a list's edges by their callees.
type ranking struct {
	list *edgeList
	seen tables
	rows map[string]*servicemap.RankedService
}

func (r *ranking) row(id string) *servicemap.RankedService {
	if r.rows[id] == nil {
		r.rows[id] = &servicemap.RankedService{Node: servicemap.Node{ID: id}}
	}
	return r.rows[id]
}

// read fills the list with the edges to the wanted nodes, and starts a row for those that nobody calls.
func (r *ranking) read() error {
	q := r.list.q
	filtered := len(q.Filter) > 0
	if filtered {
		r.list.wanted = r.wants
	}
	callers, err := q.callers()
	if err != nil {
		return err
	}
	if r.seen, err = r.list.read(callers, q.View, everythingAndServed, nil); err != nil {
		return err
	}
	for i := 0; i < len(r.list.edges) && !filtered; i++ {
		r.row(r.list.edges[i].Source)
	}
	lone, err := r.list.lone()
	for _, id := range lone {
		r.row(id)
	}
	return err
}

// wants goes by the link's own ends, since a group may have members that the filter leaves out.
func (r *ranking) wants(link *topology.Link) bool {
	q := r.list.q
	caller := q.subject(link.Caller)
	callee := q.subject(link.Callee)
	if q.keeps(caller, callee) && q.lists(caller) {
		r.row(r.list.node(link.Caller))
	}
	return q.lists(callee)
}

func (r *ranking) addFlows() {
	for i := range r.list.edges {
		edge := &r.list.edges[i]
		row := r.row(edge.Target)
		if edge.Source != edge.Target {
			row.Callers++
			if edge.Inferred {
				row.InferredCallers++
			}
		}
		if edge.Network == nil {
			continue
		}
		if row.Network == nil {
			row.Network = &servicemap.Traffic{}
		}
		row.Network.Bytes = saturate.Add(row.Network.Bytes, edge.Network.Bytes)
		row.Network.Packets = saturate.Add(row.Network.Packets, edge.Network.Packets)
	}
}

func (r *ranking) addCalls(layer calls.Layer) error {
	sums := map[string]*calls.Edge{}
	for _, edge := range r.list.calls[layer] {
		sumAt(sums, edge.Target).Merge(edge)
	}
	served, err := r.served(layer)
	for id, own := range served {
		// The edges know of calls that never arrived, so they stand unless most requests came from callers unseen.
		if sums[id] == nil || sums[id].Requests < own.Requests/2 {
			sums[id] = own
		}
	}
	for id, sum := range sums {
		row := r.row(id)
		*blockOf(layer, &row.IPC, &row.Trace) = showSums(sum)
	}
	return err
}

// served sums what the wanted nodes say that they handled. Of a node's reporters, the one that saw most counts.
func (r *ranking) served(layer calls.Layer) (map[string]*calls.Edge, error) {
	q := r.list.q
	table := r.seen[layer]
	if q.View != topology.Resolved || q.BothEnds || len(q.Hide) > 0 { // they cannot be told apart by caller
		return nil, nil
	}
	most := map[topology.Endpoint]*calls.Stats{}
	for _, key := range table.Keys() {
		if key.Side == calls.Served && (most[key.Callee] == nil || table[key].Requests > most[key.Callee].Requests) {
			most[key.Callee] = table[key]
		}
	}
	if q.needsProperties() {
		if err := q.learn(maps.Keys(most)); err != nil {
			return nil, err
		}
	}
	sums := map[string]*calls.Edge{}
	for node, stats := range most {
		if q.lists(q.subject(node)) {
			sumAt(sums, r.list.node(node)).Stats.Merge(stats)
		}
	}
	return sums, nil
}

func sumAt(sums map[string]*calls.Edge, id string) *calls.Edge {
	if sums[id] == nil {
		sums[id] = &calls.Edge{}
	}
	return sums[id]
}

// describe gives the nodes of a page their kinds, properties and health.
func (r *ranking) describe(page []servicemap.RankedService) error {
	ids := make(map[string]bool, len(page))
	places := make(map[string]int, len(page))
	for i := range page {
		ids[page[i].ID] = true
		places[page[i].ID] = i
	}
	nodes, err := r.list.describe(ids)
	for _, node := range nodes {
		page[places[node.ID]].Node = node
	}
	return err
}
