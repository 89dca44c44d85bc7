package decide

import (
	"iter"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/messages"
)

// reading takes the evidence from sums of one shard of one window.
type reading struct {
	window topology.Window
	lane   uint16
	sums   *messages.Sums
	// nodes goes by the numbers of the endpoints.
	nodes []node
}

func newReading(w topology.Window, lane int, sums *messages.Sums) *reading {
	r := &reading{window: w, lane: uint16(lane), sums: sums, nodes: make([]node, len(sums.Endpoints))}
	for i, endpoint := range sums.Endpoints {
		r.nodes[i] = nodeOf(topology.Endpoint(endpoint))
	}
	return r
}

func (r *reading) sender(node uint64) sender {
	return sender{node: node, lane: r.lane, windows: only(r.window)}
}

// use is an observation, and the caller of some rows that it logged.
type use struct {
	observation uint32
	node        uint64
	times       aggregate.Times
}

// evidence may be told to leave out what a Pool takes.
func (r *reading) evidence(pooled bool) *evidence {
	e := &evidence{}
	times := make([]aggregate.Times, len(r.nodes))
	used := make([]bool, len(r.nodes))
	relies := make([]bool, len(r.nodes))
	uses := newUses(aggregate.ObservationCount(r.sums))
	pairs := newPairList(len(r.sums.Callers) * int(bit(!pooled)))
	for rows := range aggregate.Rows(r.sums) {
		for i := range rows {
			row := &rows[i]
			for _, end := range [2]uint32{row.Caller, row.Callee} {
				times[end].Merge(row.Times)
				used[end] = true
			}
			if aggregate.IsPresumed(r.sums, row) {
				relies[row.Caller] = true
				relies[row.Callee] = true
			} else if row.Observation != 0 {
				uses.add(use{row.Observation, r.nodes[row.Caller].hash, row.Times})
			}
			if !row.Basis.Failed() && (!pooled || !r.common(row)) {
				pairs.add(r.pair(row))
			}
		}
	}
	e.pairs = pairs.pairs
	for i, n := range r.nodes {
		if used[i] && n.endpoint.Kind() == topology.Address {
			e.addresses = append(topology.Roomy(e.addresses), address{r.sender(n.hash), n.endpoint, r.seconds(times[i]), false})
		}
		if relies[i] {
			e.reliants = append(e.reliants, reliant{r.sender(n.hash), n.endpoint})
		}
	}
	for _, u := range uses.all {
		r.addObservation(e, u)
	}
	for n, holder := range aggregate.Namings(r.sums) {
		e.namings = append(e.namings, naming{n.Address, holder, r.seconds(n.Times), only(r.window)})
	}
	for h := range holdingsOf(r.sums) {
		if h.Presumed() {
			e.presumptions = append(topology.Roomy(e.presumptions), presumption{sender: r.sender(wholeWindow), Holding: h})
		} else if !pooled {
			e.holdings = append(topology.Roomy(e.holdings), h)
		}
	}
	return e
}

func holdingsOf(sums *messages.Sums) iter.Seq[aggregate.Holding] {
	return func(yield func(aggregate.Holding) bool) {
		for i := 0; i+1 < len(sums.Holdings); i += 2 {
			if !yield(aggregate.Holding{Observer: sums.Holdings[i], Address: sums.Holdings[i+1]}) {
				return
			}
		}
	}
}

func (r *reading) seconds(times aggregate.Times) seconds {
	if times == (aggregate.Times{}) {
		return 0
	}
	return secondsOf(times.In(r.window), r.window.Period())
}

func (r *reading) pair(row *aggregate.Row) pair {
	use := row.PortUse
	if row.Basis == topology.ByFirstSender {
		use.Least += uint16(r.window%topology.WindowsPerPeriod) * topology.WindowSeconds
	}
	caller := &r.nodes[row.Caller]
	return newPair(r.sender(caller.hash), caller, &r.nodes[row.Callee], row.Key, use)
}

func (r *reading) addObservation(e *evidence, u use) {
	observation := aggregate.ObservationAt(r.sums, u.observation)
	from := r.sender(u.node)
	if key, found := observation.Crossing(); found {
		e.crossings = append(e.crossings, crossing{from, key, aggregate.SampleAt(r.sums, u.observation), observation.Thinned})
	} else if observation.Open() {
		e.sightings = append(topology.Roomy(e.sightings), sighting{sender: from, Sighting: observation.Sighting()})
	}
	if observation.Via != "" && observation.Via.Kind() == topology.Address {
		gateway := observation.Vantage != topology.AtRelay
		e.addresses = append(e.addresses, address{from, observation.Via, r.seconds(u.times), gateway})
	}
}

// uses lists each observation once for each caller.
type uses struct {
	all []use
	// first is one more than the place of each observation's first use, which is mostly its only one. The rest are in more.
	first []int32
	more  map[use]int32
}

func newUses(observations int) *uses {
	return &uses{all: make([]use, 0, observations), first: make([]int32, observations+1), more: map[use]int32{}}
}

func (u *uses) add(one use) {
	key := use{observation: one.observation, node: one.node}
	place := u.first[one.observation]
	if place == 0 {
		u.first[one.observation] = int32(len(u.all) + 1)
	} else if u.all[place-1].node != one.node {
		place = u.more[key]
		if place == 0 {
			u.more[key] = int32(len(u.all) + 1)
		}
	}
	if place == 0 {
		u.all = append(u.all, one)
	} else {
		u.all[place-1].times.Merge(one.times)
	}
}

// aliased renames the related rows of the pairs that have an address with holders, as Rename will.
func (r *reading) aliased(rowsOf RowsOf, decisions *aggregate.Decisions) []aliased {
	held := func(n node) bool {
		return n.endpoint.Kind() == topology.Address && decisions.Holders(n.endpoint) != nil
	}
	var addresses []uint64
	for _, n := range r.nodes {
		if held(n) {
			addresses = append(addresses, n.hash)
		}
	}
	if len(addresses) == 0 {
		return nil
	}
	related := r.sums
	if rowsOf != nil {
		related = rowsOf(addresses)
	}
	// Rename treats the rows between two nodes together, whichever way they go.
	wanted := map[uint64]bool{}
	for i, caller := range r.sums.Callers {
		if ends := [2]node{r.nodes[caller], r.nodes[r.sums.Callees[i]]}; held(ends[0]) || held(ends[1]) {
			wanted[ends[0].raw+ends[1].raw] = true
		}
	}
	raw := newReading(r.window, int(r.lane), related)
	between := func(caller, callee uint32) bool { return wanted[raw.nodes[caller].raw+raw.nodes[callee].raw] }
	raw.sums = aggregate.SelectRows(related, between)
	renamed := aggregate.SelectRows(related, between)
	aggregate.Rename(renamed, r.window, decisions)
	named := newReading(r.window, int(r.lane), renamed)

	var after []aggregate.Row
	for rows := range aggregate.Rows(renamed) {
		after = append(after, rows...)
	}
	var all aliasedList
	for rows := range aggregate.Rows(raw.sums) {
		for i := range rows {
			if row := &after[i]; !row.Basis.Failed() {
				all.add(raw.pair(&rows[i]), newLink(&named.nodes[row.Caller], &named.nodes[row.Callee], row.Key))
			}
		}
		after = after[len(rows):]
	}
	return all.pairs
}
