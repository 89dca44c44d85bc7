package aggregate

import (
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/messages"
)

// Links applies decisions to a window's totals, and appends its links: direct ones, denied ones, and hops.
func Links(flows []topology.Flow, totals *messages.Sums, decisions *Decisions) []topology.Flow {
	l := linker{decisions: decisions, stored: totals, observations: &NewDictionary().Observations}
	l.endpoints = make([]topology.Endpoint, 0, len(totals.Endpoints)+1)
	for _, endpoint := range totals.Endpoints {
		l.endpoints = append(l.endpoints, topology.Endpoint(endpoint))
	}
	l.endpoints = append(l.endpoints, topology.WholeInternet)
	l.nodes = make([]uint64, len(l.endpoints))
	for i, endpoint := range l.endpoints {
		l.nodes[i] = BareHash(endpoint)
	}
	l.kinds = make([]topology.Kind, len(l.endpoints))
	for i, endpoint := range l.endpoints {
		if decisions.gateways[endpoint.Name()] {
			l.endpoints[i] = endpoint.WithKind(topology.NATGateway)
		}
		if endpoint.Kind() == topology.Address && endpoint.Scope() != "" {
			l.endpoints[i] = l.endpoints[i].WithScope("")
		}
		l.kinds[i] = l.endpoints[i].Kind()
	}
	oriented := reusedTable(len(totals.Callers))
	defer spareTables.Put(oriented)
	l.recount = dropRepeats(totals)
	first := 0
	for rows := range rowsOf(totals) {
		for i := range rows {
			if ends, changed := l.recount.ends[first+i]; changed {
				rows[i].Ends = ends
			}
			unplaced := rows[i].Observation != 0 && ObservationAt(totals, rows[i].Observation).Unplaced
			l.seatObservation(&rows[i])
			l.orient(&rows[i])
			if unplaced {
				rows[i].Ends.GatherAtCaller()
			}
			l.foldInternet(&rows[i])
			l.spread(&rows[i], oriented)
		}
		oriented.AddAll(rows)
		first += len(rows)
	}
	if len(oriented.Rows) > cap(flows)-len(flows) {
		flows = slices.Grow(flows, len(oriented.Rows)*9/8)
	}
	blocked := l.findBlocked(oriented.Rows)
	for i := range oriented.Rows {
		row := &oriented.Rows[i]
		if !strings.HasPrefix(string(l.endpoints[row.Caller][1:]), topology.Reported) && !l.neverOpened(row, blocked) {
			flows = l.appendFlows(flows, row, l.spreadOf(i))
		}
	}
	return flows
}

type linker struct {
	decisions *Decisions
	// endpoints, nodes and kinds go by the same numbers.
	endpoints    []topology.Endpoint
	nodes        []uint64
	kinds        []topology.Kind
	stored       *messages.Sums
	observations *topology.Interner[Observation]
	recount      recount
	// spreads goes by the place of the oriented row, and ends with the last that has any.
	spreads []topology.SpreadSums
}

// spread takes the time out of a row's key, and keeps it beside the oriented row if it is to be shown.
func (l *linker) spread(row *Row, oriented *Table) {
	timed := row.Key
	row.Slot = 0
	if timed.Slot&Spreads == 0 {
		return
	}
	place := oriented.Index(row.Key)
	if place >= len(l.spreads) {
		l.spreads = append(l.spreads, make([]topology.SpreadSums, place+1-len(l.spreads))...)
	}
	l.spreads[place].Add(timed.spreadSlot(), row.Ends)
}

func (l *linker) spreadOf(place int) topology.Spread {
	if place >= len(l.spreads) {
		return nil
	}
	return l.spreads[place].Spread()
}

func (l *linker) seatObservation(row *Row) {
	if row.Observation == 0 {
		return
	}
	observation := ObservationAt(l.stored, row.Observation)
	if observation.Open() {
		observation = takeSeat(observation, l.decisions.seat(&observation), &row.Ends)
	}
	if key, found := observation.Crossing(); found {
		observation = takeStanding(observation, l.decisions.standings[key])
	}
	observation.Doubts |= l.recount.doubts[observation.Family]
	observation.Family = 0
	observation.Unplaced = false
	observation.Presumed = false
	if observation.Vantage == topology.AtRelay {
		observation.Via = ""
	}
	row.Observation = 0
	if observation != (Observation{}) {
		row.Observation = l.observations.ID(observation)
	}
}

// takeStanding makes the routers that are added one observer, with which those in series compete.
func takeStanding(observation Observation, s Standing) Observation {
	// Links of format 1 have zero in place of anyCourse, so their traffic is added to this and does not compete with it.
	const allAdded, anyCourse = 2, 1 << holderBits // no router has an even number
	observation.Addresses[1] = anyCourse
	observation.Thinned = false
	if s&InSeries == 0 {
		observation.Observer = allAdded
	}
	if s&Doubted != 0 {
		observation.Doubts |= flow.RoutersOverlap
	}
	return observation
}

