package aggregate

import (
	"maps"
	"math/bits"
	"slices"
	"sync"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Each source tells what it learns, so holdings repeat. Past this many they are made distinct whenever they double.
const fewHoldings = 1 << 16

var spareTables = sync.Pool{New: func() any { return &Table{} }}

func reusedTable(rows int) *Table {
	table, _ := spareTables.Get().(*Table)
	table.Reset(rows)
	return table
}

// Merge adds stored sums together, and returns the stored form of the totals, marked with the round.
func Merge(round uint64, stored [][]byte) ([]byte, error) {
	var largest, all int
	for _, part := range stored {
		largest = max(largest, len(part))
		all += len(part)
	}
	t := newTotals(reusedTable(min(all, 3*largest) / storedRowBytes))
	defer spareTables.Put(t.Table)
	for _, part := range stored {
		sums, err := DecodeSums(part)
		if err != nil {
			return nil, err
		}
		t.absorb(sums)
		Recycle(sums)
	}
	return t.encode(round)
}

func (t *totals) encode(round uint64) ([]byte, error) {
	sums := t.allSums()
	defer Recycle(sums)
	sums.Feeds = maps.Clone(t.feeds)
	sums.Agents = maps.Clone(t.agents)
	sums.Bindings = slices.Sorted(slices.Values(t.bindings.Values))
	sums.Round = round
	return sums.MarshalVT()
}

// allSums returns all but what feeds and agents reported. The caller may Recycle it.
func (t *totals) allSums() *messages.Sums {
	encoder := NewSumsEncoder(t.Dictionary, len(t.Rows))
	for i := range t.Rows {
		encoder.Add(&t.Rows[i], t.Rows[i].Observation)
	}
	for observation := range t.Observations.Values {
		encoder.AddSample(uint32(observation))
	}
	for _, holding := range t.holdings {
		encoder.AddHolding(holding)
	}
	for key, times := range t.namings {
		encoder.AddNaming(Naming{Address: key.address, Holder: key.holder, Times: times})
	}
	return encoder.Sums
}

type totals struct {
	*Dictionary
	*Table
	holdings []Holding
	namings  map[named]Times
	feeds    map[string]*messages.Coverage
	agents   map[string]*messages.Heartbeat
	bindings topology.Interner[string]
	// changes is nil where nothing will be derived.
	changes *changes
}

func newTotals(table *Table) totals {
	return totals{
		Dictionary: NewDictionary(), Table: table, feeds: map[string]*messages.Coverage{}, namings: map[named]Times{},
		agents: map[string]*messages.Heartbeat{},
	}
}

func (t *totals) absorb(sums *messages.Sums) {
	t.Endpoints.Reserve(len(sums.Endpoints))
	endpoints := make([]uint32, len(sums.Endpoints))
	for i, endpoint := range sums.Endpoints {
		endpoints[i] = t.Endpoints.ID(topology.Endpoint(endpoint))
	}
	observations := t.absorbObservations(sums)
	for rows := range rowsOf(sums) {
		for i := range rows {
			row := &rows[i]
			row.Caller = endpoints[row.Caller]
			row.Callee = endpoints[row.Callee]
			row.Observation = observations[row.Observation]
		}
		if t.changes.recording() {
			t.changes.addRows(t.Table, rows)
		} else {
			t.AddAll(rows)
		}
	}

	for naming := range namingsOf(sums, &t.Endpoints) {
		key := named{naming.Address, naming.Holder}
		naming.Times.Merge(t.namings[key])
		if known, found := t.namings[key]; !found || known != naming.Times {
			t.namings[key] = naming.Times
			t.changes.noteNaming(key)
		}
	}

	before := max(len(t.holdings), fewHoldings)
	t.holdings = slices.Grow(t.holdings, len(sums.Holdings)/2)
	for pair := range slices.Chunk(sums.Holdings, 2) {
		t.holdings = append(t.holdings, Holding{Observer: pair[0], Address: pair[1]})
	}
	t.changes.noteHoldings(t.holdings[len(t.holdings)-len(sums.Holdings)/2:])
	if bits.Len(uint(len(t.holdings))) > bits.Len(uint(before)) {
		slices.SortFunc(t.holdings, Holding.compare)
		t.holdings = slices.Compact(t.holdings)
	}
	for feed, more := range sums.Feeds {
		t.feeds[feed] = &messages.Coverage{
			Heard: t.feeds[feed].GetHeard() + more.Heard, Lost: t.feeds[feed].GetLost() + more.Lost,
			Latest: max(t.feeds[feed].GetLatest(), more.Latest), ByMinute: t.feeds[feed].GetByMinute() + more.ByMinute,
			Timely: t.feeds[feed].GetTimely() || more.Timely, Failed: t.feeds[feed].GetFailed() || more.Failed,
			Answered: max(t.feeds[feed].GetAnswered(), more.Answered),
		}
	}
	for agent, heartbeat := range sums.Agents {
		if topology.Later(heartbeat, t.agents[agent]) {
			t.agents[agent] = heartbeat
		}
	}
	for _, binding := range sums.Bindings {
		t.bindings.ID(binding)
	}
}

// absorbObservations returns the numbers that the observations of sums have in the totals.
func (t *totals) absorbObservations(sums *messages.Sums) []uint32 {
	t.Observations.Reserve(1 + ObservationCount(sums))
	numbers := make([]uint32, 1+ObservationCount(sums))
	for n := uint32(1); int(n) < len(numbers); n++ {
		observation := ObservationAt(sums, n)
		numbers[n] = t.Observations.ID(observation)
		if t.Samples.merge(numbers[n], observation.Vantage, SampleAt(sums, n)) {
			t.changes.noteSample(numbers[n])
		}
	}
	return numbers
}
