package decide

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/messages"
)

func TestOneMoreFactDoesNotDecideACrowdedSubjectAnew(t *testing.T) {
	const subject, lowerPort = 1, uint32(topology.ByLowerPort)<<basisShift | 5432
	from := func(n uint64) sender { return sender{node: n, windows: only(0)} }
	use := func(n uint64) uint64 {
		return uint64(packUse(aggregate.OnePort(uint16(40000+n%50), aggregate.Payload)))
	}
	for name, c := range map[string]struct {
		question Question
		nth      func(n uint64) fact
	}{
		"callers":   {Ports, func(n uint64) fact { return from(n).fact(lowerPort, n, 0, use(n)) }},
		"callees":   {Ports, func(n uint64) fact { return from(0).fact(lowerPort|atCaller, n, 0, use(n)) }},
		"names":     {Holders, func(n uint64) fact { return from(0).fact(named, n, 0, 1) }},
		"via":       {Holders, func(n uint64) fact { return textFact(from(n), unnamed, "J10.0.0.1", 1) }},
		"sightings": {Observers, func(n uint64) fact { return from(n).fact(sightedWithSeveral, 0, n<<32, 0) }},
		"observers": {Seats, func(n uint64) fact { return from(n).fact(0, n, n<<32, open.only(open)) }},
	} {
		t.Run(name, func(t *testing.T) {
			shard := NewShard(c.question, 1)
			counting := rulesOf[c.question]
			var decided, logged int
			counting.decide = func(h *horizon) summary {
				decided += len(h.facts)
				return rulesOf[c.question].decide(h)
			}
			learn := func(from, to uint64) {
				for n := from; n < to; n++ {
					f := c.nth(n)
					update := shard.Update()
					update.rules = &counting
					require.NoError(t, update.Learn(&messages.Evidence{Facts: appendFact(nil, subject, &f)}))
					update.Decide()
					logged = max(logged, len(update.Log[0]))
				}
			}
			learn(1, 200)
			decided = 0
			logged = 0
			learn(200, 1000)
			require.Zero(t, decided)
			require.Less(t, logged, 2*factBytes)
		})
	}
}
