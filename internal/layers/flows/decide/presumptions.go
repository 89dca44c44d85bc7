package decide

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
)

// The subject is a node, as holderOf gives it. Rows that stand at a presumed end no longer have their addresses, so
// this is how they hear that a presumption has failed. These are the tags.
const (
	// refutation: an observer, a, was presumed to hold an address of the node, b, and may not. It counts while some window
	// has it.
	refutation = iota
	// reliance: some rows of the node stand at a presumed end. The answer is whether their period has a refutation.
	reliance
)

// verdict is what is known of a presumption. The values are stored.
type verdict uint32

const (
	unproven verdict = iota
	confirmed
	refuted
)

// presumption is a holding that a source has presumed. Its sender is the whole window, which keeps the holding.
type presumption struct {
	sender
	aggregate.Holding
	verdict verdict
}

// reliant is a node with rows that stand at a presumed end.
type reliant struct {
	sender
	endpoint topology.Endpoint
}

// askRivals refutes each presumption whose address another observer has too.
func (c *consultation) askRivals(presumptions []presumption) error {
	s := c.step(Seats, len(presumptions))
	for _, p := range presumptions {
		roles := presumes * role(bit(p.verdict == unproven))
		f := p.fact(holderOf(p.Address), p.Observer, 0, roles.only(presumes))
		s.tell(seatSubject(p.Address), &f)
	}
	if err := s.send(); err != nil {
		return err
	}
	for i := range presumptions {
		if finding(s.answer(i))&contested != 0 {
			presumptions[i].verdict = refuted
		}
	}
	return nil
}

func (c *consultation) askPresumptions(e *evidence) error {
	subject := func(held uint64) uint64 { return topology.Mix(uint64(holderOf(held)), 0) }
	s := c.step(Presumptions, len(e.reliants)+len(e.presumptions))
	for _, node := range e.reliants {
		f := node.fact(reliance, 0, 0, 0)
		s.tell(subject(xxh3.HashString(node.endpoint.Name())), &f)
	}
	for _, p := range e.presumptions {
		f := p.fact(refutation, p.Observer, p.Address, 0)
		if p.verdict != refuted {
			f.flags = withdrawn
		}
		s.tell(subject(p.Address), &f)
	}
	if err := s.send(); err != nil {
		return err
	}
	for i, node := range e.reliants {
		c.decisions.SetRefuted(node.endpoint, s.answer(i) != 0)
	}
	return nil
}

func decidePresumptions(h *horizon) summary {
	failed := slices.ContainsFunc(h.facts, func(f dated) bool {
		return f.tag == refutation && f.period == h.period && !f.windows.empty()
	})
	for _, f := range h.facts {
		h.answer(f, bit(failed && f.tag == reliance))
	}
	return nil
}
