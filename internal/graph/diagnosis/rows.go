// Package diagnosis compares calls with their own past, and tells the causes of what changed from its symptoms.
// It has no I/O, clock or goroutine. docs/diagnosis.md gives the rules.
package diagnosis

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Row is the calls of an edge, or the requests of a service or of one of its endpoints, as one observer saw them.
type Row struct {
	Layer calls.Layer
	// Caller is empty for a service's requests.
	Caller, Callee topology.Endpoint
	Endpoint       string
	Async          bool
	Pulse          calls.Pulses
}

func (r *Row) isEdge() bool { return r.Caller != "" }

// holdsUpCaller reports whether trouble in these calls can be the reason for the caller's.
func (r *Row) holdsUpCaller() bool { return !r.Async || r.Callee.Kind() == topology.Queue }

// sumIn counts the calls in some slots. Its slots are those that have any.
func (r *Row) sumIn(slots calls.Slots) (sum tally) {
	for slot, beat := range r.Pulse.All() {
		if slots.Contains(slot) {
			sum.slots++
			sum.requests += float64(beat.Get(calls.Requests))
			sum.errors += float64(beat.Get(calls.Errors))
		}
	}
	return sum
}

func (r *Row) answeredIn(slots calls.Slots) bool {
	sum := r.sumIn(slots)
	return sum.requests > sum.errors
}

// Observers gathers a layer's rows. Reporters and sides stay apart, since each may see a fault that the others miss.
// Its zero value is empty.
type Observers struct {
	places map[observer]int
	rows   []Row
}

type observer struct {
	caller, callee     topology.Endpoint
	reporter, endpoint string
	atCallee, async    bool
}

// Add takes the calls with a key whose ends have their final names, or those to one endpoint that a service served.
func (o *Observers) Add(key calls.Key, endpoint string, pulse calls.Pulses) {
	if len(pulse) == 0 || len(pulse[0]) == 0 {
		return
	}
	who := observer{
		caller: key.Caller, callee: key.Callee, reporter: key.Reporter, endpoint: endpoint,
		atCallee: key.Side == calls.AtCallee, async: key.Async,
	}
	if key.Side == calls.Served {
		who.caller = ""
	}
	if i, known := o.places[who]; known {
		o.rows[i].Pulse = o.rows[i].Pulse.Plus(pulse)
		return
	}
	if o.places == nil {
		o.places = map[observer]int{}
	}
	o.places[who] = len(o.rows)
	o.rows = append(o.rows, Row{Caller: who.caller, Callee: who.callee, Endpoint: who.endpoint, Async: who.async, Pulse: pulse})
}

// Rows returns them, in an order that does not depend on how they came.
func (o *Observers) Rows(layer calls.Layer) []Row {
	rows := slices.Clone(o.rows)
	for i := range rows {
		rows[i].Layer = layer
	}
	slices.SortFunc(rows, func(a, b Row) int {
		if a.Callee != b.Callee {
			return cmp.Compare(a.Callee, b.Callee)
		}
		if a.Caller != b.Caller {
			return cmp.Compare(a.Caller, b.Caller)
		}
		return cmp.Or(cmp.Compare(a.Endpoint, b.Endpoint), slices.CompareFunc(a.Pulse, b.Pulse, bytes.Compare))
	})
	return rows
}
