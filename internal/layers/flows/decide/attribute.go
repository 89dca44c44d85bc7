package decide

import (
	"maps"
	"net/netip"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/messages"
)

// Lookup tells who held an address and its single ports at a time, and until when that answer holds.
type Lookup func(addr netip.Addr, network string, at int64) (claims []Claim, until int64)

// Claim is the holder of one port of an address or, with port zero, of the whole of it.
type Claim struct {
	Port   uint16
	Holder topology.Endpoint
	// Declared lists the ports on which the holder listens.
	Declared []uint16
}

const (
	wholeAddress = 0
	// portShift leaves room for the time in the b of an attributed fact.
	portShift = 48
)

// Attribute asks who held the addresses of a period while they were unnamed: all, or those of which this update has
// learned something. The first answer for a time stands, so that later edits rename no history.
func (u *Update) Attribute(p topology.Period, lookup Lookup, all bool) error {
	b := u.shard.book(p)
	subjects := maps.Keys(u.changedIn(p))
	if all {
		subjects = maps.Keys(b.subjects)
	}
	h := horizon{period: p}
	var found []byte
	for subject := range subjects {
		facts := b.list(subject)
		if !facts.beginsWith(unnamed) {
			continue
		}
		h.gather([3]factList{1: facts})
		for run := range alike(h.facts) {
			if run[0].tag != unnamed {
				break
			}
			for port, tenures := range attribute(run, attributions(h.facts, run[0].a), lookup) {
				for _, tenure := range tenures {
					f := attribution(run[0].a, port, tenure, p)
					found = appendFact(found, subject, &f)
				}
			}
		}
	}
	return u.Learn(&messages.Evidence{Period: uint32(p), Facts: found})
}

// attribute fills the gaps in what is known of one unnamed address, by port. It returns only what brings news.
func attribute(run []dated, known map[uint16]aggregate.Timeline, lookup Lookup) map[uint16]aggregate.Timeline {
	var all seconds
	for _, f := range run {
		all = all.with(secondsIn(f.fact))
	}
	if all == 0 {
		return nil
	}
	whole := all.in(run[0].period)
	found := lookUpAll(topology.Endpoint(run[0].detail()), whole, lookup)
	for port, tenures := range found {
		found[port] = known[port].Or(tenures)
		if found[port].Agrees(known[port], whole) {
			delete(found, port)
		}
	}
	return found
}

func lookUpAll(address topology.Endpoint, whole topology.Stretch, lookup Lookup) map[uint16]aggregate.Timeline {
	addr := address.Addr()
	_, network := address.Place()
	var found map[uint16]aggregate.Timeline
	for at := whole.From; at < whole.Until; {
		claims, until := lookup(addr, network, at)
		if found == nil && len(claims) > 0 {
			found = map[uint16]aggregate.Timeline{}
		}
		for _, c := range claims {
			held := topology.Stretch{From: at, Until: min(until, whole.Until)}
			found[c.Port] = found[c.Port].Then(held, newTenure(c.Holder, c.Declared))
		}
		at = max(until, at+1)
	}
	return found
}

func newTenure(holder topology.Endpoint, ports []uint16) *messages.Tenure {
	t := &messages.Tenure{Holder: string(holder)}
	for _, port := range ports {
		t.Ports = append(t.Ports, uint32(port))
	}
	return t
}

func attribution(endpoint uint64, port uint16, t *messages.Tenure, p topology.Period) fact {
	held := secondsOf(topology.Stretch{From: t.From, Until: t.Until}, p)
	f := nobody.fact(attributed, endpoint, uint64(port)<<portShift|uint64(t.From), uint64(held))
	f.setText(packText(&messages.Tenure{Holder: t.Holder, Ports: t.Ports}), "")
	return f
}

// attributions returns what the inventory has said of an endpoint, by port. Where its facts overlap, they say the same.
func attributions(facts []dated, endpoint uint64) (all map[uint16]aggregate.Timeline) {
	for _, f := range facts {
		if f.tag != attributed || f.a != endpoint {
			continue
		}
		holder := &messages.Tenure{}
		if proto.Unmarshal([]byte(f.detail()), holder) != nil {
			continue
		}
		if all == nil {
			all = map[uint16]aggregate.Timeline{}
		}
		port := uint16(f.b >> portShift)
		s := secondsIn(f.fact).in(f.period)
		if earlier := all[port]; len(earlier) > 0 {
			s.From = max(s.From, earlier[len(earlier)-1].Until)
		}
		all[port] = all[port].Then(s, holder)
	}
	return all
}
