package summing

import (
	"net/netip"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// observation sets who logged the row, and returns the end of the row that the traffic stands at.
func (s *Summer) observation(row *aggregate.Row, r *subject) int {
	if r.Logger == flow.Router {
		s.noteRouter(r)
		return sender ^ r.caller
	}
	if r.Report != 0 {
		return s.repeatable(row, r)
	}
	if r.SrcRelay.IsValid() || r.DstRelay.IsValid() || r.Logger == flow.Transit {
		observation, at := s.relayed(r)
		observation.Doubts = r.Doubts
		row.Observation = s.observationNumber(r.window, observation)
		return at ^ r.caller
	}
	if r.Observer == 0 {
		return s.anonymous(row, r)
	}
	if r.Guest && r.SeenAt != flow.Unknown {
		return s.hosted(r)
	}
	// Each family has its own common address.
	observer := r.Observer + 2*uint64(index(!r.Src.Is4()))
	if !r.Primary && r.SeenAt == flow.Unknown && r.Src != r.Dst {
		return s.unseated(row, r, observer)
	}
	owner := inPeriod(observer, r.window)
	at := index(r.addresses[receiver].ownedBy(owner))
	if r.SeenAt != flow.Unknown {
		at = int(r.SeenAt - flow.Src)
	}
	if !r.addresses[at&1].ownedBy(owner) {
		var open uint32
		if at, open = s.place(r, observer); open != 0 {
			row.Observation = open
			return topology.AtCaller
		}
		r.addresses[at].setOwner(owner)
	}
	return at ^ r.caller
}

// anonymous is observation for a record that does not name its logger.
func (s *Summer) anonymous(row *aggregate.Row, r *subject) int {
	observation := aggregate.Observation{Doubts: r.Doubts}
	end := topology.AtCaller
	if r.SeenAt == flow.Unknown {
		observation.Unplaced = row.Basis > topology.ByDeclaredPort
	} else {
		end = int(r.SeenAt-flow.Src) ^ r.caller
	}
	row.Observation = s.observationNumber(r.window, observation)
	return end
}

// hosted is observation for the host of a virtual machine or container. A decider says whether the guest logs too. All
// hosts of a guest are one observer, since it is on one of them at a time.
func (s *Summer) hosted(r *subject) int {
	at := int(r.SeenAt - flow.Src)
	guest := s.book.held([2]netip.Addr{sender: r.Src, receiver: r.Dst}[at], r.addresses[at])
	observation := &s.queue.next(r).observation
	observation.Guest = true
	observation.Observer = topology.Mix(guest, 0) | 1
	observation.Addresses = [2]uint64{guest, guest}
	return at ^ r.caller
}

// repeatable is observation for a logger whose records others may repeat. Its name does not say where it stands.
func (s *Summer) repeatable(row *aggregate.Row, r *subject) int {
	queued := s.queue.next(r)
	at := r.caller
	if r.Logger == flow.Transit {
		queued.observation.Vantage = topology.AtTransit
		at = r.standsAt()
	} else {
		queued.observation.Unplaced = true
	}
	if r.Start > 0 { // with no time, a repeat cannot be told from the next use of the port
		s.noteRepeatable(row, r, queued, at^r.caller)
	}
	return at ^ r.caller
}

// standsAt is the end that the record names, or else the caller.
func (r *subject) standsAt() int {
	if r.SeenAt == flow.Unknown {
		return r.caller
	}
	return int(r.SeenAt - flow.Src)
}

// relayed describes an observer that holds neither far end's address, and returns the end that it stands in for.
func (s *Summer) relayed(r *subject) (observation aggregate.Observation, at int) {
	at = r.standsAt()
	if r.Logger == flow.Transit {
		return aggregate.Observation{Vantage: topology.AtTransit}, at
	}
	relays := [2]netip.Addr{r.SrcRelay, r.DstRelay}
	var standIns [2]topology.Endpoint
	for _, end := range [2]int{r.caller ^ 1, r.caller} {
		via, isGateway := s.gateway(r, relays[end], end)
		if isGateway {
			return aggregate.Observation{Vantage: topology.AtGateway, Via: via}, end
		}
		standIns[end] = via
	}
	single := relays[sender].IsValid() != relays[receiver].IsValid()
	if single {
		at = index(relays[receiver].IsValid())
	}
	if r.Logger == flow.Host {
		return aggregate.Observation{}, at
	}
	observation.Vantage = topology.AtRelay
	if single && standIns[at].Kind() == topology.Address {
		observation.Via = standIns[at]
		r.namelessRelay = true
	}
	return observation, at
}

// gateway reports whether the address logged in place of a far end is an intermediary's: a declared one, or an unnamed
// private one that stands in for a callee outside.
func (s *Summer) gateway(r *subject, relay netip.Addr, end int) (topology.Endpoint, bool) {
	if !relay.IsValid() {
		return "", false
	}
	standIn := flow.Record{Src: relay, Dst: relay, Labels: networksOnly(r.Labels), Start: r.Start, Observer: r.Observer}
	side := flow.Src + flow.End(end)
	held := s.book.holder(s.book.at(aggregate.HashAddress(relay, s.book.setting(&standIn, side))|1), &standIn, side)
	via := s.dictionary.Endpoints.Values[held]
	far := s.book.traits[r.holders[end]].kind
	outside := far == topology.Internet || far == topology.External
	suspect := outside && (end != r.caller || r.SrcPort == r.DstPort) && r.Logger != flow.Host && via.Kind() == topology.Address
	r.nameless = r.nameless || suspect
	return via, via.Kind().Intermediary() || suspect
}
