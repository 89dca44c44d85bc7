package topology

import (
	"slices"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/messages"
)

// Settle applies decisions to a window's totals, and appends its links: direct ones, denied ones, and hops.
func Settle(flows []Flow, totals *messages.Sums, decisions *Decisions) []Flow {
	s := settler{decisions: decisions, stored: totals, witnesses: &NewDictionary().Witnesses}
	s.endpoints = make([]Endpoint, 0, len(totals.Endpoints)+1)
	for _, endpoint := range totals.Endpoints {
		s.endpoints = append(s.endpoints, Endpoint(endpoint))
	}
	s.nodes = make([]uint64, len(s.endpoints))
	for i, endpoint := range s.endpoints {
		s.nodes[i] = BareHash(endpoint)
	}
	s.endpoints = append(s.endpoints, WholeInternet)
	s.kinds = make([]Kind, len(s.endpoints))
	for i, endpoint := range s.endpoints {
		if decisions.gateways[endpoint.Name()] {
			s.endpoints[i] = endpoint.WithKind(NATGateway)
		}
		s.kinds[i] = s.endpoints[i].Kind()
	}
	settled := reusedTable(len(totals.Callers))
	defer spareTables.Put(settled)
	s.recount = dropRepeats(totals)
	first := 0
	for rows := range rowsOf(totals) {
		for i := range rows {
			if ends, changed := s.recount.ends[first+i]; changed {
				rows[i].Ends = ends
			}
			rows[i].Slot = 0
			unplaced := rows[i].Witness != 0 && WitnessAt(totals, rows[i].Witness).Unplaced
			s.seatWitness(&rows[i])
			s.orient(&rows[i])
			if unplaced {
				rows[i].Ends.GatherAtCaller()
			}
			s.foldInternet(&rows[i])
		}
		settled.AddAll(rows)
		first += len(rows)
	}
	if len(settled.Rows) > cap(flows)-len(flows) {
		flows = slices.Grow(flows, len(settled.Rows)*9/8)
	}
	for i := range settled.Rows {
		flows = s.appendFlows(flows, &settled.Rows[i])
	}
	return flows
}

type settler struct {
	decisions *Decisions
	// endpoints, nodes and kinds go by the same numbers.
	endpoints []Endpoint
	nodes     []uint64
	kinds     []Kind
	stored    *messages.Sums
	witnesses *Interner[Witness]
	recount   recount
}

func (s *settler) seatWitness(row *Row) {
	if row.Witness == 0 {
		return
	}
	witness := WitnessAt(s.stored, row.Witness)
	if witness.Open() {
		witness = takeSeat(witness, s.decisions.seat(&witness), &row.Ends)
	}
	if key, found := witness.Crossing(); found {
		witness = takeStanding(witness, s.decisions.standings[key])
	}
	witness.Doubts |= s.recount.doubts[witness.Family]
	witness.Family = 0
	witness.Unplaced = false
	if witness.Vantage == AtRelay {
		witness.Via = ""
	}
	row.Witness = 0
	if witness != (Witness{}) {
		row.Witness = s.witnesses.ID(witness)
	}
}

// takeStanding makes the routers that are added one observer, with which those in series compete.
func takeStanding(witness Witness, s Standing) Witness {
	// Links of format 1 have zero in place of anyCourse, so their traffic is added to this and does not compete with it.
	const allAdded, anyCourse = 2, 1 << holderBits // no router has an even number
	witness.Addresses[1] = anyCourse
	witness.Thinned = false
	if s&InSeries == 0 {
		witness.Observer = allAdded
	}
	if s&Doubted != 0 {
		witness.Doubts |= flow.RoutersOverlap
	}
	return witness
}

