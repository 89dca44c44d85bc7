package resolve

import (
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/rhythm"
)

const (
	// fillingWindows is how many windows before the latest are left out of a fit, since records still arrive for them.
	fillingWindows = 4
	// refitWindows is the step in which a fit takes in new windows, so that live traffic seldom changes it.
	refitWindows = 3
	// maxFitted bounds the pairs in one group's fit.
	maxFitted = 2 * MaxJoin
)

// Rhythms is the series of a group's callers and backends, whose volumes over time may tell the pairs apart.
type Rhythms struct {
	// Span is the windows to fit.
	Span topology.Range
	// Shape changes when the series are other ones. Basis changes then too, and with the windows that they have.
	Shape, Basis uint64

	junctions []*Junction
	callers   []arrival
	backends  []topology.Endpoint
	// in and out number the series that each leg adds to.
	in, out map[exit]int
	// reach lists the callers that can reach each backend.
	reach [][]int
	// gathered holds the windows' bytes, and their packets.
	gathered [2][]rhythm.Volumes
}

// arrival is a caller from outside the group, at one entrance.
type arrival struct {
	entrance *entrance
	caller   topology.Endpoint
}

// Rhythms returns the series to fit, or nil where there is nothing to decide, or too little or too much to decide it by.
func (p *Plan) Rhythms() *Rhythms {
	if p.series() == nil {
		return nil
	}
	return new(*p.series()) // Gather changes it
}

func (p *Plan) findRhythms() *Rhythms {
	r := &Rhythms{in: map[exit]int{}, out: map[exit]int{}}
	var active Activity
	var open bool
	numbers := map[arrival]int{}
	for _, name := range slices.Sorted(maps.Keys(p.junctions)) {
		j := p.junctions[name]
		r.junctions = append(r.junctions, j)
		for _, leg := range sortedLegs(j.Legs[topology.In]) {
			from := arrival{p.entranceAt(j.Endpoint, leg), leg.Peer}
			if leg.Peer.Kind().Intermediary() || from.entrance.stuck() {
				continue
			}
			if _, known := numbers[from]; !known {
				numbers[from] = len(r.callers)
				r.callers = append(r.callers, from)
			}
			r.in[exit{j, leg}] = numbers[from]
			open = open || !leg.Traced && !p.tree(from.entrance).certain
			active.Union(j.Legs[topology.In][leg])
		}
	}
	if r.Span = p.fitted(active); !open || r.Span.From+rhythm.MinWindows > r.Span.To || !r.findBackends(p) {
		return nil
	}
	r.hash(p.horizon.From)
	return r
}

// fitted leaves out the first window with traffic, which a log may cover only in part, and the last few.
func (p *Plan) fitted(active Activity) topology.Range {
	windows := slices.DeleteFunc(slices.Collect(p.horizon.Windows()), func(w topology.Window) bool { return !active.has(w - p.horizon.From) })
	if len(windows) < rhythm.MinWindows {
		return topology.Range{}
	}
	return topology.Range{From: windows[0] + 1, To: (windows[len(windows)-1] - fillingWindows) / refitWindows * refitWindows}
}

// findBackends lists the ends that some caller's calls may or may not reach. It reports whether the pairs are few enough.
func (r *Rhythms) findBackends(p *Plan) bool {
	reach := map[topology.Endpoint][]int{}
	open := map[topology.Endpoint]bool{}
	pairs := 0
	for i, from := range r.callers {
		t := p.tree(from.entrance)
		if pairs += len(t.ends); pairs > maxFitted {
			return false
		}
		for end := range t.ends {
			// A service's own calls follow those that it gets, and would seem to explain them.
			if end != from.caller && !end.Kind().Intermediary() {
				reach[end] = append(reach[end], i)
				if !t.certain {
					open[end] = true
				}
			}
		}
	}
	r.backends = slices.Sorted(maps.Keys(open))
	for _, backend := range r.backends {
		r.reach = append(r.reach, reach[backend])
	}
	for _, j := range r.junctions {
		for leg := range j.Legs[topology.Out] {
			if n, found := slices.BinarySearch(r.backends, leg.Peer); found {
				r.out[exit{j, leg}] = n
			}
		}
	}
	return true
}

// hash sums over the legs, so that they need no order.
func (r *Rhythms) hash(origin topology.Window) {
	var fitted Activity
	for w := range r.Span.Windows() {
		fitted.Add(w - origin)
	}
	for side, numbers := range [2]map[exit]int{topology.Out: r.out, topology.In: r.in} {
		for at, n := range numbers {
			traits := uint64(n)<<18 | uint64(at.leg.Port)<<2 | uint64(side)<<1 | topology.Bit(at.leg.Traced)
			hash := topology.Mix(xxh3.HashString(string(at.junction.Endpoint+at.leg.Peer)), traits)
			r.Shape += hash
			for i, word := range at.junction.Legs[side][at.leg] {
				hash = topology.Mix(hash, word&fitted[i])
			}
			r.Basis += hash
		}
	}
	for _, callers := range r.reach {
		for _, i := range callers {
			r.Shape = topology.Mix(r.Shape, uint64(i))
		}
		r.Shape = topology.Mix(r.Shape, uint64(len(callers)))
	}
	r.Basis = topology.Mix(r.Basis+r.Shape, uint64(r.Span.From)<<32|uint64(r.Span.To))
}
