package summing

import (
	"net/netip"
	"slices"

	"github.com/svcmap/svcmap/internal/flow"
	"github.com/svcmap/svcmap/internal/topology"
)

// The indexes of a record's ends.
const (
	sender   = 0
	receiver = 1
)

// A TCP packet of up to this many bytes may be nothing but headers.
const headerBytes = 80

// describe fills in the row that a record adds to.
func (s *Summer) describe(row *pendingRow, r *flow.Record, ends recordEnds) {
	holders := s.holders(r, ends)
	ports := [2]uint16{r.SrcPort, r.DstPort}
	caller, basis := s.orient(r, holders, row.window)
	callee := caller ^ 1
	row.Key = topology.Key{Caller: holders[caller].endpoint, Callee: holders[callee].endpoint, Port: ports[callee], Basis: basis}

	signs := topology.CallerSent << caller
	if r.Protocol != flow.TCP || r.Bytes > headerBytes*r.Packets || r.Bytes == 0 {
		signs |= topology.Payload
	}
	counts := topology.Counts{Bytes: r.Bytes, Packets: r.Packets}
	row.PortUse = topology.OnePort(ports[caller], signs)
	switch {
	case r.Denied:
		row.Basis, counts = topology.Blocked, topology.Counts{Packets: 1}
		if holders[caller].kind == topology.Internet {
			// Scans would otherwise cost a row for each record.
			row.Caller, row.Port = s.dictionary.Endpoints.ID(topology.WholeInternet), 0
			row.Ends[topology.AtCallee] = counts
			return
		}
	case basis == topology.ByFirstSender:
		row.PortUse = topology.OnePort(uint16(max(r.Start, 0)%topology.WindowSeconds), signs)
	}
	row.Ends[s.witness(row, r, ends, holders, caller)] = counts
}

func (s *Summer) holders(r *flow.Record, ends recordEnds) [2]*holder {
	from, to := s.book.holder(ends[sender], r, flow.Src), s.book.holder(ends[receiver], r, flow.Dst)
	if s.book.holders[from].kind == topology.Internet && s.book.holders[to].kind == topology.Internet {
		// One of them is the user's own, as with IPv6, and the record does not say which.
		from, to = s.book.inside(r.Src), s.book.inside(r.Dst)
	}
	return [2]*holder{&s.book.holders[from], &s.book.holders[to]}
}

// orient returns which end of the record is, or is presumed to be, the caller.
func (s *Summer) orient(r *flow.Record, holders [2]*holder, w *window) (caller int, basis topology.Basis) {
	if r.Opener != flow.Unknown {
		return int(r.Opener - flow.Src), topology.ByRecord
	}
	if len(holders[sender].ports)+len(holders[receiver].ports) > 0 {
		fromListener, toListener := slices.Contains(holders[sender].ports, r.SrcPort), slices.Contains(holders[receiver].ports, r.DstPort)
		if fromListener != toListener {
			return index(fromListener), topology.ByDeclaredPort
		}
	}
	if r.SrcPort == r.DstPort || r.Denied && !looksLikeReply(r, holders[sender]) {
		return sender, topology.ByFirstSender
	}
	caller = index(r.SrcPort < r.DstPort)
	if len(s.listeners.proven) > 0 && min(r.SrcPort, r.DstPort) >= topology.FirstUnprivilegedPort &&
		s.listeners.has(socket(holders[caller].endpoint, max(r.SrcPort, r.DstPort), w)) {
		return caller ^ 1, topology.ByRepeatedPort
	}
	return caller, topology.ByLowerPort
}

// looksLikeReply reports whether a denied record is the answer to a call, which a stateless filter can block.
func looksLikeReply(r *flow.Record, from *holder) bool {
	return from.kind != topology.Internet && r.SrcPort < r.DstPort && r.SrcPort < topology.FirstEphemeralPort &&
		(r.SrcPort < topology.FirstUnprivilegedPort || r.DstPort >= topology.FirstEphemeralPort)
}

func index(second bool) int {
	if second {
		return 1
	}
	return 0
}

// witness sets who logged the row, and returns the end of the row that the traffic stands at.
func (s *Summer) witness(row *pendingRow, r *flow.Record, ends recordEnds, holders [2]*holder, caller int) int {
	if r.SrcRelay.IsValid() || r.DstRelay.IsValid() || r.Logger == flow.Transit {
		witness, at := s.relayed(r, holders, caller)
		row.Witness = s.dictionary.Witnesses.ID(witness)
		return at ^ caller
	}
	if r.Observer == 0 {
		if r.SeenAt == flow.Unknown {
			return topology.AtCaller
		}
		return int(r.SeenAt-flow.Src) ^ caller
	}
	// An interface has an address of each family.
	observer := r.Observer + 2*uint64(index(r.Src.Is6()))
	owner := inPeriod(observer, row.window.period)
	if atReceiver := index(ends[receiver].owner == owner); atReceiver|index(ends[sender].owner == owner) != 0 && r.SeenAt == flow.Unknown {
		return atReceiver ^ caller
	}
	addresses := [2]uint64{hashAddress(r.Src, holders[sender].node), hashAddress(r.Dst, holders[receiver].node)}
	if at, known := s.observers.see(row.window, observer, addresses, r.SeenAt); known {
		ends[at].owner = owner
		return at ^ caller
	}
	row.Witness = s.dictionary.Witnesses.ID(topology.Witness{Observer: observer, Addresses: [2]uint64{addresses[caller], addresses[caller^1]}})
	return topology.AtCaller
}

// relayed describes an observer that holds neither far end's address, and returns the end that it stands in for.
func (s *Summer) relayed(r *flow.Record, holders [2]*holder, caller int) (witness topology.Witness, at int) {
	at = caller
	if r.SeenAt != flow.Unknown {
		at = int(r.SeenAt - flow.Src)
	}
	if r.Logger == flow.Transit {
		return topology.Witness{Vantage: topology.AtTransit}, at
	}
	relays := [2]netip.Addr{r.SrcRelay, r.DstRelay}
	for _, end := range [2]int{caller ^ 1, caller} {
		if via, isGateway := s.gateway(r, relays[end], end, holders[end], end != caller); isGateway {
			return topology.Witness{Vantage: topology.AtGateway, Via: via}, end
		}
	}
	if relays[sender].IsValid() != relays[receiver].IsValid() {
		at = index(relays[receiver].IsValid())
	}
	if r.Logger == flow.Host {
		return topology.Witness{}, at
	}
	return topology.Witness{Vantage: topology.AtRelay}, at
}

// gateway reports whether the address logged in place of a far end is an intermediary's: a declared one, or a private
// one that stands in for a callee outside.
func (s *Summer) gateway(r *flow.Record, relay netip.Addr, end int, far *holder, isCallee bool) (topology.Endpoint, bool) {
	if !relay.IsValid() {
		return "", false
	}
	standIn := flow.Record{Src: relay, Dst: relay, Labels: networksOnly(r.Labels), Start: r.Start, Observer: r.Observer}
	side := flow.Src + flow.End(end)
	held := s.book.holder(s.book.slot(s.book.key(&standIn, side)), &standIn, side)
	via := &s.book.holders[held]
	outside := far.kind == topology.Internet || far.kind == topology.External
	suspect := outside && (isCallee || r.SrcPort == r.DstPort) && r.Logger != flow.Host && via.kind == topology.Address
	return s.dictionary.Endpoints.Values[via.endpoint], via.kind.Intermediary() || suspect
}