// takeSeat moves an open observer's traffic to where it belongs, and returns what is left to say of the witness.
func takeSeat(witness Witness, seat Seat, ends *Ends) Witness {
	if witness.Guest && seat != Between {
		return Witness{} // the guest logs nothing itself, so its host stands for it
	}
	var seated Witness
	if seat&Rivalled != 0 {
		seated = witness
		seated.Addresses = witness.Sighting().Addresses
	}
	switch seat &^ Rivalled {
	case AtSecond:
		*ends = Ends{AtCallee: ends[AtCaller]}
	case AtEither:
		// It counts whichever end is the larger in the rest of the edge.
		ends[AtCallee] = ends[AtCaller]
	case Between:
		seated.Vantage = AtRelay
	}
	return seated
}

func (s *settler) orient(row *Row) {
	if row.Basis != ByLowerPort && row.Basis != ByFirstSender {
		return
	}
	t := s.decisions.turns[PairHash(s.nodes[row.Caller], s.nodes[row.Callee], row.Port, row.Basis)]
	if t&Reversed != 0 {
		if row.Basis == ByLowerPort {
			row.Port = row.Least
		}
		row.Caller, row.Callee = row.Callee, row.Caller
		row.Ends = Ends{row.Ends[AtCallee], row.Ends[AtCaller]}
	}
	if t != 0 {
		row.Basis = t.basis()
	}
	if t == TurnTo(ByLowerPort) {
		witness := s.witnesses.Values[row.Witness]
		witness.Doubts |= flow.CloseHighPorts
		row.Witness = s.witnesses.ID(witness)
	}
}

// foldInternet keeps a public balancer's hops from growing with the number of its visitors.
func (s *settler) foldInternet(row *Row) {
	caller := s.kinds[row.Caller]
	callee := s.kinds[row.Callee]
	whole := uint32(len(s.endpoints) - 1)
	if caller == Internet && callee.Intermediary() {
		row.Caller = whole
	} else if callee == Internet && caller.Intermediary() {
		row.Callee = whole
	}
}

func (s *settler) appendFlows(flows []Flow, row *Row) []Flow {
	witness := &s.witnesses.Values[row.Witness]
	flow := Flow{Ends: row.Ends, Link: Link{
		Caller: s.endpoints[row.Caller], Callee: s.endpoints[row.Callee],
		Port: row.Port, Basis: row.Basis, Vantage: witness.Vantage, Observer: witness.Observer, Doubts: witness.Doubts,
	}}
	// Only now, because how the rows were divided before depends on what each source had learned.
	if row.Basis == ByLowerPort && row.Least != row.Greatest {
		flow.Basis = ByRepeatedPort
	}
	if witness.Observer != 0 {
		flow.Pair = Mix(anyHolder(witness.Addresses[0]), anyHolder(witness.Addresses[1]))
	}
	switch {
	case row.Basis == Blocked:
		flow.Role = Denied
		return append(flows, flow)
	case s.kinds[row.Caller].Intermediary() || s.kinds[row.Callee].Intermediary():
		flow.Role = Hop
	}
	if witness.Via == "" {
		return append(flows, flow)
	}
	return appendTraced(flows, flow, witness.Via)
}

// appendTraced adds a link that an intermediary logged with both far ends, and the hop on which it saw it.
func appendTraced(flows []Flow, flow Flow, via Endpoint) []Flow {
	if !via.Kind().Intermediary() {
		via = via.WithKind(NATGateway)
	}
	// The intermediary stood in for one end, so the hop is between it and the other.
	for standsFor, counts := range flow.Ends {
		other := flow.Ends[1-standsFor]
		if counts == (Counts{}) && (other != Counts{} || standsFor == AtCaller) {
			continue
		}
		hop := Flow{Link: flow.Link}
		hop.Role = Hop
		hop.Evidence = FarEnd
		hop.Ends[standsFor] = counts
		if standsFor == AtCallee {
			hop.Callee = via
		} else {
			hop.Caller = via
		}
		flows = append(flows, hop)
	}
	if flow.Role == Direct {
		flow.Role = Passing
		flow.Evidence = FarEnd
		flow.Via = Path(via.Name())
	}
	return append(flows, flow)
}
