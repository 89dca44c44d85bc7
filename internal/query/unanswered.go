package query

import (
	"slices"
	"time"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

// A call that succeeded, and has no server's span, may have passed a gateway to a service that sends none.

const (
	// answerWait is how long a server's span may be on its way.
	answerWait = 2 * time.Minute
	// negligibleShare is the part of an edge's requests that may be unanswered without a mark. Some spans are always lost.
	negligibleShare = 0.01
)

var unansweredCalls = servicemap.Uncertainty{
	About: servicemap.AboutCallee, Reason: "unanswered_calls",
	Text: "calls succeeded with no span of the callee, so its spans were lost or a gateway took them to a service that sends none",
}

// waitingFrom is the first window whose calls may still wait for their answers.
func (q *inquiry) waitingFrom() topology.Window {
	if q.env.OneRun {
		return topology.LastWindow + 1
	}
	return topology.WindowAt(q.env.Now().Add(-answerWait).Unix())
}

// untracedRoutes judges the suspect names by their calls in the periods that the bindings are from.
func (q *inquiry) untracedRoutes() ([]string, error) {
	suspects := q.names.Suspects()
	if len(suspects) == 0 || !q.hasCalls() {
		return nil, nil
	}
	span := horizonOf(q.Span.Union(q.namedWith))
	span.To = min(span.To, q.waitingFrom())
	unanswered, err := q.tracedCallsTo(suspects, span)
	if err != nil {
		return nil, err
	}
	services := q.names.WorthJudging(unanswered)
	toServices, err := q.tracedCallsTo(q.names.Stored(calls.Trace, services), span)
	return q.names.Untraced(unanswered, toServices), err
}

// tracedCallsTo returns the counts of the calls to some stored names, under those names.
func (q *inquiry) tracedCallsTo(stored []string, span topology.Range) (calls.Table, error) {
	table := calls.Table{}
	if len(stored) == 0 || span.Empty() {
		return table, nil
	}
	part := q.layerOver(calls.Trace, span)
	request := &messages.GetCalls{Layer: uint32(calls.Trace), Selection: part.sumOf(calls.Trace, topology.In, 0), Brief: true}
	err := read(part, actors.Each(stored, request), func(blocks []*messages.Calls) error {
		for _, block := range blocks {
			if err := table.AddBlock(block, true); err != nil {
				return err
			}
		}
		return nil
	})
	q.inherit(part)
	return table, err
}

// layerOver returns an inquiry about one layer in another range, with the same names.
func (q *inquiry) layerOver(l calls.Layer, span topology.Range) *inquiry {
	part := *q
	part.Span = span
	part.Layers = []calls.Layer{l}
	part.reading = l
	part.unreached = map[string]bool{}
	part.reasons = nil
	part.notes = nil
	part.widen()
	part.noteHeard()
	part.windows = part.sheetsEach()
	return &part
}

// doubtCallees leaves in each edge's Unanswered the calls that are to be marked, and counts them as uncertain.
func (q *inquiry) doubtCallees(layer calls.Layer, edges []calls.Edge) error {
	var callees []string
	for i := range edges {
		if layer == calls.Trace && !negligible(&edges[i]) {
			callees = append(callees, edges[i].Target)
		} else {
			edges[i].Unanswered = 0
		}
	}
	if len(callees) == 0 {
		return nil
	}
	waiting, err := q.waitingCalls(slices.Compact(slices.Sorted(slices.Values(callees))))
	for i := range edges {
		edge := &edges[i]
		edge.Unanswered -= min(edge.Unanswered, waiting[[2]string{edge.Source, edge.Target}])
		if negligible(edge) {
			edge.Unanswered = 0
		}
		edge.Uncertain = saturate.Add(edge.Uncertain, edge.Unanswered)
	}
	return err
}

func negligible(edge *calls.Edge) bool {
	return float64(edge.Unanswered) <= negligibleShare*float64(edge.Requests)
}

// waitingCalls counts, by caller and callee, the unanswered calls of the range that are too recent to judge.
func (q *inquiry) waitingCalls(callees []string) (map[[2]string]uint64, error) {
	recent := topology.Range{From: max(q.Span.From, q.waitingFrom()), To: q.Span.To}
	stored, err := q.tracedCallsTo(q.names.Stored(calls.Trace, callees), recent)
	waiting := map[[2]string]uint64{}
	for key, stats := range stored {
		if key, isCall := q.names.Rename(key); isCall && key.Presumed {
			pair := [2]string{key.Caller.Name(), key.Callee.Name()}
			waiting[pair] = saturate.Add(waiting[pair], stats.Succeeded())
		}
	}
	return waiting, err
}
