package query

import (
	"slices"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/diagnosis"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/storage/markers"
)

const (
	// A change is listed from this long before a fault, up to a little after, since both times are rough.
	changesBefore, changesAfter = 15 * time.Minute, 30 * time.Second
	// An edge is new if the day before had none.
	newEdgeMemory = 24 * time.Hour
	mostMarkers   = 1000
	mostChanges   = 10
	// Only the gravest causes get new edges and examples, which take more reading.
	mostStudied, examplesEach = 3, 3
)

// addChanges lists what happened to each cause and its neighbours shortly before. The diagnosis stands without them.
func (q *inquiry) addChanges(shown []servicemap.Cause, causes []diagnosis.Cause) {
	if len(causes) == 0 {
		return
	}
	bySince := func(a, b diagnosis.Cause) int { return a.Since.Compare(b.Since) }
	all := q.marked(slices.MinFunc(causes, bySince).Since.Add(-changesBefore), slices.MaxFunc(causes, bySince).Since.Add(changesAfter))
	for i, cause := range causes {
		changes := slices.DeleteFunc(slices.Clone(all), func(change servicemap.PriorChange) bool {
			concerned := func(id string) bool { return strings.EqualFold(id, change.Service) }
			return change.Service != "" && !concerned(cause.ID) && !slices.ContainsFunc(cause.Neighbours, concerned)
		})
		if i < mostStudied {
			changes = append(changes, q.newEdges(cause.NewEdges)...)
		}
		changes = slices.DeleteFunc(changes, func(change servicemap.PriorChange) bool {
			return change.Time.Before(cause.Since.Add(-changesBefore)) || change.Time.After(cause.Since.Add(changesAfter))
		})
		slices.SortStableFunc(changes, func(a, b servicemap.PriorChange) int { return b.Time.Compare(a.Time) })
		shown[i].Changes = append(shown[i].Changes, changes[:min(len(changes), mostChanges)]...)
	}
}

// marked returns the deploys that telemetry shows, and the markers that people set.
func (q *inquiry) marked(from, to time.Time) (changes []servicemap.PriorChange) {
	deploys, err := q.engine.Deploys(q.ctx, from, to, "")
	if err != nil {
		q.note("The deploys could not be read: %v.", err)
	}
	for _, deploy := range deploys {
		changes = append(changes, servicemap.PriorChange{Kind: servicemap.ChangeDeploy, Marker: deploy})
	}
	set, err := markers.List(q.ctx, q.env.Store, from, to, "", mostMarkers)
	if err != nil {
		q.note("The markers could not be read: %v.", err)
		return changes
	}
	for _, marker := range set.Markers {
		changes = append(changes, servicemap.PriorChange{Kind: servicemap.ChangeMarker, Marker: marker})
	}
	return changes
}

func (q *inquiry) newEdges(candidates []diagnosis.NewEdge) (changes []servicemap.PriorChange) {
	for _, edge := range candidates[:min(len(candidates), mostChanges)] {
		past := calls.Slots{To: edge.First}.Last(newEdgeMemory).Windows()
		past.To = edge.First.Window()
		known, err := q.engine.HasEdge(q.ctx, past, edge.Caller, edge.Callee)
		if err != nil {
			q.note("The earlier edges could not be read: %v.", err)
			break
		}
		if !known {
			marker := servicemap.Marker{Time: edge.First.Start(), Service: edge.Caller, Text: "began to call " + edge.Callee}
			changes = append(changes, servicemap.PriorChange{Kind: servicemap.ChangeNewEdge, Marker: marker})
		}
	}
	return changes
}

func (q *inquiry) addExamples(shown []servicemap.Cause, causes []diagnosis.Cause) {
	for i, cause := range causes[:min(len(causes), mostStudied)] {
		if !q.layers[calls.Trace].live || cause.Kind == topology.Address {
			continue
		}
		var err error
		shown[i].ExampleTraces, err = q.explorer().Worst(q.ctx, cause.Witness, cause.When, cause.Failed, examplesEach)
		if err != nil {
			q.note("The example traces could not be read: %v.", err)
			return
		}
	}
}
