package oldtopology

import (
	"maps"
	"slices"

	"github.com/svcmap/svcmap/messages"
)

// Clues is what the windows of one period show about direction, observers and names.
// Learning a window again changes nothing, and the order does not matter.
type Clues struct {
	// Unnamed is stored apart from the rest.
	Unnamed *Unnamed
	period  Period
	// nodes are bare, except that an address keeps its network.
	nodes Interner[Endpoint]
	// pairs holds a row for each pair of nodes, port and basis; its counts are unused.
	pairs       *Table
	pairWindows []windowSet
	holdings    map[uint64]uint64
	// moreHoldings has the rest, for an observer whose address passed to another node.
	moreHoldings map[Holding]struct{}
	sightings    map[sighting]windowSet
	crossings    crossings
	gateways     map[string]struct{}
	namings      map[named]presence
	windows      windowSet
}

// sighting is an observer that holds one of two addresses, in ascending order.
type sighting struct {
	observer  uint64
	addresses [2]uint64
}

// NewClues returns the clues of a period with no traffic.
func NewClues() *Clues {
	return &Clues{
		pairs: NewTable(0), holdings: map[uint64]uint64{}, moreHoldings: map[Holding]struct{}{},
		sightings: map[sighting]windowSet{}, gateways: map[string]struct{}{}, namings: map[named]presence{},
		Unnamed: DecodeUnnamed(&messages.Unnamed{}),
	}
}

// Empty reports whether no window has been learned.
func (c *Clues) Empty() bool { return c.windows == windowSet{} }

// Learn takes in a window's totals, and reports whether anything was new that may bear on a verdict.
func (c *Clues) Learn(w Window, sums *messages.Sums) (changed bool) {
	var only windowSet
	only.add(w)
	c.period = w.Period()
	changed = widen(&c.windows, only)
	changed = c.Unnamed.learn(w, sums) || changed
	changed = c.learnNamings(w, sums) || changed

	if len(c.pairs.Rows) == 0 {
		c.pairs.Reserve(2 * len(sums.Callers))
	}
	nodes := make([]uint32, len(sums.Endpoints))
	for i, endpoint := range sums.Endpoints {
		nodes[i] = c.nodes.ID(Endpoint(endpoint).bareIfNamed())
	}
	var places [batchRows]uint32
	for rows := range rowsOf(sums) {
		rows = slices.DeleteFunc(rows, func(row Row) bool { return row.Basis == Blocked })
		for i := range rows {
			row := &rows[i]
			row.Caller = nodes[row.Caller]
			row.Callee = nodes[row.Callee]
			row.Witness = 0
			row.Slot = 0
			if row.Basis == ByFirstSender {
				row.Least += uint16(w%WindowsPerPeriod) * WindowSeconds
			}
		}
		c.pairs.find(rows, &places)
		for i := range rows {
			changed = c.learnPair(int(places[i]), rows[i].PortUse, only) || changed
		}
	}
	for i := 0; i < len(sums.Holdings); i += 2 {
		changed = c.learnHolding(sums.Holdings[i], sums.Holdings[i+1]) || changed
	}
	for n := range uint32(WitnessCount(sums)) {
		changed = c.learnWitness(WitnessAt(sums, n+1), SampleAt(sums, n+1), only) || changed
	}
	return changed
}

func (c *Clues) learnPair(i int, use PortUse, windows windowSet) bool {
	if i == len(c.pairWindows) {
		c.pairWindows = append(Roomy(c.pairWindows), windowSet{})
	}
	row := &c.pairs.Rows[i]
	before := row.PortUse
	row.Merge(use)
	return widen(&c.pairWindows[i], windows) || row.PortUse != before
}

func (c *Clues) learnWitness(witness Witness, sample []uint32, windows windowSet) bool {
	if key, found := witness.crossing(); found {
		seen := crossed{windows: windows, connections: sample, thinned: witness.Thinned}
		return c.crossings.learn(key, seen)
	}
	if witness.Open() {
		key := sighting{observer: witness.Observer, addresses: ascending(witness.Addresses)}
		seen := c.sightings[key]
		changed := widen(&seen, windows)
		c.sightings[key] = seen
		return changed
	}
	if witness.Via == "" || witness.Vantage == AtRelay || witness.Via.Kind().Intermediary() {
		return false
	}
	known := len(c.gateways)
	c.gateways[witness.Via.Name()] = struct{}{}
	return len(c.gateways) > known
}

