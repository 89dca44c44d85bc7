package decide

import (
	"math"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/internal/layers/flows/resolve"
)

// The subject is a course, and each fact is a router on it: a is the router, the value says whether it samples packets,
// and the detail has the lowest hashes of its connections.

const (
	// sampleSize is how many connections are kept of a course at a router, in each period. Stored facts depend on it.
	sampleSize = 64
	// noCutoff is above every hash of a connection.
	noCutoff = math.MaxUint32 + 1
)

type crossing struct {
	sender
	aggregate.Crossing
	// connections is sorted.
	connections []uint32
	thinned     bool
}

func (c *consultation) askRouters(crossings []crossing) error {
	s := c.step(Routers, len(crossings))
	for _, x := range crossings {
		f := x.fact(0, x.Router, 0, uint64(bit(x.thinned)))
		f.setText(packSample(x.connections), "")
		s.tell(topology.Mix(x.Course, 0), &f)
	}
	if err := s.send(); err != nil {
		return err
	}
	for i, x := range crossings {
		c.decisions.SetStanding(x.Crossing, aggregate.Standing(s.answer(i)))
	}
	return nil
}

func packSample(sorted []uint32) string {
	packed := make([]byte, 0, 4*sampleSize)
	for _, connection := range sorted[:min(len(sorted), sampleSize)] {
		packed = le.AppendUint32(packed, connection)
	}
	return string(packed)
}

// widenSample adds packed connections to sorted ones, and keeps the lowest.
func widenSample(sample []uint32, packed string) []uint32 {
	known := len(sample)
	for rest := []byte(packed); len(rest) >= 4; rest = rest[4:] {
		sample = append(sample, le.Uint32(rest))
	}
	if known > 0 {
		slices.Sort(sample)
		sample = slices.Compact(sample)
	}
	return sample[:min(len(sample), sampleSize)]
}

func mergeSample(known, sent *fact) {
	mergeFlags(known, sent)
	if known.text == nil {
		known.text = sent.text
	} else if known.detail() != sent.detail() {
		sample := widenSample(make([]uint32, 0, 2*sampleSize), known.detail())
		known.setText(packSample(widenSample(sample, sent.detail())), "")
	}
}

func newRouter(facts []dated, decided topology.Period) *router {
	r := &router{facts: facts, cutoff: noCutoff}
	for _, p := range decided.Around() {
		var sample []uint32
		var active resolve.Activity
		for _, f := range facts {
			if f.period != p {
				continue
			}
			sample = widenSample(sample, f.detail())
			r.thinned = r.thinned || f.value != 0
			for w := range f.windows.in(p + 1 - decided) {
				active.Add(w)
			}
		}
		if p == decided {
			r.own = sample
			r.ownTimes = active
		}
		if len(sample) == sampleSize {
			r.cutoff = min(r.cutoff, uint64(sample[sampleSize-1]))
		}
		r.active.Union(active)
		r.connections = append(r.connections, sample...)
	}
	slices.Sort(r.connections)
	return r
}

func decideRouters(h *horizon) summary {
	if h.facts[0].a == h.facts[len(h.facts)-1].a {
		return nil
	}
	var routers []*router
	for facts := range alike(h.facts) {
		if r := newRouter(facts, h.period); len(r.connections) > 0 {
			routers = append(routers, r)
		}
	}
	if len(routers) == 0 {
		return nil
	}
	added, whole := bestCut(routers)
	for _, r := range routers {
		var standing aggregate.Standing
		if !slices.Contains(added, r) {
			standing |= aggregate.InSeries
		}
		if !whole {
			standing |= aggregate.Doubted
		}
		for _, f := range r.facts {
			h.answer(f, uint32(standing))
		}
	}
	return nil
}
