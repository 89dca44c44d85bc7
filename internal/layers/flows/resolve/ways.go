package resolve

import (
	"math"
	"slices"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// way is one route from an entrance to where a call ends, and its share of one window's bytes and packets.
type way struct {
	via      topology.Path
	end      Leg
	evidence topology.Evidence
	share    share
	// last is the junction that the end leaves, if the way has left any.
	last *Junction
	// callee is the end's peer, with its place where that is known.
	callee topology.Endpoint
	// percent is the confidence, with Rhythm.
	percent uint8
	doubts  flow.Doubts
}

type share struct{ bytes, packets float64 }

// straddleWeight is how much a neighbouring window's hops count for a shared intermediary, which keeps a true pair
// among the candidates when the two halves of its call fall in different windows.
const straddleWeight = 1.0 / 8

// ways lists the routes from an entrance in the window at hand. Their shares add up to 1.
func (r *resolution) ways(e *entrance, arrival Leg) []way {
	at := exit{e.junction, arrival}
	if known, ok := r.known[at]; ok {
		return known
	}
	t := r.tree(e)
	arrival.Peer = e.junction.Endpoint
	start := way{end: arrival, callee: e.junction.Endpoint, share: share{1, 1}}
	r.known[at] = r.walk(nil, t, t.root, start, true)
	return r.known[at]
}

// walk extends a way that has arrived at a fork. While it is exclusive, all the traffic on it is one caller's.
func (r *resolution) walk(ways []way, t *tree, f *fork, so way, exclusive bool) []way {
	if len(f.branches) == 0 {
		r.stuck[f.entrance] = true
		if so.evidence != topology.Volume {
			so.evidence = f.reasonToStay()
		}
		if topology.IsBetween(so.callee.Name()) { // so the machine itself was called
			so.callee = machine(so.end.Crossing.To)
		}
		return append(ways, so)
	}
	exclusive = exclusive && len(f.callers) == 1
	evidence := topology.OnlyCandidate
	if f.routed {
		evidence = topology.DeclaredRoute
	} else if !exclusive && !t.certain && f.branches[0].leg.Peer != f.branches[len(f.branches)-1].leg.Peer {
		evidence = topology.Volume
	}
	so.evidence = max(so.evidence, evidence)
	for _, name := range append([]string{f.junction.Endpoint.Node()}, f.detours...) {
		if !slices.Contains(so.via.Names(), name) {
			so.via = so.via.Then(name)
		}
	}
	for i, part := range r.shares(f, evidence == topology.Volume) {
		if part.bytes == 0 {
			continue
		}
		next := so
		next.end = f.branches[i].leg
		next.last = f.junction
		next.share = share{so.share.bytes * part.bytes, so.share.packets * part.packets}
		next.callee = next.end.Peer
		if f.branches[i].next == nil {
			next.callee = f.junction.placed(next.end)
			logged := func(w topology.Window) bool { return r.hops.calleeLogged(f.junction, next.end, w) }
			if f.junction.Endpoint.Kind() == topology.LoadBalancer && !r.anyNear(logged) {
				next.doubts = flow.KeptClientAddress
			}
			ways = append(ways, next)
		} else {
			ways = r.walk(ways, t, f.branches[i].next, next, exclusive)
		}
	}
	return ways
}

func (e *entrance) reasonToStay() topology.Evidence {
	if e.wide {
		return topology.TooWide
	}
	return topology.HalfMissing
}

// shares divides a fork's traffic among its branches by their volumes near the window, or evenly if they have none.
func (r *resolution) shares(f *fork, shared bool) []share {
	if len(f.branches) == 1 {
		return []share{{1, 1}}
	}
	// A neighbouring window with calls of its own explains most of its hops by itself.
	weights := []float64{0, 1}
	if shared {
		weights = []float64{straddleWeight}
	}
	shares := make([]share, len(f.branches))
	var total share
	for _, busyWeight := range weights {
		for w := range r.window.Near().Windows() {
			weight := 1.0
			if w != r.window && f.active.has(w-r.horizon.From) {
				weight = busyWeight
			}
			if weight == 0 {
				continue
			}
			r.reads(w)
			volumes := r.hops.volumes(f.junction, w)
			for i, b := range f.branches {
				if volume, seen := volumes[b.leg]; seen {
					shares[i].add(weight, volume)
					total.add(weight, volume)
				}
			}
		}
		if total.bytes > 0 {
			return divide(shares, total)
		}
	}
	for i := range shares {
		shares[i].add(1, topology.Counts{})
		total.add(1, topology.Counts{})
	}
	return divide(shares, total)
}

// add counts a hop with no counts as one byte, since some formats have none.
func (s *share) add(weight float64, volume topology.Counts) {
	s.bytes += weight * float64(max(volume.Bytes, 1))
	s.packets += weight * float64(max(volume.Packets, 1))
}

func divide(shares []share, total share) []share {
	for i := range shares {
		shares[i] = share{shares[i].bytes / total.bytes, shares[i].packets / total.packets}
	}
	return shares
}

// split divides a hop among the ways. Rounding the running total makes the parts add up exactly.
func split(flows []topology.Flow, hop *topology.Flow, ways []way) []topology.Flow {
	var total, running share
	toNode := sharesByNode(ways)
	for _, w := range ways {
		total = share{total.bytes + w.share.bytes, total.packets + w.share.packets}
	}
	var given topology.Ends
	for n, w := range ways {
		running = share{running.bytes + w.share.bytes, running.packets + w.share.packets}
		flow := topology.Flow{Link: hop.Link}
		flow.Role = topology.Joined
		flow.Callee = w.callee
		flow.Port = w.end.Port
		flow.Via = w.via
		flow.Evidence = w.evidence
		flow.Doubts |= w.doubts
		flow.Percent = w.percent
		if w.evidence == topology.Volume {
			flow.Percent = uint8(min(max(math.Round(100*toNode[w.end.Peer].bytes/total.bytes), 1), 99))
		}
		for end, whole := range hop.Ends {
			upTo := whole
			if n < len(ways)-1 {
				upTo = whole.Scale(part(running.bytes/total.bytes), part(running.packets/total.packets))
			}
			flow.Ends[end] = upTo.Less(given[end])
			given[end] = upTo
		}
		flows = append(flows, flow)
	}
	return flows
}

func sharesByNode(ways []way) map[topology.Endpoint]share {
	sums := map[topology.Endpoint]share{}
	for _, w := range ways {
		sum := sums[w.end.Peer]
		sums[w.end.Peer] = share{sum.bytes + w.share.bytes, sum.packets + w.share.packets}
	}
	return sums
}

func part(fraction float64) func(whole uint64) uint64 {
	return func(whole uint64) uint64 { return min(saturate.Round(float64(whole)*fraction), whole) }
}
