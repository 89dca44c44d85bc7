package query

import (
	"slices"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// dialledView has the links whose ends are those of a failed attempt, which names the far end behind a gateway.
const dialledView = topology.Physical | 1<<topology.Passing

// connectionCoverage says where and until when the network layer could have shown a failure.
type connectionCoverage struct {
	// last is the latest slot with a sign of life, a failed attempt or an agent's report, or zero.
	last calls.Slot
	// nodes holds the ids at both ends of the signs of life and the attempts.
	nodes map[string]bool
}

func (c *connectionCoverage) note(link *topology.Link, slot calls.Slot) {
	c.last = max(c.last, slot)
	c.nodes[link.Caller.Node()] = true
	c.nodes[link.Callee.Node()] = true
}

// readConnections returns how the connections on each physical hop fared in some slots, for the callees on which an attempt
// failed. Errors are the failed attempts. Requests are those, and one more in each slot in which the callee gave the
// caller a sign of life.
func (q *inquiry) readConnections(slots calls.Slots) (calls.Table, connectionCoverage, error) {
	r := &connectionReading{
		q: q, slots: slots, coverage: connectionCoverage{nodes: map[string]bool{}}, ports: map[string]map[uint16]bool{},
	}
	network := &q.layers[calls.Network]
	if !network.live || len(network.manifest.Timely.Within(slots.Windows())) == 0 { // which spares asking every node of a bulk log
		return calls.Table{}, r.coverage, nil
	}
	kinds, err := q.nodes()
	if err != nil {
		return nil, r.coverage, err
	}
	replies, err := q.askConnections(slots.Windows())
	if err != nil {
		return nil, r.coverage, err
	}
	for _, reply := range replies {
		r.addAttempts(reply)
	}
	for _, reply := range replies {
		r.addAnswers(reply)
	}
	r.coverage.last = max(r.coverage.last, q.lastHeartbeat(slots))
	if err := r.addEarlierPorts(); err != nil {
		return nil, r.coverage, err
	}
	return r.table(kinds), r.coverage, nil
}

func (q *inquiry) lastHeartbeat(slots calls.Slots) (last calls.Slot) {
	for _, heartbeat := range q.layers[calls.Network].manifest.Agents {
		if slot := calls.SlotAt(heartbeat.Time); slots.Contains(slot) {
			last = max(last, slot)
		}
	}
	return last
}

// connectedWithoutFailure returns connectionCoverage.last if the manifest gives it, and shows that no attempt failed. That spares
// the watches asking every caller every few seconds.
func (q *inquiry) connectedWithoutFailure(slots calls.Slots) (last calls.Slot, known bool) {
	network := &q.layers[calls.Network]
	if !network.live || len(network.manifest.Failed.Within(slots.Windows())) > 0 {
		return 0, false
	}
	answered := network.manifest.AnsweredTo - 1
	return max(answered, q.lastHeartbeat(slots)), network.manifest.AnsweredTo > 0 && slots.Contains(answered)
}

func (q *inquiry) askConnections(span topology.Range) (all []*messages.Connections, err error) {
	listing, err := q.listingOf(calls.Network, span)
	if err != nil {
		return nil, err
	}
	request := &messages.GetConnections{Selection: entity.Select(span, topology.Out, dialledView|topology.Denials)}
	err = read(q, actors.Each(listing.Callers, request), func(replies []*messages.Connections) error {
		all = append(all, replies...)
		return nil
	})
	return all, err
}

// connectionReading is the work on one readConnections. Its links have the ids of their nodes.
type connectionReading struct {
	q        *inquiry
	slots    calls.Slots
	coverage connectionCoverage
	// attempts holds those that failed, and attemptSlots the slot of each.
	attempts     []topology.Flow
	attemptSlots []calls.Slot
	// ports has each callee of those, with the ports on which it has had traffic.
	ports map[string]map[uint16]bool
	// answers holds the links to those callees that have a sign of life.
	answers []answeredLink
}

type answeredLink struct {
	topology.Link
	slots []calls.Slot
}

// rename reports whether the link is then a hop. Between two names of one node there is none.
func (r *connectionReading) rename(link *topology.Link) bool {
	if !r.q.renamesLinks() {
		return true
	}
	toItself := link.Caller.Node() == link.Callee.Node()
	r.q.names.RenameLink(link)
	return toItself || link.Caller.Node() != link.Callee.Node()
}

func (r *connectionReading) addAttempts(reply *messages.Connections) {
	for i, flow := range topology.AppendFlows(nil, reply.GetAttempts(), topology.Out) {
		if flow.Caller.Kind() == topology.Internet || !r.rename(&flow.Link) { // with no port, a visit looks like a scan
			continue
		}
		first := calls.FirstSlot(topology.Window(reply.AttemptWindows[i]))
		for offset, ends := range flow.Spread.All() {
			if slot := first + calls.Slot(offset); r.slots.Contains(slot) {
				r.addAttempt(topology.Flow{Link: flow.Link, Ends: ends}, slot)
			}
		}
	}
}

func (r *connectionReading) addAttempt(flow topology.Flow, slot calls.Slot) {
	r.coverage.note(&flow.Link, slot)
	r.attempts = append(r.attempts, flow)
	r.attemptSlots = append(r.attemptSlots, slot)
	if callee := flow.Callee.Node(); r.ports[callee] == nil {
		r.ports[callee] = map[uint16]bool{}
	}
}

func (r *connectionReading) addAnswers(reply *messages.Connections) {
	span := r.slots.Windows()
	windows := int(span.To - span.From)
	rest := reply.GetAnswered()
	for flow := range topology.Flows(reply.GetLinks(), topology.Out) {
		sets := rest[:windows]
		rest = rest[windows:]
		if !r.rename(&flow.Link) {
			continue
		}
		ports := r.ports[flow.Callee.Node()]
		var last calls.Slot
		var answered []calls.Slot
		for i, set := range sets {
			some := r.slots.Within(span.From+topology.Window(i), topology.SlotSet(set))
			if slot, found := some.Last(); found {
				last = slot
			}
			if ports != nil {
				answered = some.AppendTo(answered)
			}
		}
		if last != 0 {
			r.coverage.note(&flow.Link, last)
		}
		if ports != nil {
			ports[flow.Port] = true
			r.answers = append(r.answers, answeredLink{flow.Link, answered})
		}
	}
}

// addEarlierPorts looks further back for the callees with no traffic in the slots, which may have died before them.
func (r *connectionReading) addEarlierPorts() error {
	var silent []string
	for callee, ports := range r.ports {
		if len(ports) == 0 {
			silent = append(silent, callee)
		}
	}
	span := r.slots.Windows()
	earlier := topology.Range{From: horizonOf(span).From, To: span.From}
	if len(silent) == 0 || earlier.Empty() {
		return nil
	}
	part := r.q.layerOver(calls.Network, earlier)
	defer r.q.inherit(part)
	return part.readLinks(silent, part.selection(topology.In, dialledView), func(blocks []*messages.Links) error {
		for _, block := range blocks {
			for flow := range topology.Flows(block, topology.In) {
				if ports := r.ports[flow.Callee.Node()]; ports != nil {
					ports[flow.Port] = true
				}
			}
		}
		return nil
	})
}

// listened reports whether an attempt was meant for its callee. An inventory gives a service all the ports of its address,
// also those on which nothing ever listened.
func (r *connectionReading) listened(link *topology.Link) bool {
	return link.Callee.Kind().Unnamed() || r.ports[link.Callee.Node()][link.Port]
}

// table counts the attempts of each caller and port at the end that saw the most.
func (r *connectionReading) table(kinds map[string]topology.Kind) calls.Table {
	keyOf := func(link *topology.Link) calls.Key {
		caller := link.Caller.Node()
		callee := link.Callee.Node()
		return calls.Key{Caller: endpointOf(caller, kinds[caller]), Callee: endpointOf(callee, kinds[callee])}
	}
	hops := map[calls.Key]*hopRecorder{}
	hopOf := func(link *topology.Link) *hopRecorder {
		key := keyOf(link)
		if hops[key] == nil {
			hops[key] = &hopRecorder{}
		}
		return hops[key]
	}
	failing := map[string]bool{}
	for i, counts := range topology.CountOnce(r.attempts) {
		if link := &r.attempts[i].Link; counts.Packets > 0 && r.listened(link) {
			failing[link.Callee.Node()] = true
			hopOf(link).addFailures(r.attemptSlots[i], link.Basis, counts.Packets)
		}
	}
	for i := range r.answers {
		if answer := &r.answers[i]; len(answer.slots) > 0 && failing[answer.Callee.Node()] {
			hop := hopOf(&answer.Link)
			hop.answered = append(hop.answered, answer.slots...)
		}
	}
	table := make(calls.Table, len(hops))
	for key, hop := range hops {
		table.At(key).AddPulse(hop.pulse())
	}
	return table
}

// hopRecorder gathers the pulse of one caller and callee.
type hopRecorder struct {
	failures calls.Events
	// answered has a slot once for each link that showed it.
	answered []calls.Slot
}

func (h *hopRecorder) addFailures(slot calls.Slot, basis topology.Basis, attempts uint64) {
	kind := calls.Refused
	if basis == topology.TimedOut {
		kind = calls.TimedOut
	}
	h.failures.Add(slot, calls.Requests, attempts)
	h.failures.Add(slot, calls.Errors, attempts)
	h.failures.Add(slot, kind, attempts)
}

func (h *hopRecorder) pulse() calls.Pulse {
	slices.Sort(h.answered)
	return calls.OneEach(slices.Compact(h.answered), calls.Requests).Plus(h.failures.Pulse())
}
