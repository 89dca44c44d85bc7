package decide

import (
	"iter"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
)

// The subject is a node, and the facts are the pairs that it is an end of. Their tag has the link's traits, a is the
// other node, b is the pair's source, and the value has its ports.
//
// A pair's direction depends on the lower port's partners, which its callee knows, and the higher port's, which its
// caller knows. So it is told to the callee first, whose answer is carried to the caller, who decides.
//
// More partners of the lower port never overturn a presumption that stands. So the callee tells of them only to the
// few pairs that watch because theirs does not, and a busy server's new callers cost its old ones no notice.

// atCaller is set in the tag of a pair that the subject is the caller of. Above its ports, such a fact has the partners
// of the lower port. The callee's has watching.
const (
	atCaller = 1 << 24
	watching = 1 << useBits
)

// listens is the value of a pair whose direction was not presumed.
const listens = 1

func (c *consultation) askPorts(all []pair) error {
	pairs := make([]*pair, 0, len(all))
	for i := range all {
		if all[i].basis() <= topology.ByLowerPort {
			pairs = append(pairs, &all[i])
		}
	}
	// A pair that turns out to need watching is asked once more, and then watches whatever the outcome.
	pairs, err := c.askBothEnds(pairs, func(p *pair) bool { return c.decisions.Turn(p.hash()) != 0 })
	if err == nil {
		_, err = c.askBothEnds(pairs, func(*pair) bool { return true })
	}
	return err
}

// askBothEnds returns the pairs that did not watch, though their presumption does not stand.
func (c *consultation) askBothEnds(pairs []*pair, watches func(*pair) bool) (unwatched []*pair, err error) {
	callees := c.step(Ports, len(pairs))
	presumed := 0
	for _, p := range pairs {
		value := uint64(listens)
		if p.presumed() {
			value = uint64(p.use) | watching*uint64(bit(watches(p)))
			presumed++
		}
		f := p.fact(uint32(p.traits), p.caller, value)
		callees.tell(p.callee, &f)
	}
	if err := callees.send(); err != nil {
		return nil, err
	}
	callers := c.step(Ports, presumed)
	for i, p := range pairs {
		if p.presumed() {
			f := p.fact(uint32(p.traits)|atCaller, p.callee, uint64(p.use)|uint64(callees.answer(i))<<useBits)
			callers.tell(p.caller, &f)
		}
	}
	if err := callers.send(); err != nil {
		return nil, err
	}
	n := -1
	for i, p := range pairs {
		n += int(bit(p.presumed()))
		if !p.presumed() || p.withdrawn {
			continue
		}
		turn := aggregate.Turn(callers.answer(n))
		c.decisions.SetTurn(p.hash(), turn)
		if turn != 0 && callees.value(i)&watching == 0 {
			unwatched = append(unwatched, p)
		}
	}
	return unwatched, nil
}

// mergePorts keeps the latest of what stands above the ports, unless it is from a window that does not have the pair.
func mergePorts(known, sent *fact) {
	above := sent.value
	if sent.flags&withdrawn != 0 {
		above = known.value
	}
	mergeUse(known, sent)
	known.value |= above &^ uint64(provenUse)
}

// isProven is never true of a pair that may be withdrawn.
func isProven(f *fact) bool { return f.b == 0 && useOf(f) == provenUse }

// links yields the facts of each link at one end.
func links(facts []dated) iter.Seq[[]dated] {
	return topology.Runs(facts, func(x, y dated) bool { return x.tag == y.tag && x.a == y.a })
}

// useOfLink merges the ports of the facts that count.
func useOfLink(facts []dated) (use portUse) {
	for _, f := range facts {
		if counts(f.fact) {
			use = use.with(useOf(f.fact))
		}
	}
	return use
}

func decidePorts(h *horizon) summary {
	if h.ports == nil || h.crowded() {
		h.ports = listeners{}
	}
	own := h.ports
	clear(own)
	for facts := range links(h.facts) {
		own.count(traits(facts[0].tag), facts[0].a, useOfLink(facts), 1)
	}
	for facts := range links(h.facts) {
		own.answer(h, facts)
	}
	if !h.crowded() {
		return nil
	}
	h.ports = nil // it is too large to clear for each of the others
	return newHub(own, h.facts)
}

// answer answers the facts of one link.
func (all listeners) answer(h *horizon, facts []dated) {
	t := traits(facts[0].tag)
	use := useOfLink(facts)
	if !t.presumed() || use == 0 {
		return
	}
	for _, f := range facts {
		switch {
		case f.period != h.period:
		case t&atCaller != 0:
			h.answer(f, uint32(all.turn(t, use, int32(f.value>>useBits))))
		default:
			tellPartners(h, f, uint32(all.at(t.port()).partners))
		}
	}
}

// tellPartners leaves a pair with fewer partners than there are, unless it watches or is being told anyway.
func tellPartners(h *horizon, f dated, partners uint32) {
	if partners < f.answer || f.value&watching != 0 {
		h.answer(f, partners)
	} else if f.flags&unsaved != 0 {
		h.revise(f.fact, partners, "", windowSet{})
	}
}

// turn decides whether the end with the higher port, which is this node, is the callee after all.
func (all listeners) turn(t traits, packed portUse, lower int32) aggregate.Turn {
	if packed == provenUse {
		return 0
	}
	use := packed.unpack()
	higher := all.at(use.Least)
	outweighed := higher.outweighs(lower, t.port(), use) && all.at(use.Greatest).outweighs(lower, t.port(), use)
	if higher.contests(lower, t.port(), use) {
		return aggregate.TurnTo(topology.ByLowerPort) | aggregate.Turn(bit(outweighed))
	}
	if outweighed {
		return aggregate.TurnTo(topology.ByRepeatedPort) | aggregate.Reversed
	}
	unansweredProbe := use.Signs == aggregate.CalleeSent && t&toInternet != 0
	if unansweredProbe && t.port() >= topology.FirstUnprivilegedPort {
		return aggregate.TurnTo(topology.ByFirstSender) | aggregate.Reversed
	}
	if eitherMayListen(t.port(), use) && lower <= max(higher.partners, 1) {
		return aggregate.TurnTo(topology.ByLowerPort)
	}
	return 0
}