// takeSeat moves an open observer's traffic to where it belongs, and returns what is left to say of the observation.
func takeSeat(observation Observation, seat Seat, ends *topology.Ends) Observation {
	if observation.Guest && seat != Between {
		return Observation{} // the guest logs nothing itself, so its host stands for it
	}
	var seated Observation
	if seat&Rivalled != 0 {
		seated = observation
		seated.Addresses = observation.Sighting().Addresses
	}
	switch seat &^ Rivalled {
	case AtSecond:
		*ends = topology.Ends{topology.AtCallee: ends[topology.AtCaller]}
	case AtEither:
		// It counts whichever end is the larger in the rest of the edge.
		ends[topology.AtCallee] = ends[topology.AtCaller]
	case Between:
		seated.Vantage = topology.AtRelay
	}
	return seated
}

func (l *linker) orient(row *Row) {
	if row.Basis != topology.ByLowerPort && row.Basis != topology.ByFirstSender {
		return
	}
	t := l.decisions.turns[PairHash(l.nodes[row.Caller], l.nodes[row.Callee], row.Port, row.Basis)]
	if t&Reversed != 0 {
		if row.Basis == topology.ByLowerPort {
			row.Port = row.Least
		}
		row.Caller, row.Callee = row.Callee, row.Caller
		row.Ends = topology.Ends{row.Ends[topology.AtCallee], row.Ends[topology.AtCaller]}
	}
	if t != 0 {
		row.Basis = t.basis()
	}
	if t == TurnTo(topology.ByLowerPort)|Reversed {
		row.Basis = topology.ByRepeatedPort
	}
	if t.basis() == topology.ByLowerPort {
		observation := l.observations.Values[row.Observation]
		observation.Doubts |= flow.CloseHighPorts
		row.Observation = l.observations.ID(observation)
	}
}

// foldInternet keeps a public balancer's hops from growing with the number of its visitors.
func (l *linker) foldInternet(row *Row) {
	caller := l.kinds[row.Caller]
	callee := l.kinds[row.Callee]
	whole := uint32(len(l.endpoints) - 1)
	if caller == topology.Internet && callee.Intermediary() {
		row.Caller = whole
	} else if callee == topology.Internet && caller.Intermediary() {
		row.Callee = whole
	}
}

func (l *linker) appendFlows(flows []topology.Flow, row *Row, spread topology.Spread) []topology.Flow {
	observation := &l.observations.Values[row.Observation]
	flow := topology.Flow{Ends: row.Ends, Spread: spread, Answered: row.Answered, Link: topology.Link{
		Caller: l.endpoints[row.Caller], Callee: l.endpoints[row.Callee],
		Port: row.Port, Basis: row.Basis, Vantage: observation.Vantage, Observer: observation.Observer, Doubts: observation.Doubts,
	}}
	// Only now, because how the rows were divided before depends on what each source had learned.
	if row.Basis == topology.ByLowerPort && row.Least != row.Greatest {
		flow.Basis = topology.ByRepeatedPort
	}
	if observation.Observer != 0 {
		flow.Pair = topology.Mix(anyHolder(observation.Addresses[0]), anyHolder(observation.Addresses[1]))
	}
	switch {
	case row.Basis.Failed():
		flow.Role = topology.Denied
		return append(flows, flow)
	case l.kinds[row.Caller].Intermediary() || l.kinds[row.Callee].Intermediary():
		flow.Role = topology.Hop
	}
	if observation.Via == "" {
		return append(flows, flow)
	}
	return appendTraced(flows, flow, observation.Via)
}

// appendTraced adds a link that an intermediary logged with both far ends, and the hop on which it saw it.
func appendTraced(flows []topology.Flow, flow topology.Flow, via topology.Endpoint) []topology.Flow {
	if !via.Kind().Intermediary() {
		via = via.WithKind(topology.NATGateway)
	}
	// The intermediary stood in for one end, so the hop is between it and the other.
	for standsFor, counts := range flow.Ends {
		other := flow.Ends[1-standsFor]
		if counts == (topology.Counts{}) && (other != topology.Counts{} || standsFor == topology.AtCaller) {
			continue
		}
		hop := topology.Flow{Link: flow.Link, Spread: flow.Spread.AtEnd(standsFor)}
		hop.Role = topology.Hop
		hop.Evidence = topology.FarEnd
		hop.Ends[standsFor] = counts
		if standsFor == topology.AtCallee {
			hop.Callee = via
		} else {
			hop.Caller = via
		}
		flows = append(flows, hop)
	}
	if flow.Role == topology.Direct {
		flow.Role = topology.Passing
		flow.Evidence = topology.FarEnd
		flow.Via = topology.Path(via.Name())
	}
	return append(flows, flow)
}
