package decide

import (
	"math"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
)

// The subject is two nodes and a port that says nothing of who called. The facts are their pairs: a is the sender, b
// is the pair's source, and the least port in the value is the second of the period in which it first sent.

func (c *consultation) askSenders(pairs []pair) error {
	s := c.step(Senders, 0)
	var asked []*pair
	for i := range pairs {
		if p := &pairs[i]; p.basis() == topology.ByFirstSender && p.caller != p.callee {
			f := p.fact(uint32(p.traits), p.caller, uint64(p.use))
			s.tell(topology.Mix(min(p.caller, p.callee)+uint64(p.port()), max(p.caller, p.callee)), &f)
			asked = append(asked, p)
		}
	}
	if err := s.send(); err != nil {
		return err
	}
	for i, p := range asked {
		if !p.withdrawn {
			c.decisions.SetTurn(p.hash(), aggregate.Turn(s.answer(i)))
		}
	}
	return nil
}

// decideSenders takes the end that sent first for the caller.
func decideSenders(h *horizon) summary {
	end := func(f dated) uint32 { return bit(f.a != h.facts[0].a) }
	first := [2]int64{math.MaxInt64, math.MaxInt64}
	for _, f := range h.facts {
		if counts(f.fact) {
			first[end(f)] = min(first[end(f)], startOf(f.period)+int64(useOf(f.fact).unpack().Least))
		}
	}
	for _, f := range h.facts {
		var turn aggregate.Turn
		if sent, answered := first[end(f)], first[end(f)^1]; answered == sent {
			turn = traits(f.tag).tie()
		} else if answered < sent {
			turn = aggregate.TurnTo(topology.ByFirstSender) | aggregate.Reversed
		}
		h.answer(f, uint32(turn))
	}
	return nil
}
