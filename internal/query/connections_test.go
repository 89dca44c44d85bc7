package query

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/actors/actortest"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/sinks/memory"
)

const hosts = "address,service\n10.0.0.1,web\n10.0.0.2,api\n10.0.0.3,db\n10.0.0.4,batch\n"

// The outcomes of a connection, as fields of a record.
const (
	accepted = `"denied":false`
	unheard  = `"unanswered":true`
	refused  = `"denied":true`
	timedOut = `"denied":true,"unanswered":true`
)

// firstSlot is two windows before the member's time.
var firstSlot = calls.SlotAt((actortest.Window - 1).Start().Unix())

// connection is from one of the hosts to another. Its slot counts from firstSlot.
type connection struct {
	slot, from, to, port int
	outcome              string
}

func (c connection) seenAt(end string) string {
	const format = `{"time":%d,"src":"10.0.0.%d","dst":"10.0.0.%d","dst_port":%d,"opener":"src","seen_at":%q,"bytes":60,"packets":1,%s}`
	return fmt.Sprintf(format, (firstSlot+calls.Slot(c.slot)).Start().Unix()+3, c.from, c.to, c.port, end, c.outcome)
}

func atCallers(connections ...connection) (records []string) {
	for _, c := range connections {
		records = append(records, c.seenAt("src"))
	}
	return records
}

// fared is the sums of a slot.
type fared struct{ requests, errors, refused, timedOut uint64 }

// fates goes by "caller > callee", and by slot from firstSlot.
type fates map[string]map[int]fared

func readFates(t require.TestingT, q *inquiry, slots calls.Slots) (fates, connectionCoverage) {
	table, coverage, err := q.readConnections(slots)
	require.NoError(t, err)
	all := fates{}
	for key, stats := range table {
		bySlot := map[int]fared{}
		for slot, beat := range stats.Pulse.All() {
			sums := map[calls.Measure]uint64{}
			for measure, n := range beat.All() {
				sums[measure] = n
			}
			bySlot[int(slot)-int(firstSlot)] = fared{sums[calls.Requests], sums[calls.Errors], sums[calls.Refused], sums[calls.TimedOut]}
		}
		all[key.Caller.Name()+" > "+key.Callee.Name()] = bySlot
	}
	return all, coverage
}

func fatesIn(t *testing.T, m *actortest.Member, from, to int) (fates, connectionCoverage) {
	slots := calls.Slots{From: firstSlot + calls.Slot(from), To: firstSlot + calls.Slot(to)}
	q, err := New(m.Env).begin(t.Context(), Scope{Span: slots.Windows()})
	require.NoError(t, err)
	return readFates(t, q, slots)
}

func TestAFailingCalleeComesWithAllItsCallers(t *testing.T) {
	m := actortest.Start(t, memory.New(), hosts)
	m.Show(atCallers(
		connection{1, 2, 3, 5432, accepted}, connection{29, 2, 3, 5432, accepted}, connection{2, 4, 3, 5432, accepted},
		connection{30, 2, 3, 5432, unheard}, connection{31, 2, 3, 5432, refused}, connection{31, 2, 3, 5432, refused},
		connection{32, 2, 3, 5432, timedOut}, connection{35, 1, 2, 80, accepted}, connection{41, 2, 3, 5432, refused},
	)...)
	want := fates{
		"api > db":   {29: {requests: 1}, 31: {2, 2, 2, 0}, 32: {1, 1, 0, 1}},
		"batch > db": {2: {requests: 1}},
	}
	check := func() {
		found, coverage := fatesIn(t, m, 2, 41)
		assert.Equal(t, want, found)
		assert.Equal(t, connectionCoverage{firstSlot + 35, map[string]bool{"web": true, "api": true, "db": true, "batch": true}}, coverage)
	}
	check()

	m.Pass(12 * time.Hour)
	require.NoError(t, m.Tidy(t.Context()))
	q, err := New(m.Env).begin(t.Context(), Scope{})
	require.NoError(t, err)
	require.Zero(t, q.layers[calls.Network].manifest.Uncompacted())
	m.Env.Member.Drop("entity")
	m.Env.Member.Drop("window")
	check()

	m.Show(atCallers(connection{33, 2, 3, 5432, refused})...)
	want["api > db"][33] = fared{1, 1, 1, 0}
	check()
}