// learnHolding puts the least of an observer's addresses first, so that order does not matter.
func (c *Clues) learnHolding(observer, address uint64) bool {
	known, seen := c.holdings[observer]
	if !seen {
		c.holdings[observer] = address
	}
	if !seen || known == address {
		return !seen
	}
	before := len(c.moreHoldings)
	c.holdings[observer] = min(known, address)
	c.moreHoldings[Holding{observer, max(known, address)}] = struct{}{}
	return len(c.moreHoldings) > before
}

func widen(set *windowSet, more windowSet) bool {
	before := *set
	set.union(more)
	return *set != before
}

func ascending(pair [2]uint64) [2]uint64 {
	return [2]uint64{min(pair[0], pair[1]), max(pair[0], pair[1])}
}

// Encode returns the stored form.
func (c *Clues) Encode() *messages.Clues {
	out := &messages.Clues{
		Gateways: slices.Collect(maps.Keys(c.gateways)), AllWindows: slices.Clone(c.windows[:]), Period: uint32(c.period),
		Holdings: make([]uint64, 0, 2*len(c.holdings)), Sightings: make([]uint64, 0, 5*len(c.sightings)),
	}
	for _, node := range c.nodes.Values {
		out.Nodes = append(out.Nodes, string(node))
	}
	rows := len(c.pairs.Rows)
	out.Callers = make([]uint32, rows)
	out.Callees = make([]uint32, rows)
	out.Traits = make([]uint32, rows)
	out.OtherPorts = make([]uint64, rows)
	out.Windows = make([]uint64, 0, 2*rows)
	for i := range c.pairs.Rows {
		row := &c.pairs.Rows[i]
		out.Callers[i] = row.Caller
		out.Callees[i] = row.Callee
		out.Traits[i], out.OtherPorts[i] = row.pack()
		out.Windows = append(out.Windows, c.pairWindows[i][:]...)
	}
	for observer, address := range c.holdings {
		out.Holdings = append(out.Holdings, observer, address)
	}
	for holding := range c.moreHoldings {
		out.Holdings = append(out.Holdings, holding.Observer, holding.Address)
	}
	for s, windows := range c.sightings {
		out.Sightings = append(out.Sightings, s.observer, s.addresses[0], s.addresses[1], windows[0], windows[1])
	}
	c.crossings.encode(out)
	out.Namings = make([]uint64, 0, 7*len(c.namings))
	for key, seen := range c.namings {
		out.Namings = seen.appendTo(append(appendAddress(out.Namings, key.address), uint64(key.holder)))
	}
	return out
}

// DecodeClues reads what Encode wrote.
func DecodeClues(in *messages.Clues) *Clues {
	c := NewClues()
	c.period = Period(in.Period)
	copy(c.windows[:], in.AllWindows)
	for _, node := range in.Nodes {
		c.nodes.ID(Endpoint(node))
	}
	for i := range in.Callers {
		row := Row{Key: Key{Caller: in.Callers[i], Callee: in.Callees[i]}}
		row.unpack(in.Traits[i], in.OtherPorts[i])
		c.learnPair(c.pairs.Index(row.Key), row.PortUse, windowSet(in.Windows[2*i:]))
	}
	for words := range slices.Chunk(in.Namings, 7) {
		c.namings[named{addressOf(words), uint32(words[2])}] = presenceOf(words[3:])
	}
	for pair := range slices.Chunk(in.Holdings, 2) {
		c.learnHolding(pair[0], pair[1])
	}
	for s := range slices.Chunk(in.Sightings, 5) {
		c.sightings[sighting{observer: s[0], addresses: [2]uint64(s[1:])}] = windowSet(s[3:])
	}
	c.crossings.decode(in)
	for _, name := range in.Gateways {
		c.gateways[name] = struct{}{}
	}
	return c
}
