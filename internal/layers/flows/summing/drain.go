package summing

import (
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/messages"
)

// Part is the sums of one shard of one window.
type Part struct {
	Window topology.Window
	Shard  int
	Sums   *messages.Sums
}

// Drain gives each part of the sums to the function, which must not keep it, and forgets them.
// The Summer tells what it learned only once, so it must not be used again unless these parts are stored.
func (s *Summer) Drain(shards int, take func(Part)) {
	s.table.Flush()
	s.narrowClaims()
	s.placeOpenRows()
	s.listRows()
	lone := s.samplesWithCallers()
	for _, w := range s.opened {
		for shard, encoder := range s.encode(w, lone[w], shards) {
			if encoder != nil {
				take(Part{Window: w.number, Shard: shard, Sums: encoder.Sums})
				aggregate.Recycle(encoder.Sums)
			}
		}
	}
	s.table.Reset(0)
	s.namings = cache[uint32]{}
	s.observations = cache[uint32]{}
	clear(s.windows)
	clear(s.recent[:])
	s.opened = nil
	s.homes = s.homes[:1]
	s.claims.narrowed = 0
	s.dictionary.ForgetObservations()
}

// samplesWithCallers lists by window the observations whose samples may have no row to take them to a shard.
func (s *Summer) samplesWithCallers() map[*window][]uint32 {
	lone := map[*window][]uint32{}
	for observation := range s.dictionary.Callers {
		w := s.windowOf(observation)
		lone[w] = append(lone[w], observation)
	}
	return lone
}

func (s *Summer) shardOf(caller uint32, shards int) int {
	if shards == 1 {
		return 0
	}
	return topology.Partition(s.dictionary.Endpoints.Values[caller].Node(), shards)
}

// encode splits a window's rows into shards, by caller. A shard with nothing in it is nil.
func (s *Summer) encode(w *window, samples []uint32, shards int) []*aggregate.SumsEncoder {
	encoders := make([]*aggregate.SumsEncoder, shards)
	encoder := func(shard int) *aggregate.SumsEncoder {
		if encoders[shard] == nil {
			encoders[shard] = aggregate.NewSumsEncoder(s.dictionary, len(w.rows)/shards)
		}
		return encoders[shard]
	}
	// Copied first, so that the cache misses overlap.
	var copied [64]aggregate.Row
	for some := range slices.Chunk(w.rows, len(copied)) {
		for n, i := range some {
			copied[n] = s.table.Rows[i]
		}
		if copied[0].Observation != w.atEnds { // most inputs have an observation for nearly all rows, or for nearly none
			s.dictionary.FetchObservations(copied[:len(some)])
		}
		for n := range some {
			row := &copied[n]
			encoder(s.shardOf(row.Caller, shards)).Add(row, row.Observation*uint32(index(row.Observation != w.atEnds)))
		}
	}
	for _, observation := range samples {
		encoder(s.shardOf(s.dictionary.Callers[observation], shards)).AddSample(observation)
	}
	for _, holding := range w.holdings {
		encoder(int(holding.Observer >> 1 % uint64(shards))).AddHolding(holding)
	}
	for _, naming := range w.namings {
		encoder(int(naming.Address[len(naming.Address)-1]) % shards).AddNaming(naming)
	}
	if w.heard+w.lost > 0 {
		encoder(0).Sums.Feeds = map[string]*messages.Coverage{
			s.rules.Feed: {
				Heard: w.heard, Lost: w.lost, Latest: w.latest, ByMinute: w.byMinute,
				Timely: w.timely, Failed: w.failed, Answered: w.answered,
			},
		}
		encoder(0).Sums.Agents = w.agents
		encoder(0).Sums.Bindings = w.bindings
	}
	return encoders
}

// placeOpenRows moves to its end the traffic of observers that have since been placed. A row may then have the key of
// another, and is left for the merge to add to it.
func (s *Summer) placeOpenRows() {
	for i := range s.table.Rows {
		row := &s.table.Rows[i]
		w := s.windowOf(row.Observation)
		if row.Observation == w.atEnds {
			continue
		}
		if seen := &s.dictionary.Observations.Values[row.Observation]; seen.Claiming() {
			if end := s.presume(seen.Observer, seen.Addresses, [2]uint32{row.Caller, row.Callee}, w); end >= 0 {
				moveTo(end, row, s.presumedObservation(w))
			}
		} else if end := s.end(seen, w); end >= 0 {
			moveTo(end, row, w.atEnds)
		}
	}
}

func moveTo(end int, open *aggregate.Row, observation uint32) {
	var placed topology.Ends
	placed[end] = open.Ends[topology.AtCaller]
	open.Observation = observation
	open.Ends = placed
}

func (s *Summer) listRows() {
	for i := range s.table.Rows {
		w := s.windowOf(s.table.Rows[i].Observation)
		if w.rows == nil {
			w.rows = make([]uint32, 0, len(s.table.Rows)/len(s.windows))
		}
		w.rows = append(w.rows, uint32(i))
	}
}