func TestTheManifestTellsOfATimeWithNoFailure(t *testing.T) {
	m := actortest.Start(t, memory.New(), hosts)
	connectedIn := func(from, to int) (last calls.Slot, known bool) {
		slots := calls.Slots{From: firstSlot + calls.Slot(from), To: firstSlot + calls.Slot(to)}
		q, err := New(m.Env).begin(t.Context(), Scope{Span: slots.Windows()})
		require.NoError(t, err)
		return q.connectedWithoutFailure(slots)
	}
	m.Show(atCallers(connection{1, 2, 3, 5432, refused}, connection{35, 1, 2, 80, accepted}, connection{38, 2, 3, 5432, unheard})...)
	last, known := connectedIn(30, 60)
	_, coverage := fatesIn(t, m, 30, 60)
	assert.True(t, known)
	assert.Equal(t, coverage.last, last)

	_, known = connectedIn(0, 60)
	assert.False(t, known, "an attempt failed")
	_, known = connectedIn(30, 33)
	assert.False(t, known, "the last sign of life is later")
}

func TestAnAttemptOnAPortThatNeverListenedBlamesNoService(t *testing.T) {
	m := actortest.Start(t, memory.New(), hosts)
	m.Show(atCallers(
		connection{1, 2, 3, 5432, accepted}, connection{40, 1, 2, 80, accepted},
		connection{41, 1, 2, 22, refused}, connection{41, 1, 4, 22, refused}, connection{41, 2, 3, 22, refused},
		connection{42, 2, 3, 5432, refused}, connection{43, 1, 9, 22, timedOut},
	)...)
	found, _ := fatesIn(t, m, 30, 60)
	assert.Equal(t, fates{"api > db": {42: {1, 1, 1, 0}}, "web > 10.0.0.9": {43: {1, 1, 0, 1}}}, found, "db listened before the range")
}

func TestConnectionsCountOnceInAnyOrderAndFromBothEnds(t *testing.T) {
	names := []string{1: "web", 2: "api", 3: "db", 4: "batch"}
	one := rapid.Custom(func(t *rapid.T) connection {
		return connection{
			slot: rapid.IntRange(25, 35).Draw(t, "slot"), from: rapid.IntRange(1, 2).Draw(t, "from"), to: rapid.IntRange(3, 4).Draw(t, "to"),
			port: 80, outcome: rapid.SampledFrom([]string{accepted, unheard, refused, timedOut}).Draw(t, "outcome"),
		}
	})
	for seed := range 10 {
		connections := rapid.SliceOfN(one, 20, 60).Example(seed)
		connections = append(connections, connection{25, 1, 3, 80, refused}, connection{25, 1, 4, 80, refused})
		connections = append(connections, connection{26, 1, 3, 80, accepted}, connection{26, 1, 4, 80, accepted})
		want := fates{}
		var records []string
		for _, c := range connections {
			records = append(records, c.seenAt("src"), c.seenAt("dst"))
			if c.outcome != unheard {
				want.add(names[c.from]+" > "+names[c.to], c)
			}
		}
		m := actortest.Start(t, memory.New(), hosts)
		for batch := range slices.Chunk(rapid.Permutation(records).Example(seed), 1+7*(seed+1)) {
			m.Show(batch...)
		}
		found, _ := fatesIn(t, m, 0, 2*topology.SlotsPerWindow)
		require.Equal(t, want, found, "seed %d", seed)
	}
}

func (f fates) add(hop string, c connection) {
	if f[hop] == nil {
		f[hop] = map[int]fared{}
	}
	sums := f[hop][c.slot]
	if c.outcome == accepted {
		sums.requests = sums.errors + 1
	} else {
		sums.requests++
		sums.errors++
		sums.refused += topology.Bit(c.outcome == refused)
		sums.timedOut += topology.Bit(c.outcome == timedOut)
	}
	f[hop][c.slot] = sums
}
