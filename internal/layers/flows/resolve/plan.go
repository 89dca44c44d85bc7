package resolve

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// MaxJoin is the most pairs of callers and backends that a join by volume may make.
const MaxJoin = 10_000

// maxForks bounds the ways through a mesh of intermediaries from one entrance.
const maxForks = 2_000

// Plan says where calls into a connected group of intermediaries may end, in one period.
type Plan struct {
	horizon   topology.Range
	junctions map[string]*Junction
	entrances map[string]map[listener]*entrance
	trees     map[*entrance]*tree
	// explained holds the legs out that belong to some caller's edge.
	explained map[exit]bool
	// starts holds the other legs out that lead on through further intermediaries.
	starts map[exit]bool
	// settled holds the candidates that other layers show to be true or false.
	settled map[candidate]bool
	// fit is nil unless it decides something of the rhythms.
	rhythms *Rhythms
	fit     *messages.Fit
	// series works out the rhythms once.
	series func() *Rhythms
}

type exit struct {
	junction *Junction
	leg      Leg
}

// NewPlan plans a group that holds each neighbour of each of its junctions.
func NewPlan(period topology.Period, group []*Junction) *Plan {
	p := &Plan{
		horizon: period.Horizon(), junctions: map[string]*Junction{}, entrances: map[string]map[listener]*entrance{},
		trees: map[*entrance]*tree{}, explained: map[exit]bool{}, starts: map[exit]bool{},
	}
	for _, j := range group {
		p.junctions[j.Endpoint.Node()] = j
		p.entrances[j.Endpoint.Node()] = j.entrances()
	}
	p.closeWideJoins()
	p.explain()
	p.series = sync.OnceValue(p.findRhythms)
	return p
}

// Reset undoes Consult and Follow, so that the plan can be used again.
func (p *Plan) Reset() {
	p.settled = nil
	p.rhythms = nil
	p.fit = nil
}

// entranceOf returns where a leg out arrives, if its peer is a junction.
func (p *Plan) entranceOf(leg Leg) *entrance { return p.entranceAt(leg.Peer, leg) }

func (p *Plan) entranceAt(junction topology.Endpoint, leg Leg) *entrance {
	return p.entrances[junction.Node()][listenerAt(junction, leg)]
}

// closeWideJoins judges every entrance before it closes any, so that order does not matter.
func (p *Plan) closeWideJoins() {
	var wide []*entrance
	for _, entrances := range p.entrances {
		for _, e := range entrances {
			t := p.tree(e)
			if t.overgrown || len(e.callers) > 1 && len(t.ends) > 1 && len(e.callers)*len(t.ends) > MaxJoin {
				wide = append(wide, t.branching()...)
			}
		}
	}
	for _, e := range wide {
		e.wide = true
	}
	if len(wide) > 0 {
		clear(p.trees)
	}
}

// explain marks the legs that calls reach. A junction whose leg no call reaches is itself the caller there.
func (p *Plan) explain() {
	for name, j := range p.junctions {
		offered := map[Leg]bool{}
		for _, e := range p.entrances[name] {
			if e.wide {
				continue
			}
			for _, leg := range e.fed() {
				offered[leg] = true
			}
		}
		for leg := range j.Legs[topology.Out] {
			if next := p.entranceOf(leg); next != nil && !offered[leg] {
				p.starts[exit{j, leg}] = true
				p.reach(next)
			}
		}
		for leg := range j.Legs[topology.In] {
			if !leg.Peer.Kind().Intermediary() {
				p.reach(p.entranceAt(j.Endpoint, leg))
			}
		}
	}
}

func (p *Plan) reach(e *entrance) {
	if e == nil || e.wide || e.reached {
		return
	}
	e.reached = true
	for _, leg := range e.fed() {
		p.explained[exit{e.junction, leg}] = true
		p.reach(p.entranceOf(leg))
	}
}

// Fingerprint changes when the plan may resolve a window differently, though the hops near it are the same.
func (p *Plan) Fingerprint() uint64 {
	hash := xxh3.New()
	for _, name := range slices.Sorted(maps.Keys(p.junctions)) {
		j := p.junctions[name]
		_, _ = fmt.Fprintln(hash, j.Endpoint, j.Routes, j.Traces)
		// Legs are summed, so that they need no order.
		var sum uint64
		for side, legs := range j.Legs {
			for leg := range legs {
				traits := uint64(leg.Port)<<8 | uint64(side)<<4 | topology.Bit(leg.Traced)<<2 |
					topology.Bit(p.explained[exit{j, leg}])<<1 | topology.Bit(p.starts[exit{j, leg}])
				sum += topology.Mix(xxh3.HashString(string(j.placed(leg))+leg.Crossing.From+leg.Crossing.To), traits)
			}
		}
		_, _ = fmt.Fprintln(hash, sum)
	}
	return hash.Sum64() + p.settledSum()
}
