package query

import (
	"maps"
	"slices"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

// seriesOf picks the links and calls that a series sums.
type seriesOf struct {
	callers []string
	// peer is where they all lead, unless it is empty.
	peer   string
	wanted func(*topology.Link) bool
	// cuts is as in messages.Selection.
	cuts []uint32
	// latency costs the entities a second decoding of each sheet.
	latency bool
}

// series sums the callers' wanted links and calls by step of time.
func (q *inquiry) series(of seriesOf) ([]servicemap.Point, error) {
	of.cuts = q.steps()
	var flows map[uint32]topology.Counts
	var tables [calls.Layers]map[uint32]calls.Table
	err := q.together(func() (err error) {
		flows, err = q.flowSeries(of)
		return err
	}, func(q *inquiry, l calls.Layer) (err error) {
		tables[l], err = q.callSeries(l, of)
		return err
	})
	steps := map[uint32]*servicemap.Point{}
	at := func(w uint32) *servicemap.Point {
		if steps[w] == nil {
			steps[w] = of.emptyPoint(w, q.timeRange())
		}
		return steps[w]
	}
	for w, counts := range flows {
		at(w).Network = new(servicemap.Traffic(counts))
	}
	for _, layer := range calls.CallLayers() {
		for w, table := range tables[layer] {
			if edges := table.Read(); len(edges) > 0 {
				point := at(w)
				*blockOf(layer, &point.IPC, &point.Trace) = showSums(sumEdges(edges))
			}
		}
	}
	points := make([]servicemap.Point, 0, len(steps))
	for _, w := range slices.Sorted(maps.Keys(steps)) {
		points = append(points, *steps[w])
	}
	return points, err
}

func (of seriesOf) emptyPoint(w uint32, asked servicemap.Range) *servicemap.Point {
	to := w + 1
	if i, found := slices.BinarySearch(of.cuts, w); found {
		to = of.cuts[i+1]
	}
	step := asked.Within(servicemap.Range{From: topology.Window(w).Start(), To: topology.Window(to).Start()})
	return &servicemap.Point{Time: step.From, To: step.To}
}

func sumEdges(edges []calls.Edge) *calls.Edge {
	sum := &calls.Edge{}
	for i := range edges {
		sum.Merge(&edges[i])
	}
	return sum
}

// seriesReply is an entity's series in any layer.
type seriesReply interface {
	reply
	GetWindows() []uint32
}

// readSeries visits each step of each entity's series, with the window in which it starts.
func readSeries[Reply seriesReply, Block any](
	q *inquiry, asked []cluster.Call, blocks func(Reply) []Block, visit func(uint32, Block),
) error {
	return read(q, asked, func(replies []Reply) error {
		for _, series := range replies {
			for n, w := range series.GetWindows() {
				visit(w, blocks(series)[n])
			}
		}
		return nil
	})
}

func (q *inquiry) flowSeries(of seriesOf) (map[uint32]topology.Counts, error) {
	request := &messages.GetSeries{Selection: inSteps(q.selection(topology.Out, q.View), of.cuts), Peer: of.peer}
	sums := map[uint32]topology.Counts{}
	var flows []topology.Flow
	add := func(w uint32, block *messages.Links) {
		flows = topology.AppendFlows(flows[:0], block, topology.Out)
		for i, counts := range topology.CountOnce(flows) {
			if of.wanted(&flows[i].Link) {
				counts.Add(sums[w])
				sums[w] = counts
			}
		}
	}
	if !q.renamesLinks() {
		return sums, readSeries(q, actors.Each(of.callers, request), (*messages.Series).GetLinks, add)
	}
	if of.peer != "" && !q.storedUnderID(of.peer) {
		request.Peer = ""
	}
	single, several := q.byStoredNames(of.callers)
	err := readSeries(q, actors.Each(single, request), (*messages.Series).GetLinks, func(w uint32, block *messages.Links) {
		add(w, q.renamed(topology.Out, block))
	})
	for i := 0; i < len(several) && err == nil; i++ {
		steps := map[uint32][]*messages.Links{}
		err = readSeries(q, actors.Each(several[i], request), (*messages.Series).GetLinks, func(w uint32, block *messages.Links) {
			steps[w] = append(steps[w], block)
		})
		for w, blocks := range steps {
			add(w, q.renamed(topology.Out, blocks...))
		}
	}
	return sums, err
}

func (q *inquiry) callSeries(l calls.Layer, of seriesOf) (map[uint32]calls.Table, error) {
	request := &messages.GetCallSeries{Layer: uint32(l), Selection: inSteps(q.sumOf(l, topology.Out, 0), of.cuts), Latency: of.latency}
	tables := map[uint32]calls.Table{}
	add := func(w uint32, block *messages.Calls) {
		if tables[w] == nil {
			tables[w] = calls.Table{}
		}
		q.addCalls(tables[w], block, q.View, topology.Window(w))
		maps.DeleteFunc(tables[w], func(key calls.Key, _ *calls.Stats) bool { return !of.wanted(key.Link()) })
	}
	asked := actors.Each(q.names.Stored(l, of.callers), request)
	err := readSeries(q, asked, (*messages.CallSeries).GetCalls, add)
	if err == nil && l == calls.IPC {
		err = q.markPointsInGaps(tables, of)
	}
	return tables, err
}
