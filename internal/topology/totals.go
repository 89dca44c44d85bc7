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
	if len(t.Rows) == 0 {
		t.Table = NewTable(len(sums.Callers) * 5 / 4)
	}
	for i := range sums.Callers {
		row := Row{
			Key:  Key{Caller: endpoints[sums.Callers[i]], Callee: endpoints[sums.Callees[i]], Witness: witnesses[sums.Witness[i]]},
			Ends: EndsAt(sums.Counts, i),
		}
		row.Port, row.Basis, row.PortUse = unpackTraits(sums.Traits[i], sums.OtherPorts[i])
		t.Add(&row)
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

// Encode splits the totals into shards, by caller. A shard with nothing in it is nil.
func (t *Totals) Encode(shards int) []*messages.Sums {
	parts := make([]*sumsEncoder, shards)
	part := func(shard int) *sumsEncoder {
		if parts[shard] == nil {
			parts[shard] = newSumsEncoder(t.Dictionary, len(t.Rows)/shards)
		}
		return parts[shard]
	}
	for i := range t.Rows {
		shard := 0
		if shards > 1 {
			shard = Partition(t.Endpoints.Values[t.Rows[i].Caller].Node(), shards)
		}
		part(shard).add(&t.Rows[i])
	}
	for _, holding := range t.Holdings {
		sums := part(int(holding.Observer >> 1 % uint64(shards))).sums
		sums.Holdings = append(sums.Holdings, holding.Observer, holding.Address)
	}
	if len(t.Feeds) > 0 {
		part(0).sums.Feeds = t.EncodeFeeds()
	}
	encoded := make([]*messages.Sums, shards)
	for shard, part := range parts {
		if part != nil {
			encoded[shard] = part.sums
		}
	}
	return encoded
}

// EncodeFeeds returns what each feed reported.
func (t *Totals) EncodeFeeds() map[string]*messages.Coverage {
	feeds := make(map[string]*messages.Coverage, len(t.Feeds))
	for feed, coverage := range t.Feeds {
		feeds[feed] = &messages.Coverage{Heard: coverage.Heard, Lost: coverage.Lost}
	}
	return feeds
}
