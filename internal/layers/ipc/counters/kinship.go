package counters

import (
	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// kinship is what the labels of two series with one meaning say of whether they are copies of one counter.
type kinship int

const (
	strangers kinship = iota
	// incomparable series name their processes in different terms.
	incomparable
	sameProcess
	// replicas differ in nothing but the replica of Prometheus.
	replicas
)

func kinshipOf(f, g *messages.Family) kinship {
	a := f.Provenance
	b := g.Provenance
	samePod := a.Pod != 0 && a.Pod == b.Pod
	switch {
	case a.Original != 0 && a.Original == b.Original:
		return replicas
	case a.Way == b.Way && areApart(f, g), differ(a.Pod, b.Pod):
		return strangers
	case a.HostKind == b.HostKind && a.Host != b.Host, differ(a.Port, b.Port) && !samePod:
		return strangers
	case samePod, a.Host != 0 && a.Host == b.Host, a.Name != 0 && a.Name == b.Name:
		return sameProcess
	case termsOf(f) == termsOf(g):
		return strangers
	}
	return incomparable
}

// areApart judges two series that came the same way.
func areApart(f, g *messages.Family) bool {
	a := f.Provenance
	b := g.Provenance
	switch a.Way {
	case messages.Provenance_SCRAPED:
		return a.Sender != b.Sender // one address may serve several processes, at different paths
	case messages.Provenance_PUSHED:
		if a.Sender == b.Sender || f.Start != g.Start {
			return true
		}
	}
	return differ(a.Name, b.Name)
}

// differ reports whether both are known, and are not the same.
func differ(a, b uint32) bool { return a != 0 && b != 0 && a != b }

// terms is how a series names its process.
type terms struct {
	way              messages.Provenance_Way
	host             messages.Provenance_HostKind
	pod, name, delta bool
}

func termsOf(f *messages.Family) terms {
	p := f.Provenance
	return terms{way: p.Way, host: p.HostKind, pod: p.Pod != 0, name: p.Name != 0, delta: f.Delta}
}

// processOf is equal for any two series in the same terms that are no strangers.
func processOf(f *messages.Family) uint64 {
	switch p := f.Provenance; {
	case p.Pod != 0:
		return uint64(p.Pod)
	case p.Host != 0:
		return uint64(p.Host)<<32 | uint64(p.Port)
	case p.Name != 0:
		return uint64(p.Name)
	case p.Original != 0:
		return p.Original
	}
	return f.Id
}

// kinOf is a hash that the copies of a counter mostly share. It is stored, and is zero if no label names the process.
func kinOf(f *messages.Family) uint64 {
	p := f.Provenance
	if p == nil || termsOf(f) == (terms{way: p.Way, delta: f.Delta}) && p.Original == 0 {
		return 0
	}
	process := processOf(f)
	if p.Host != 0 {
		process = uint64(p.Host)<<32 | uint64(p.Port) // a scrape of svcmap's own knows no pod
	}
	ends := topology.Mix(xxh3.HashString(f.Caller), xxh3.HashString(f.Callee))
	return topology.Mix(topology.Mix(ends, process), uint64(p.Meaning))
}
