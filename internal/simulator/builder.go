package simulator

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// builder draws a fleet's nodes and routes.
type builder struct {
	Config
	network  network
	random   *rand.Rand
	services []*node
	// taken holds each pair that is, or could seem to be, an edge, so that no two routes merge in the map.
	taken    map[[2]*node]bool
	routes   []*route
	partners []*node
	// gateways holds each caller's NAT gateway.
	gateways map[*node]*node
}

func newBuilder(config Config) *builder {
	b := &builder{Config: config, random: rand.New(rand.NewPCG(config.Seed, 0)), taken: map[[2]*node]bool{}, gateways: map[*node]*node{}}
	for range config.Services {
		b.services = append(b.services, b.service("svc", config.AddressesPerService))
	}
	return b
}

func (b *builder) chance(p float64) bool { return b.random.Float64() < p }

func (b *builder) between(low, high int) int { return low + b.random.IntN(high-low+1) }

func pick[T any](b *builder, options ...T) T { return options[b.random.IntN(len(options))] }

func (b *builder) node(prefix, kind string, port uint16, hosts int) *node {
	team := b.random.IntN(b.Services/10 + 1)
	return b.network.add(&node{
		name: fmt.Sprintf("%s-%d", prefix, len(b.network.nodes)), kind: kind, port: port,
		owner: fmt.Sprintf("team-%d", team), domain: fmt.Sprintf("domain-%d", team/5), tier: pick(b, "1", "2", "2", "3", "3", "3"),
	}, hosts)
}

func (b *builder) service(prefix string, hosts int) *node {
	port := pick[uint16](b, 80, 443, 443, 443, 8080, 8080, 8080, 8443, 3000, 9090, 3306, 5432, 6379, 9092, 9200, 11211, 27017)
	if b.chance(b.Mix.HighPort) {
		port = pick[uint16](b, 50051, 50051, 61616)
	}
	return b.node(prefix, kindService, port, hosts)
}

func (b *builder) intermediary(kind string) *node {
	return b.node(kind, kind, pick[uint16](b, 443, 443, 80, 8443, 15001), b.between(1, 3))
}

// freePairs picks distinct services of which no caller calls any callee yet, and takes all those pairs.
func (b *builder) freePairs(callerCount, calleeCount int) (callers, callees []*node) {
	for {
		var group []*node
		for len(group) < callerCount+calleeCount {
			if n := pick(b, b.services...); !slices.Contains(group, n) {
				group = append(group, n)
			}
		}
		callers = group[:callerCount]
		callees = group[callerCount:]
		if b.take(callers, callees) {
			return callers, callees
		}
	}
}

// take takes every pair of a caller and a callee, or none if one is taken.
func (b *builder) take(callers, callees []*node) bool {
	var pairs [][2]*node
	for _, caller := range callers {
		for _, callee := range callees {
			pairs = append(pairs, [2]*node{caller, callee})
		}
	}
	if slices.ContainsFunc(pairs, func(pair [2]*node) bool { return b.taken[pair] }) {
		return false
	}
	for _, pair := range pairs {
		b.taken[pair] = true
	}
	return true
}

// style draws how a group of routes is logged.
func (b *builder) style() route {
	var r route
	if b.chance(b.Mix.OneEnd) {
		r.logged = pick(b, callerEnd, calleeEnd)
	}
	if b.chance(b.Mix.Lagged) {
		r.lag = 60
	}
	return r
}

// connect adds a route in the given style.
func (b *builder) connect(style route, path ...*node) {
	style.path = path
	b.routes = append(b.routes, &style)
}

// addRoutes adds whole groups of each shape until it has its fraction, and fills up with direct routes.
func (b *builder) addRoutes() {
	m := b.Mix
	for _, shape := range []struct {
		fraction float64
		add      func()
	}{
		{m.Shared, b.shared},
		{m.Routed, b.routed},
		{m.OneCaller, b.oneCaller},
		{m.OneBackend, b.oneBackend},
		{m.Chained, b.chained},
		{m.Looped, b.looped},
		{m.NAT, b.translated},
		{m.HandedOver, b.handedOver},
		{1, b.direct},
	} {
		goal := min(b.Edges, len(b.routes)+int(math.Ceil(shape.fraction*float64(b.Edges))))
		for len(b.routes) < goal {
			shape.add()
		}
	}
	if m.WideJoin {
		b.wideJoin()
	}
}

// probes returns the routes that are no dependency. Their weights are fractions of the connections.
func (b *builder) probes() []*route {
	const targets, ssh = 5, 22
	var routes []*route
	if b.Mix.Rejected > 0 {
		scanner := b.service("scanner", 1)
		for _, target := range b.services[:targets] {
			routes = append(routes, &route{
				path: []*node{scanner, target}, listener: ssh, outcome: rejected, logged: calleeEnd, weight: b.Mix.Rejected / targets,
			})
		}
	}
	for _, quiet := range b.services[:targets] {
		routes = append(routes, &route{path: []*node{quiet}, outcome: idle, weight: b.Mix.Idle / targets})
	}
	return routes
}
