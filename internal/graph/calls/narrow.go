package calls

import (
	"slices"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Cutting returns the slots of a span, without those of its first and last window that lie outside s. An end of s in any
// other window cuts nothing, so a part of a narrowed range is cut only where it shares an end with the whole.
func (s Slots) Cutting(span topology.Range) Slots {
	cut := SlotsIn(span)
	if s.Len() == 0 || span.Empty() {
		return cut
	}
	if s.Windows().From == span.From {
		cut.From = s.From
	}
	if s.Windows().To == span.To {
		cut.To = s.To
	}
	return cut
}

// Whole returns the windows of which no slot is missing.
func (s Slots) Whole() topology.Range {
	from := (s.From + SlotsPerWindow - 1).Window()
	return topology.Range{From: from, To: max(s.To.Window(), from)}
}

// Narrow returns the part of one side of a window's sheet that lies in some slots. It shares the block's memory.
//
// Counts, kinds of error and endpoints are exact. What is kept only for the window is divided: the sampling weights by the
// share of the requests, and each bin of the slots' histograms as the window's finer bins are.
func Narrow(block *messages.Calls, slots Slots) (*messages.Calls, error) {
	narrowed := &messages.Calls{List: make([]*messages.Call, 0, len(block.GetList()))}
	var doubts []*messages.Call
	for _, call := range block.GetList() {
		switch side := Side(call.Side); {
		case !isSound(call):
			return narrowed, errDamaged
		case side == Present:
			if call.First == 0 || SlotAt(int64(call.First)) < slots.To && SlotAt(int64(call.Last)) >= slots.From {
				narrowed.List = append(narrowed.List, call)
			}
		case side.IsDoubt() && len(call.Pulse) == 0:
			doubts = append(doubts, call)
		case call.GapFrom != 0:
			narrowed.List = append(narrowed.List, narrowGap(call, slots)...)
		default:
			if part := narrowCall(call, slots); part != nil {
				narrowed.List = append(narrowed.List, part)
			}
		}
	}
	narrowed.List = append(narrowed.List, standingDoubts(doubts, block, narrowed)...)
	return narrowed, nil
}

// standingDoubts keeps those that have no time whole, unless all the calls of their pair were left out.
func standingDoubts(doubts []*messages.Call, block, narrowed *messages.Calls) []*messages.Call {
	if len(doubts) == 0 {
		return nil
	}
	had := countedPairs(block)
	has := countedPairs(narrowed)
	return slices.DeleteFunc(doubts, func(doubt *messages.Call) bool {
		pair := [2]string{doubt.Caller, doubt.Callee}
		return had[pair] && !has[pair]
	})
}

func countedPairs(block *messages.Calls) map[[2]string]bool {
	pairs := map[[2]string]bool{}
	for _, call := range block.List {
		if side := Side(call.Side); !side.IsDoubt() && !side.IsRemark() {
			pairs[[2]string{call.Caller, call.Callee}] = true
		}
	}
	return pairs
}

// narrowGap divides the doubt about a counter's gap. One that ends after the slots is still open, so no start settles it.
func narrowGap(call *messages.Call, slots Slots) (parts []*messages.Call) {
	if ended := narrowCall(call, slots); ended != nil {
		parts = append(parts, ended)
	}
	if open := narrowCall(call, Slots{slots.To, slots.To + SlotsPerWindow}); open != nil {
		key := KeyOf(open)
		key.GapFrom = 0
		var stats Stats
		stats.AddCall(open, true)
		parts = append(parts, Encode(key, &stats))
	}
	return parts
}

// narrowCall returns nil if the row has nothing in the slots.
func narrowCall(call *messages.Call, slots Slots) *messages.Call {
	pulse := Pulse(call.Pulse).Within(slots)
	switch len(pulse) {
	case 0:
		return nil
	case len(call.Pulse):
		return call
	}
	part := Stats{Active: Active{Range: topology.Range{From: topology.Window(call.ActiveFrom), To: topology.Window(call.ActiveTo)}}}
	part.AddPulse(pulse)
	if part.Requests|part.Errors|part.Connections == 0 && Side(call.Side) != Served {
		return nil
	}
	if call.Weighed > 0 {
		share := float64(part.Requests) / float64(max(call.Requests, 1))
		part.weighed = min(saturate.Round(share*float64(call.Weighed)), part.Requests)
		part.weight = saturate.Round(float64(part.weighed) * float64(call.Weight) / float64(call.Weighed))
	}
	part.Latency = refine(pulse, &Latency{int(call.FirstBin), call.Bins})
	for i, ofEndpoint := range call.EndpointPulses[:min(len(call.EndpointPulses), len(call.Endpoints))] {
		if within := Pulse(ofEndpoint).Within(slots); len(within) > 0 {
			part.AddEndpointPulse(call.Endpoints[i], within)
		}
	}
	narrowed := Encode(KeyOf(call), &part)
	if part.Succeeded() > 0 {
		narrowed.Examples = call.Examples
	}
	if part.Errors > 0 {
		narrowed.FailedExamples = call.FailedExamples
	}
	return narrowed
}

// refine makes a histogram of the timing Total. Each of its bins is divided as the same durations are in the window.
func refine(pulse Pulse, window *Latency) (fine Latency) {
	if window.Empty() {
		return fine
	}
	var coarse [SlotBins]uint64
	for _, beat := range pulse.All() {
		for measure, n := range beat.All() {
			if timing, bin, isTiming := measure.Timing(); isTiming && timing == Total && bin >= 0 {
				coarse[bin] = saturate.Add(coarse[bin], n)
			}
		}
	}
	for bin, n := range coarse {
		if n > 0 {
			fine.addLike(window, bin<<coarseBits, n)
		}
	}
	return fine
}

// addLike divides n among the bins of one coarse bin as a model does, or evenly if the model has none there.
func (l *Latency) addLike(model *Latency, first int, n uint64) {
	const width = 1 << coarseBits
	var upTo [width]float64
	var all float64
	for i := range upTo {
		if at := first + i - model.first; at >= 0 && at < len(model.bins) {
			all += float64(model.bins[at])
		}
		upTo[i] = all
	}
	var given uint64
	for i := range upTo {
		share := float64(i+1) / width
		if all > 0 {
			share = upTo[i] / all
		}
		if due := min(saturate.Round(share*float64(n)), n); due > given {
			l.merge(first+i, []uint64{due - given})
			given = due
		}
	}
}
