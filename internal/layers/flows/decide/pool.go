package decide

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/messages"
)

// Pool merges the common evidence of a lane's windows of one period: the pairs of named nodes, and the holdings. Those
// repeat in window after window, and in a backfill the deciders would spend most of their time on them.
type Pool struct {
	period   topology.Period
	pairs    *pairList
	holdings topology.Interner[aggregate.Holding]
}

// Add takes evidence of a window.
func (p *Pool) Add(at *messages.WindowShard, sums *messages.Sums) {
	r := newReading(topology.Window(at.Window), int(at.Shard), sums)
	p.period = r.window.Period()
	if p.pairs == nil {
		p.pairs = newPairList(len(sums.Callers))
	}
	for rows := range aggregate.Rows(sums) {
		for i := range rows {
			if row := &rows[i]; r.common(row) {
				p.pairs.add(r.pair(row))
			}
		}
	}
	for holding := range holdingsOf(sums) {
		if !holding.Presumed() {
			p.holdings.ID(holding)
		}
	}
}

// Size is how many pairs and holdings it has.
func (p *Pool) Size() int {
	if p.pairs == nil {
		return 0
	}
	return len(p.pairs.pairs) + len(p.holdings.Values)
}

// Consult returns what each of the windows must give to ConsultAfter.
func (p *Pool) Consult(ask Ask, shards int) (*messages.Pooled, error) {
	pooled := &messages.Pooled{Turns: map[uint64]uint32{}}
	if p.Size() == 0 {
		return pooled, nil
	}
	c := &consultation{ask: ask, shards: shards, period: p.period, decisions: &aggregate.Decisions{}}
	common := &evidence{pairs: p.pairs.pairs, holdings: p.holdings.Values}
	if err := c.run(common, func() []aliased { return nil }); err != nil {
		return nil, err
	}
	for i := range common.pairs {
		hash := common.pairs[i].hash()
		if turn := c.decisions.Turn(hash); turn != 0 {
			pooled.Turns[hash] = uint32(turn)
		}
	}
	return pooled, nil
}

// common reports whether a row is evidence that no name can change.
func (r *reading) common(row *aggregate.Row) bool {
	return !row.Basis.Failed() &&
		r.nodes[row.Caller].endpoint.Kind() != topology.Address && r.nodes[row.Callee].endpoint.Kind() != topology.Address
}

// follow gives the common rows the turns that the pool was told.
func (r *reading) follow(pooled *messages.Pooled, decisions *aggregate.Decisions) {
	for rows := range aggregate.Rows(r.sums) {
		for i := range rows {
			if row := &rows[i]; r.common(row) {
				hash := aggregate.PairHash(r.nodes[row.Caller].bare, r.nodes[row.Callee].bare, row.Port, row.Basis)
				decisions.SetTurn(hash, aggregate.Turn(pooled.Turns[hash]))
			}
		}
	}
}
