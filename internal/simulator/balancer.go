package simulator

import (
	"math"
	"math/rand/v2"
	"time"
)

const windowSeconds = 300

// Balancer describes callers and backends that share one listener, so that only their rhythms tell the pairs apart.
// Each backend has a caller, and two callers in five divide their calls between two backends.
type Balancer struct {
	Seed              uint64
	Callers, Backends int
	// Start must begin a window.
	Start   time.Time
	Windows int
	// Spread is the largest caller's volume over the smallest's.
	Spread float64
	// Jitter is how much a pair's volume strays from its share in each window, as a standard deviation.
	Jitter float64
	// Calls is a pair's connections in each window, and Lag the most seconds between two interfaces' stamps.
	Calls, Lag int
	// HealthChecks is the balancer's own traffic to each backend, over the smallest caller's.
	HealthChecks float64
	// Compressed has each backend's bytes differ from its callers' by a ratio of its own, from a third to one and a half.
	Compressed bool
	// These count callers: those that move to other backends in the middle half of the time, those that have the
	// rhythm of the one before, those that call a further backend once, and further ones whose hop nobody logs.
	Moving, Twins, Rare, Unseen int
}

// SharedBalancer is 18 callers and 10 backends over six hours.
func SharedBalancer(seed uint64) Balancer {
	return Balancer{Seed: seed, Callers: 18, Backends: 10, Start: Standard().Start, Windows: 72, Spread: 4, Jitter: 0.05, Calls: 2}
}

// balanced draws the traffic of a Balancer.
type balanced struct {
	Balancer
	*Fleet
	random   *rand.Rand
	balancer *node
	backends []*node
	ratios   map[*node]float64
}

// Generate builds the fleet.
func (config Balancer) Generate() *Fleet {
	b := &balanced{Balancer: config, Fleet: &Fleet{}, random: rand.New(rand.NewPCG(config.Seed, 5)), ratios: map[*node]float64{}}
	nodes := newBuilder(Config{Seed: config.Seed})
	b.balancer = nodes.node("shared", kindBalancer, 443, 2)
	for range b.Backends {
		backend := nodes.node("backend", kindService, 8080, 2)
		b.backends = append(b.backends, backend)
		if b.Compressed {
			b.ratios[backend] = math.Pow(4.5, b.random.Float64()) / 3
		}
		if b.HealthChecks > 0 {
			b.call([]*node{b.balancer, backend}, 0, b.Windows, func(int) float64 { return b.HealthChecks })
		}
	}
	var levels []float64
	for i, rank := range b.random.Perm(b.Callers) {
		if i == 0 || i > b.Twins*2 || i%2 == 0 {
			levels = b.rhythm()
		}
		b.addCaller(i, nodes.node("caller", kindService, 8080, 2), levels, math.Pow(b.Spread, float64(rank)/float64(max(b.Callers-1, 1))))
	}
	for range b.Unseen {
		levels := b.rhythm()
		b.call([]*node{b.balancer, b.backends[b.random.IntN(b.Backends)]}, 0, b.Windows, func(w int) float64 { return levels[w] })
	}
	b.network = nodes.network
	return b.Fleet
}

// rhythm is a caller's level in each window: the day that all share, a slow swing of its own, and chance.
func (b *balanced) rhythm() []float64 {
	const day = 288
	levels := make([]float64, b.Windows)
	period := 12 + 60*b.random.Float64()
	phase := b.random.Float64()
	for w := range levels {
		at := 2 * math.Pi * float64(w)
		levels[w] = math.Exp(0.5*math.Sin(at/day) + 0.4*math.Sin(at/period+2*math.Pi*phase) + 0.35*b.random.NormFloat64())
	}
	return levels
}

func (b *balanced) addCaller(i int, caller *node, levels []float64, size float64) {
	// The first backends in this order are the caller's, and the later ones are there to move to.
	order := b.random.Perm(b.Backends)
	for n := range order {
		if order[n] == i {
			order[0], order[n] = order[n], order[0]
		}
	}
	route := func(n, from, until int, share float64) {
		path := []*node{caller, b.balancer, b.backends[order[n%b.Backends]]}
		b.call(path, from, until, func(w int) float64 { return size * share * levels[w] })
	}
	first := 1.0
	moves := b.Windows
	if b.random.Float64() < 0.4 {
		first = 0.2 + 0.6*b.random.Float64()
		route(1, 0, b.Windows, 1-first)
	}
	if i >= b.Callers-b.Moving {
		moves = b.Windows/4 + b.random.IntN(b.Windows/2)
		route(2, moves, b.Windows, first)
	}
	route(0, 0, moves, first)
	if i < b.Rare {
		w := b.random.IntN(b.Windows)
		route(3, w, w+1, 0.5)
	}
}

// call adds a route's connections in a range of windows. A level of 1 is about a megabyte in each.
func (b *balanced) call(path []*node, from, until int, level func(window int) float64) {
	const megabyte = 1e6
	seed := b.random.Uint64()
	volumes := make([]float64, b.Windows)
	for w := from; w < until; w++ {
		volumes[w] = megabyte * level(w) * math.Exp(b.Jitter*b.random.NormFloat64()) / float64(b.Calls)
	}
	r := &route{path: path, lag: b.Lag, certainty: Hidden, background: path[0] == b.balancer}
	r.reply = func(start int64, hop int) uint64 {
		volume := volumes[(start-b.Start.Unix())/windowSeconds]
		if ratio, differs := b.ratios[path[hop+1]]; differs {
			volume *= ratio
		}
		return uint64(volume)
	}
	b.add(r, (until-from)*b.Calls, func(i int) (uint64, int64) {
		id := derive(seed, uint64(i))
		return id, b.Start.Unix() + int64(from*windowSeconds+(i*windowSeconds+below(id, windowSeconds))/b.Calls)
	})
}
