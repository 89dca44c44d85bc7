package topology

import (
	"slices"

	"github.com/svcmap/svcmap/messages"
)

// Scratch is the memory that Settle works in. The zero value is ready.
type Scratch struct {
	table Table
	flows []Flow
}

// Settle applies a verdict to a window's totals, and returns its links: direct ones, denied ones, and hops.
// They hold until the scratch is used again.
func Settle(totals *Totals, verdict *messages.Verdict, scratch *Scratch) []Flow {
	s := settler{ruling: newRuling(verdict), from: totals.Dictionary, witnesses: &NewDictionary().Witnesses}
	s.nodes = nodeHashes(totals.Endpoints.Values)
	s.endpoints = append(slices.Clone(totals.Endpoints.Values), WholeInternet)
	for i, endpoint := range s.endpoints {
		if _, found := slices.BinarySearch(verdict.GetGateways(), endpoint.Name()); found {
			s.endpoints[i] = endpoint.withKind(NATGateway)
		}
	}
	settled := &scratch.table
	settled.Reset(len(totals.Rows))
	var copied [128]Row
	for some := range slices.Chunk(totals.Rows, len(copied)) {
		rows := copied[:copy(copied[:], some)]
		for i := range rows {
			s.seatWitness(&rows[i])
			s.orient(&rows[i])
			s.foldInternet(&rows[i])
		}
		settled.AddAll(rows)
	}
	flows := slices.Grow(scratch.flows[:0], len(settled.Rows)*9/8)
	for i := range settled.Rows {
		flows = s.appendFlows(flows, &settled.Rows[i])
	}
	scratch.flows = flows
	return flows
}

type settler struct {
	*ruling
	from      *Dictionary
	endpoints []Endpoint
	nodes []uint64
	witnesses *Interner[Witness]
}

func (s *settler) seatWitness(row *Row) {
	if row.Witness == 0 {
		return
	}
	witness := s.from.Witnesses.Values[row.Witness]
	if witness.Observer != 0 {
		witness = takeSeat(witness, s.seat(witness.Observer, witness.Addresses), &row.Ends)
	}
	if row.Witness = 0; witness != (Witness{}) {
		row.Witness = s.witnesses.ID(witness)
	}
}

// takeSeat moves an open observer's traffic to where it belongs, and returns what is left to say of the witness.
func takeSeat(witness Witness, at seat, ends *Ends) Witness {
	switch at {
	case atSecond:
		*ends = Ends{AtCallee: ends[AtCaller]}
	case alone:
		// It counts whichever end is the larger in the rest of the edge.
		ends[AtCallee] = ends[AtCaller]
	case between:
		return Witness{Vantage: AtRelay}
	case rivalled:
		witness.Addresses = ascending(witness.Addresses)
		ends[AtCallee] = ends[AtCaller]
		return witness
	}
	return Witness{}
}

func (s *settler) orient(row *Row) {
	if row.Basis != ByLowerPort && row.Basis != ByFirstSender {
		return
	}
	t := s.turn(turnKey(s.nodes, row.Key))
	if t.reverse {
		if row.Basis == ByLowerPort {
			row.Port = row.Least
		}
		row.Caller, row.Callee = row.Callee, row.Caller
		row.Ends = Ends{row.Ends[AtCallee], row.Ends[AtCaller]}
	}
	if t.overruled {
		row.Basis = t.basis
	} else if row.Basis == ByLowerPort && row.Least != row.Greatest {
		row.Basis = ByRepeatedPort
	}
}

// foldInternet keeps a public balancer's hops from growing with the number of its visitors.
func (s *settler) foldInternet(row *Row) {
	caller, callee := s.endpoints[row.Caller].Kind(), s.endpoints[row.Callee].Kind()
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
		Port: row.Port, Basis: row.Basis, Vantage: witness.Vantage, Observer: witness.Observer,
	}}
	if witness.Observer != 0 {
		flow.Pair = Mix(witness.Addresses[0], witness.Addresses[1])
	}
	switch {
	case row.Basis == Blocked:
		flow.Role = Denied
		return append(flows, flow)
	case flow.Caller.Kind().Intermediary() || flow.Callee.Kind().Intermediary():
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
		via = via.withKind(NATGateway)
	}
	// The intermediary stood in for one end, so the hop is between it and the other.
	for standsFor, counts := range flow.Ends {
		other := flow.Ends[1-standsFor]
		if counts == (Counts{}) && (other != Counts{} || standsFor == AtCaller) {
			continue
		}
		hop := Flow{Link: flow.Link}
		hop.Role, hop.Evidence, hop.Ends[standsFor] = Hop, FarEnd, counts
		if standsFor == AtCallee {
			hop.Callee = via
		} else {
			hop.Caller = via
		}
		flows = append(flows, hop)
	}
	if flow.Role == Direct {
		flow.Role, flow.Evidence, flow.Via = Passing, FarEnd, Path(via.Name())
	}
	return append(flows, flow)
}
