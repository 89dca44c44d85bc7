package decide

import (
	"encoding/binary"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/messages"
)

// Format1 is the evidence of one period as format 1 stored it.
type Format1 struct {
	Period  topology.Period
	Clues   *messages.Clues
	Unnamed *messages.Unnamed
}

// FromFormat1 returns deciders that have been consulted about some neighbouring periods until nothing changed, so that
// they hold the facts and the answers that the periods' windows would have left.
func FromFormat1(periods []Format1, shards, lanes int) (*Local, error) {
	local := NewLocal(shards, lanes)
	consultations := make([]*consultation, len(periods))
	all := make([]*evidence, len(periods))
	for i, stored := range periods {
		all[i] = stored.evidence(lanes)
		consultations[i] = &consultation{local.Ask, shards, stored.Period, &aggregate.Decisions{}}
		// All names come first, so that no pair is given under one that is then withdrawn.
		if err := consultations[i].askHolders(all[i]); err != nil {
			return nil, err
		}
	}
	for {
		local.Notices = nil
		for i, c := range consultations {
			err := c.run(all[i].afresh(), func() []aliased { return periods[i].aliased(lanes, c.decisions) })
			if err != nil {
				return nil, err
			}
		}
		if len(local.Notices) == 0 {
			return local, nil
		}
	}
}

// afresh returns a copy that a consultation may work on.
func (e *evidence) afresh() *evidence {
	fresh := *e
	fresh.sightings = slices.Clone(e.sightings)
	return &fresh
}

func windowsOf(words []uint64) windowSet {
	return windowSet{uint32(words[0]), uint32(words[0] >> 32), uint32(words[1])}
}

// anyone stands for the windows of a fact whose rows format 1 does not list.
func anyone(windows windowSet) sender {
	return sender{node: wholeWindow, lane: everyLane, windows: windows}
}

func (f Format1) seconds(words []uint64) seconds {
	return secondsOf(topology.Stretch{From: int64(words[0]), Until: int64(words[1])}, f.Period)
}

func (f Format1) evidence(lanes int) *evidence {
	e := &evidence{attributed: f.Unnamed.Attributed, addresses: f.addresses()}
	for words := range slices.Chunk(f.Clues.Namings, 7) {
		address := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, words[0]), words[1])
		holder := topology.Endpoint(f.Clues.Nodes[words[2]])
		e.namings = append(e.namings, naming{[16]byte(address), holder, f.seconds(words[3:]), windowsOf(words[5:])})
	}
	f.eachPair(lanes, func(p pair, _ aggregate.Row) { e.pairs = append(e.pairs, p) })
	for words := range slices.Chunk(f.Clues.Holdings, 2) {
		e.holdings = append(e.holdings, aggregate.Holding{Observer: words[0], Address: words[1]})
	}
	for words := range slices.Chunk(f.Clues.Sightings, 5) {
		seen := aggregate.Sighting{Observer: words[0], Addresses: [2]uint64(words[1:])}
		e.sightings = append(e.sightings, sighting{sender: anyone(windowsOf(words[3:])), Sighting: seen})
	}
	return e
}

func (f Format1) addresses() (all []address) {
	for i, endpoint := range f.Unnamed.Endpoints {
		words := f.Unnamed.Times[4*i:]
		all = append(all, address{anyone(windowsOf(words[2:])), topology.Endpoint(endpoint), f.seconds(words), false})
	}
	for _, name := range f.Clues.Gateways {
		all = append(all, address{sender: nobody, endpoint: topology.NewEndpoint(topology.Address, name, "", ""), gateway: true})
	}
	return all
}

// eachPair visits the pairs, each with its row, which indexes the nodes of the clues.
func (f Format1) eachPair(lanes int, visit func(pair, aggregate.Row)) {
	c := f.Clues
	sums := &messages.Sums{
		Endpoints: c.Nodes, Callers: c.Callers, Callees: c.Callees, Traits: c.Traits, OtherPorts: c.OtherPorts,
		Observation: make([]uint32, len(c.Callers)), Counts: make([]uint64, topology.CountsEach*len(c.Callers)),
	}
	nodes := newReading(0, 0, sums).nodes
	windows := c.Windows
	for rows := range aggregate.Rows(sums) {
		for _, row := range rows {
			caller := &nodes[row.Caller]
			lane := topology.Partition(caller.endpoint.Node(), lanes)
			from := sender{node: caller.hash, lane: uint16(lane), windows: windowsOf(windows)}
			visit(newPair(from, caller, &nodes[row.Callee], row.Key, row.PortUse), row)
			windows = windows[2:]
		}
	}
}

// aliased gives a pair, in each of its windows, the names of all who held its addresses then.
func (f Format1) aliased(lanes int, decisions *aggregate.Decisions) []aliased {
	unnamed := map[topology.Endpoint]topology.Stretch{}
	for i, endpoint := range f.Unnamed.Endpoints {
		unnamed[topology.Endpoint(endpoint)] = f.seconds(f.Unnamed.Times[4*i:]).in(f.Period)
	}
	holders := func(endpoint topology.Endpoint, w topology.Window) aggregate.Timeline {
		all := aggregate.Timeline(decisions.Holders(endpoint).GetTenures())
		s := w.Stretch().Within(unnamed[endpoint])
		if t := all.Throughout(s); t != nil {
			return aggregate.Timeline{t}
		}
		return append(slices.Clip(all.During(s)), &messages.Tenure{Holder: string(endpoint)})
	}
	var all aliasedList
	f.eachPair(lanes, func(p pair, raw aggregate.Row) {
		from := topology.Endpoint(f.Clues.Nodes[raw.Caller])
		to := topology.Endpoint(f.Clues.Nodes[raw.Callee])
		if decisions.Holders(from) == nil && decisions.Holders(to) == nil {
			return
		}
		for w := range p.windows.in(f.Period) {
			p.windows = only(w)
			for _, caller := range holders(from, w) {
				for _, callee := range holders(to, w) {
					all.add(p, renamedLink(raw, caller, callee))
				}
			}
		}
	})
	return all.pairs
}

func renamedLink(row aggregate.Row, caller, callee *messages.Tenure) link {
	if row.HeedPorts(caller.Ports, callee.Ports) {
		caller, callee = callee, caller
	}
	from := nodeOf(topology.Endpoint(caller.Holder))
	to := nodeOf(topology.Endpoint(callee.Holder))
	return newLink(&from, &to, row.Key)
}
