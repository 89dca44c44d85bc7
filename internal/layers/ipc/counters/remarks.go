package counters

import (
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// remarksOn returns what an edge's series in a window show of their reporters, and of the callee's other names.
func remarksOn(e *edge, w topology.Window) calls.Table {
	remarks := calls.Table{}
	for _, f := range e.members {
		for _, name := range f.ReachedAs {
			remarks.At(calls.Binding{Relation: calls.Serves, Name: name, Service: f.Callee}.Key())
		}
		if f.Resource == nil {
			continue
		}
		reporter := f.Caller
		if f.AtCallee {
			reporter = f.Callee
		}
		present := remarks.At(calls.PresentKey(calls.Node(topology.Service, reporter), *f.Resource))
		for i := range f.lanes {
			l := &f.lanes[i]
			if from, to := l.within(w); from < to {
				present.Seen.Add(uint32(l.points[from].at / int64(time.Second)))
				present.Seen.Add(uint32(l.points[to-1].at / int64(time.Second)))
			}
		}
	}
	if len(remarks) == 0 {
		return nil
	}
	return remarks
}
