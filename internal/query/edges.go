package query

import (
	"iter"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

// edgeList builds the edges of an answer, one caller at a time. Every edge that a user sees is made here.
type edgeList struct {
	q *inquiry
	// wanted, if set, picks links once they are counted.
	wanted func(*topology.Link) bool

	edges []servicemap.Edge
	// calls holds what the edges' blocks of each call layer were made from.
	calls    [calls.Layers][]*calls.Edge
	kinds    map[string]topology.Kind
	grouping *grouping
	unnamed  unnamedTraffic
	// rivalled holds the links that the rivals touch.
	rivals   topology.Rivals
	rivalled []topology.Counted

	flows  []topology.Flow
	links  []topology.Counted
	merged []topology.Edge
}

func (q *inquiry) newEdgeList(wanted func(*topology.Link) bool) *edgeList {
	return &edgeList{q: q, wanted: wanted, edges: []servicemap.Edge{}, kinds: map[string]topology.Kind{}, grouping: newGrouping(&q.Scope)}
}

// edgesFrom returns the edges that the callers' wanted links make in a view, sorted by source and target.
// If all those links go to known callees, naming them spares a hub the counting of its others.
func (q *inquiry) edgesFrom(
	callers []string, view topology.View, wanted func(*topology.Link) bool, callees ...string,
) (*edgeList, error) {
	list := q.newEdgeList(wanted)
	details := everything
	if q.brief {
		details = countsOnly
	}
	_, err := list.read(callers, view, details, callees)
	return list, err
}

// read fills the list, and returns the calls that it was made from.
func (l *edgeList) read(callers []string, view topology.View, wanted detail, callees []string) (tables, error) {
	q := l.q
	request := &messages.GetCounted{
		Selection: q.selection(topology.Out, view), Places: q.goesBy("zone") || q.goesBy("network"), Addresses: q.OpenInternet || q.goesBy("id"),
	}
	const fewCallees = 16
	if len(callees) <= fewCallees && !slices.Contains(callees, topology.InternetNode) {
		request.Callees = callees
	}
	seen, err := q.readCalls(callers, topology.Out, view, wanted, func() error { return l.addFlows(callers, request) })
	if err == nil {
		err = q.addOpenGaps(&seen, callers, l.wanted == nil, topology.Out, view)
	}
	if err == nil {
		err = l.addCalls(seen)
	}
	l.markMonitoring()
	sortByKey(l.edges, nameKey)
	return seen, err
}

// allEdges returns the edges of the whole map.
func (q *inquiry) allEdges() (*edgeList, error) {
	callers, err := q.callers()
	if err != nil {
		return nil, err
	}
	return q.edgesFrom(callers, q.View, nil)
}

// addFlows adds the edges of the network layer.
func (l *edgeList) addFlows(callers []string, request *messages.GetCounted) (err error) {
	if l.rivals, err = l.q.rivals(); err != nil && !l.q.doWithout(calls.Network, err) {
		return err
	}
	err = l.q.readCounted(callers, request, l.add)
	l.merge()
	if err != nil {
		return err
	}
	return l.markDoubled(topology.View(request.Selection.View))
}

// add takes blocks that each hold all of one caller's links, counted.
func (l *edgeList) add(blocks []*messages.Links) error {
	if l.q.needsProperties() {
		if err := l.q.learn(endpointsIn(blocks)); err != nil {
			return err
		}
	}
	if l.q.GroupBy == "" && l.wanted == nil {
		links := 0
		for _, block := range blocks {
			links += len(block.GetPeers())
		}
		if links > cap(l.edges)-len(l.edges) { // append would grow a long list by many small steps
			l.edges = slices.Grow(l.edges, max(links, len(l.edges)))
		}
	}
	for _, block := range blocks {
		l.flows = topology.AppendFlows(l.flows[:0], block, topology.Out)
		for i := range l.flows {
			l.addLink(&l.flows[i].Link, l.flows[i].Ends[topology.AtCaller])
		}
		if l.q.GroupBy == "" {
			l.merge()
		} else {
			l.flows = nil // the links point into them until a group's callers have all been seen
		}
	}
	return nil
}

func (l *edgeList) keeps(link *topology.Link) bool {
	return (l.wanted == nil || l.wanted(link)) && (!l.q.needsProperties() || l.q.keeps(l.q.subject(link.Caller), l.q.subject(link.Callee)))
}

func (l *edgeList) addLink(link *topology.Link, counts topology.Counts) {
	if !l.keeps(link) {
		return
	}
	counted := topology.Counted{Link: link, Source: l.node(link.Caller), Target: l.node(link.Callee), Counts: counts}
	l.links = append(l.links, counted)
	if len(l.rivals) > 0 && l.rivals.Touch(link) {
		own := *link // the flows are reused
		counted.Link = &own
		l.rivalled = append(l.rivalled, counted)
	}
	l.unnamed.add(link, counts.Bytes)
}

// merge turns the waiting links into edges.
func (l *edgeList) merge() {
	l.merged = topology.Edges(l.merged[:0], l.links)
	l.links = l.links[:0]
	traffic := make([]servicemap.Traffic, len(l.merged))
	for i, edge := range l.merged {
		traffic[i] = servicemap.Traffic(edge.Counts)
		l.edges = append(l.edges, servicemap.Edge{
			Source: edge.Source, Target: edge.Target, Ports: edge.Ports, Via: slices.DeleteFunc(edge.Via, topology.IsBetween),
			Inferred: edge.Inferred, Confidence: edge.Confidence, Uncertain: showDoubts(edge.Doubts),
			Network: &traffic[i], TimedOut: edge.TimedOut,
		})
	}
}

// node returns the id that an endpoint is listed under, and remembers what it is.
func (l *edgeList) node(endpoint topology.Endpoint) string {
	if l.q.GroupBy != "" {
		if id, grouped := l.grouping.place(l.q.subject(endpoint)); grouped {
			return id
		}
	}
	if l.q.OpenInternet && endpoint.Kind() == topology.Internet {
		l.kinds[endpoint.Name()] = topology.Internet
		return endpoint.Name()
	}
	topology.NoteKind(l.kinds, endpoint)
	return endpoint.Node()
}

// describe returns some of the list's nodes with their properties and health, sorted.
func (l *edgeList) describe(ids map[string]bool) ([]servicemap.Node, error) {
	kinds := maps.Clone(l.kinds)
	maps.DeleteFunc(kinds, func(id string, _ topology.Kind) bool { return !ids[id] })
	err := l.q.learn(endpointsOf(kinds))
	nodes := make([]servicemap.Node, 0, len(ids))
	for _, id := range slices.Sorted(maps.Keys(ids)) {
		if kind, single := kinds[id]; single {
			node := l.q.subject(endpointOf(id, kind)).node()
			node.Group = l.grouping.expanded[id]
			nodes = append(nodes, node)
		} else if l.grouping.groups[id] != nil {
			nodes = append(nodes, l.grouping.node(id))
		}
	}
	if err != nil {
		return nodes, err
	}
	return nodes, l.q.addHealth(nodes)
}

func endsOf(edges []servicemap.Edge) map[string]bool {
	ends := map[string]bool{}
	for i := range edges {
		if i == 0 || edges[i].Source != edges[i-1].Source {
			ends[edges[i].Source] = true
		}
		ends[edges[i].Target] = true
	}
	return ends
}

func endpointsIn(blocks []*messages.Links) iter.Seq[topology.Endpoint] {
	return func(yield func(topology.Endpoint) bool) {
		for _, block := range blocks {
			for _, endpoint := range slices.Concat(block.GetSelves(), block.GetPeers()) {
				if !yield(topology.Endpoint(endpoint)) {
					return
				}
			}
		}
	}
}
