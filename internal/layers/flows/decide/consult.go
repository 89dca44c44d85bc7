package decide

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/messages"
)

// RowsOf returns at least the rows of a window's shard that have one of these nodes at an end. They go by NodeHash.
type RowsOf = func(nodes []uint64) *messages.Sums

// Consult gives the deciders the evidence of a window's changed rows, and brings the decisions up to date for them.
// It needs no rowsOf if those are all its rows. After an error the window must consult again about all.
func Consult(
	ask Ask, shards int, at *messages.WindowShard, changed *messages.Sums, rowsOf RowsOf, decisions *aggregate.Decisions,
) error {
	return ConsultAfter(nil, ask, shards, at, changed, rowsOf, decisions)
}

// ConsultAfter is Consult for rows that a Pool has had, unless pooled is nil.
func ConsultAfter(
	pooled *messages.Pooled, ask Ask, shards int,
	at *messages.WindowShard, changed *messages.Sums, rowsOf RowsOf, decisions *aggregate.Decisions,
) error {
	w := topology.Window(at.Window)
	c := &consultation{ask: ask, shards: shards, period: w.Period(), decisions: decisions}
	r := newReading(w, int(at.Shard), changed)
	if pooled != nil {
		r.follow(pooled, decisions)
	}
	return c.run(r.evidence(pooled != nil), func() []aliased { return r.aliased(rowsOf, decisions) })
}

type consultation struct {
	ask       Ask
	shards    int
	period    topology.Period
	decisions *aggregate.Decisions
}

// evidence is what some windows of one period show.
type evidence struct {
	addresses    []address
	namings      []naming
	pairs        []pair
	holdings     []aggregate.Holding
	sightings    []sighting
	presumptions []presumption
	reliants     []reliant
	crossings    []crossing
	// attributed is what the inventory said under format 1.
	attributed []*messages.Holders
}

// sender says which rows need the answer to a fact.
type sender struct {
	node    uint64
	windows windowSet
	lane    uint16
}

func (s sender) fact(tag uint32, a, b, value uint64) fact {
	return fact{key: key{tag: tag, a: a, b: b, node: s.node, lane: s.lane}, value: value, windows: s.windows}
}

// nobody sends the facts that are only evidence.
var nobody sender

// run asks each question in turn. Once the holders are known, rename lists the pairs that they bear on.
func (c *consultation) run(e *evidence, rename func() []aliased) error {
	if err := c.askHolders(e); err != nil {
		return err
	}
	pairs, err := c.askAliases(e.pairs, rename())
	if err != nil {
		return err
	}
	if err := c.askPorts(pairs); err != nil {
		return err
	}
	if err := c.askSenders(pairs); err != nil {
		return err
	}
	if err := c.askObservers(e); err != nil {
		return err
	}
	if err := c.askRouters(e.crossings); err != nil {
		return err
	}
	return c.askPresumptions(e)
}
