package decide

import (
	"maps"
	"net/netip"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/messages"
)

// Lookup tells who held an address at a time, and until when that answer holds. With no holder, it is empty.
type Lookup func(addr netip.Addr, network string, at int64) (holder topology.Endpoint, ports []uint16, until int64)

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
			for _, tenure := range attribute(run, attributions(h.facts, run[0].a), lookup) {
				f := attribution(run[0].a, tenure, p)
				found = appendFact(found, subject, &f)
			}
		}
	}
	return u.Learn(&messages.Evidence{Period: uint32(p), Facts: found})
}

// attribute fills the gaps in what is known of one unnamed address. It returns nothing if that brings no news.
func attribute(run []dated, known aggregate.Timeline, lookup Lookup) aggregate.Timeline {
	var all seconds
	for _, f := range run {
		all = all.with(secondsIn(f.fact))
	}
	whole := all.in(run[0].period)
	if all == 0 || known.Throughout(whole) != nil {
		return nil
	}
	endpoint := topology.Endpoint(run[0].detail())
	addr := endpoint.Addr()
	_, network := endpoint.Place()
	var found aggregate.Timeline
	for at := whole.From; at < whole.Until; {
		holder, ports, until := lookup(addr, network, at)
		if holder != "" {
			found = found.Then(topology.Stretch{From: at, Until: min(until, whole.Until)}, newTenure(holder, ports))
		}
		at = max(until, at+1)
	}
	if filled := known.Or(found); !filled.Agrees(known, whole) {
		return filled
	}
	return nil
}

func newTenure(holder topology.Endpoint, ports []uint16) *messages.Tenure {
	t := &messages.Tenure{Holder: string(holder)}
	for _, port := range ports {
		t.Ports = append(t.Ports, uint32(port))
	}
	return t
}

func attribution(endpoint uint64, t *messages.Tenure, p topology.Period) fact {
	held := secondsOf(topology.Stretch{From: t.From, Until: t.Until}, p)
	f := nobody.fact(attributed, endpoint, uint64(t.From), uint64(held))
	f.setText(packText(&messages.Tenure{Holder: t.Holder, Ports: t.Ports}), "")
	return f
}

// attributions returns what the inventory has said of an endpoint. Where its facts overlap, they say the same.
func attributions(facts []dated, endpoint uint64) (all aggregate.Timeline) {
	var last int64
	for _, f := range facts {
		if f.tag != attributed || f.a != endpoint {
			continue
		}
		holder := &messages.Tenure{}
		if proto.Unmarshal([]byte(f.detail()), holder) == nil {
			s := secondsIn(f.fact).in(f.period)
			all = all.Then(topology.Stretch{From: max(s.From, last), Until: s.Until}, holder)
			last = max(last, s.Until)
		}
	}
	return all
}
