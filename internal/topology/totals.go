package topology

import (
	"slices"

	"github.com/svcmap/svcmap/messages"
)

// Totals is everything known of one window: its rows, and what came with them.
type Totals struct {
	*Dictionary
	*Table
	Holdings []Holding
	Feeds    map[string]Coverage

	distinctHoldings int
}

// Coverage is what one feed reported for one window.
type Coverage struct{ Heard, Lost uint64 }

// NewTotals returns empty totals that number their endpoints in the dictionary.
func NewTotals(dictionary *Dictionary, rows int) *Totals {
	return &Totals{Dictionary: dictionary, Table: NewTable(rows), Feeds: map[string]Coverage{}}
}

// Cover adds to what a feed reported.
func (t *Totals) Cover(feed string, more Coverage) {
	sum := t.Feeds[feed]
	t.Feeds[feed] = Coverage{Heard: sum.Heard + more.Heard, Lost: sum.Lost + more.Lost}
}

// Weight estimates the bytes that the totals hold.
func (t *Totals) Weight() int {
	return cap(t.Rows)*68 + len(t.Endpoints.Values)*80 + len(t.Witnesses.Values)*140 + len(t.Holdings)*16
}

// Absorb adds encoded sums to the totals.
func (t *Totals) Absorb(sums *messages.Sums) {
	endpoints := make([]uint32, len(sums.Endpoints))
	for i, endpoint := range sums.Endpoints {
		endpoints[i] = t.Endpoints.ID(Endpoint(endpoint))
	}
	witnesses := make([]uint32, 1+len(sums.Witnesses))
	for i, witness := range sums.Witnesses {
		witnesses[i+1] = t.Witnesses.ID(decodeWitness(witness))
	}
	// Many of the rows will be new, and growing by steps would copy them several times.
	t.Reserve(len(sums.Callers) * 11 / 8)
	var rows [64]Row
	for first := 0; first < len(sums.Callers); first += len(rows) {
		some := rows[:min(len(rows), len(sums.Callers)-first)]
		for n := range some {
			i, row := first+n, &some[n]
			row.Caller, row.Callee, row.Witness = endpoints[sums.Callers[i]], endpoints[sums.Callees[i]], witnesses[sums.Witness[i]]
			row.Port, row.Basis, row.PortUse = unpackTraits(sums.Traits[i], sums.OtherPorts[i])
			row.Ends = EndsAt(sums.Counts, i)
		}
		t.AddAll(some)
	}
	for i := 0; i < len(sums.Holdings); i += 2 {
		t.Holdings = append(t.Holdings, Holding{Observer: sums.Holdings[i], Address: sums.Holdings[i+1]})
	}
	// Each source tells what it learns, so holdings repeat.
	if len(t.Holdings) > 2*max(t.distinctHoldings, 1<<16) {
		slices.SortFunc(t.Holdings, Holding.compare)
		t.Holdings = slices.Compact(t.Holdings)
		t.distinctHoldings = len(t.Holdings)
	}
	for feed, coverage := range sums.Feeds {
		t.Cover(feed, Coverage{Heard: coverage.Heard, Lost: coverage.Lost})
	}
}

// Encode returns the totals as one message. Whoever has the last use of it may Recycle it.
func (t *Totals) Encode() *messages.Sums {
	encoder := NewSumsEncoder(t.Dictionary, len(t.Rows))
	for i := range t.Rows {
		encoder.Add(&t.Rows[i], t.Rows[i].Witness)
	}
	for _, holding := range t.Holdings {
		encoder.AddHolding(holding)
	}
	encoder.Sums.Feeds = t.EncodeFeeds()
	return encoder.Sums
}

// EncodeFeeds returns what each feed reported.
func (t *Totals) EncodeFeeds() map[string]*messages.Coverage {
	feeds := make(map[string]*messages.Coverage, len(t.Feeds))
	for feed, coverage := range t.Feeds {
		feeds[feed] = &messages.Coverage{Heard: coverage.Heard, Lost: coverage.Lost}
	}
	return feeds
}
