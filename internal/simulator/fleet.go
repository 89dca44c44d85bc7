package simulator

import (
	"io"
	"math"
	"slices"
)

// minConnections on each route let a server's port be told from its clients' by repeating.
const minConnections = 4

// Fleet is a generated set of services with their traffic.
type Fleet struct {
	Log
	network network
}

// Generate builds the fleet that the configuration describes.
func Generate(config Config) (*Fleet, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	b := newBuilder(config)
	b.addRoutes()
	b.weigh()
	fleet := &Fleet{}
	for i, count := range shareOut(config.Connections, b.routes) {
		fleet.spread(config, b.routes[i], count)
	}
	for _, r := range b.probes() {
		fleet.spread(config, r, int(math.Ceil(r.weight*float64(config.Connections))))
	}
	fleet.network = b.network
	return fleet, nil
}

// WriteInventory writes who holds which address, as CSV. It declares no ports, so direction must come from the logs.
func (f *Fleet) WriteInventory(w io.Writer) error { return f.network.writeInventory(w) }

// spread places connections evenly, with jitter, over the time in which both ends of the route exist.
func (f *Fleet) spread(config Config, r *route, count int) {
	from := config.Start.Unix()
	until := config.Start.Add(config.Duration).Unix()
	for _, n := range r.path {
		from = max(from, n.from)
		if n.until != 0 {
			until = min(until, n.until)
		}
	}
	seed := derive(mix(config.Seed), uint64(len(f.streams)))
	seconds := int(until - from)
	f.add(r, count, func(i int) (uint64, int64) {
		id := derive(seed, uint64(i))
		return id, from + int64((i*seconds+below(id, seconds))/count)
	})
}

// shareOut gives each route the minimum, and divides the rest of the total by weight.
func shareOut(total int, routes []*route) []int {
	spare := float64(max(0, total-minConnections*len(routes)))
	whole := totalWeight(routes)
	running := 0.0
	given := 0
	counts := make([]int, len(routes))
	for i, r := range routes {
		running += r.weight
		due := int(math.Round(spare * running / whole))
		counts[i] = minConnections + due - given
		given = due
	}
	return counts
}

func totalWeight(routes []*route) (total float64) {
	for _, r := range routes {
		total += r.weight
	}
	return total
}

// weigh ranks the routes at random, and then heats the chosen nodes.
func (b *builder) weigh() {
	for i, rank := range b.random.Perm(len(b.routes)) {
		b.routes[i].weight = math.Pow(float64(rank+1), -b.Zipf)
	}
	if !b.Mix.Hot {
		return
	}
	hot := 100 * totalWeight(b.routes) / float64(b.Services)
	for _, kind := range []string{kindService, kindBalancer} {
		first := slices.IndexFunc(b.routes, func(r *route) bool { return r.path[1].kind == kind })
		if first < 0 {
			continue
		}
		into := slices.DeleteFunc(slices.Clone(b.routes), func(r *route) bool { return r.path[1] != b.routes[first].path[1] })
		for _, r := range into {
			r.weight = hot / float64(len(into))
		}
	}
}
