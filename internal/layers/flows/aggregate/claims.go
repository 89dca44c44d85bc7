package aggregate

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/messages"
)

// WithSeveralAddresses returns the number under which an observer's records stay open, if its log may show it under
// several addresses. That is even, and the numbers of other observers are odd. It is stored.
func WithSeveralAddresses(observer uint64) uint64 { return observer &^ 1 }

// MayHoldSeveral reports whether the number is one of WithSeveralAddresses.
func MayHoldSeveral(observer uint64) bool { return observer&1 == 0 }

// AsNamed undoes WithSeveralAddresses. Holdings stand under this number, unless they are presumed.
func AsNamed(observer uint64) uint64 { return observer | 1 }

// Claiming reports whether the observation is open, and its observer may have several addresses.
func (w *Observation) Claiming() bool { return w.Open() && MayHoldSeveral(w.Observer) }

// Presumed reports whether a source took the address for the observer's, only because all its records so far had it.
func (h Holding) Presumed() bool { return MayHoldSeveral(h.Observer) }

// SetRefuted says whether an observer that was presumed to hold an address of a node may not be that node.
func (d *Decisions) SetRefuted(node topology.Endpoint, refuted bool) { set(&d.refuted, node, refuted) }

// doubtRefuted marks the rows that have traffic at a presumed end which is refuted. It must come before Rename.
func doubtRefuted(totals *messages.Sums, decisions *Decisions) {
	if len(decisions.refuted) == 0 {
		return
	}
	refuted := func(node uint32, logged topology.Counts) bool {
		return logged != topology.Counts{} && decisions.refuted[topology.Endpoint(totals.Endpoints[node])]
	}
	doubted := AppendObservation(totals, &Observation{Doubts: flow.ObserversEnd}, nil)
	first := 0
	for rows := range rowsOf(totals) {
		for i := range rows {
			row := &rows[i]
			if !IsPresumed(totals, row) {
				continue
			}
			if refuted(row.Caller, row.Ends[topology.AtCaller]) || refuted(row.Callee, row.Ends[topology.AtCallee]) {
				totals.Observation[first+i] = doubted
			}
		}
		first += len(rows)
	}
}
