package resolve

import (
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/rhythm"
	"github.com/svcmap/svcmap/messages"
)

// Gather takes in the hops of some of the windows to fit. Spans must come in order.
func (r *Rhythms) Gather(span topology.Range, hops *Hops) {
	for w := range span.Windows() {
		if both := r.volumes(w, hops); slices.Max(both[0].In)+slices.Max(both[1].In) > 0 {
			r.gathered[0], r.gathered[1] = append(r.gathered[0], both[0]), append(r.gathered[1], both[1])
		}
	}
}

// volumes returns a window's bytes, and its packets. It adds whole numbers, whose order does not matter.
func (r *Rhythms) volumes(w topology.Window, hops *Hops) (both [2]rhythm.Volumes) {
	in := make([]topology.Counts, len(r.callers))
	out := make([]topology.Counts, len(r.backends))
	for _, j := range r.junctions {
		for side, into := range [2]struct {
			numbers map[exit]int
			sums    []topology.Counts
		}{topology.Out: {r.out, out}, topology.In: {r.in, in}} {
			for leg, counts := range hops.inStep(j, topology.Side(side), w) {
				if n, fitted := into.numbers[exit{j, leg}]; fitted {
					into.sums[n].Add(counts)
				}
			}
		}
	}
	both[0].Window = uint32(w)
	both[1].Window = uint32(w)
	both[0].In, both[1].In = measures(in)
	both[0].Out, both[1].Out = measures(out)
	return both
}

func measures(sums []topology.Counts) (bytes, packets []float64) {
	bytes = make([]float64, len(sums))
	packets = make([]float64, len(sums))
	for i, counts := range sums {
		bytes[i] = float64(counts.Bytes)
		packets[i] = float64(counts.Packets)
	}
	return bytes, packets
}

// Fit fits what was gathered: the bytes, unless the packets in and out agree far better.
func (r *Rhythms) Fit() *messages.Fit {
	packets := rhythm.Mismatch(r.gathered[1]) < rhythm.Mismatch(r.gathered[0])/4
	fit := rhythm.Fit(r.gathered[topology.Bit(packets)], r.reach)
	fit.Shape = r.Shape
	fit.Basis = r.Basis
	fit.From = uint32(r.Span.From)
	fit.To = uint32(r.Span.To)
	fit.Packets = packets
	for i, caller := range fit.Callers {
		caller.Node = r.callers[i].caller.Node()
		caller.Junction = r.callers[i].entrance.junction.Endpoint.Node()
	}
	for i, backend := range fit.Backends {
		backend.Node = r.backends[i].Node()
	}
	return fit
}

// Follow has the plan resolve by a fit of these series. It reports whether the fit decides anything, which the plan's
// fingerprint does not show.
func (p *Plan) Follow(r *Rhythms, fit *messages.Fit) bool {
	if slices.ContainsFunc(fit.GetCallers(), (*messages.FitCaller).GetPlaced) {
		p.rhythms = r
		p.fit = fit
	}
	return p.fit != nil
}

// fittedPairs returns what the fit says of a leg in, by backend, in the window at hand.
func (r *resolution) fittedPairs(in exit) map[int]rhythm.Pair {
	if r.fit == nil {
		return nil
	}
	if r.pairs == nil {
		var near [3]rhythm.Volumes
		for n := range near {
			w := r.window + topology.Window(n) - 1
			r.reads(w)
			near[n] = r.rhythms.volumes(w, r.hops)[topology.Bit(r.fit.Packets)]
		}
		r.pairs = rhythm.Pairs(r.fit, near)
	}
	if n, fitted := r.rhythms.in[in]; fitted {
		return r.pairs[n]
	}
	return nil
}

// followFit divides a caller's ways as the fit does, and leaves out those that it rules out. Stronger evidence stands,
// and so do all the ways if none that the fit expects had traffic.
func (r *resolution) followFit(in exit, ways []way) []way {
	pairs := r.fittedPairs(in)
	if pairs == nil {
		return ways
	}
	toNode := sharesByNode(ways)
	kept := make([]way, 0, len(ways))
	expected := false
	for _, w := range ways {
		n, fitted := slices.BinarySearch(r.rhythms.backends, w.end.Peer)
		if pair, judged := pairs[n]; fitted && judged {
			if w.evidence == topology.Volume {
				w.evidence = topology.Rhythm
				w.percent = pair.Percent
				if pair.Percent == 0 {
					continue
				}
			}
			all := toNode[w.end.Peer]
			w.share = share{pair.Weight * w.share.bytes / all.bytes, pair.Weight * w.share.packets / all.packets}
			expected = expected || pair.Percent > 0
		}
		kept = append(kept, w)
	}
	if !expected {
		return ways
	}
	return kept
}
