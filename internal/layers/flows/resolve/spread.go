package resolve

import "github.com/svcmap/svcmap/internal/graph/topology"

// profile has a number for each slot of a window.
type profile [topology.SlotsPerWindow]float64

// add counts an entry with no counts as one byte, as a share does.
func (p *profile) add(spread topology.Spread) {
	for slot, ends := range spread.All() {
		p[slot] += float64(max(ends[topology.AtCaller].Bytes, ends[topology.AtCallee].Bytes, 1))
	}
}

func (p *profile) total() (sum float64) {
	for _, n := range p {
		sum += n
	}
	return sum
}

// profiles is when each leg out of a junction had its traffic.
func (h *Hops) profiles(j *Junction, w topology.Window) map[Leg]*profile {
	at := hopsAt{j.Endpoint.Node(), topology.Out, w}
	if h.timings[at] == nil {
		h.timings[at] = map[Leg]*profile{}
		for i := range h.flows[at] {
			hop := &h.flows[at][i]
			if hop.Role != topology.Hop || len(hop.Spread) == 0 {
				continue
			}
			leg := LegOf(topology.Out, &hop.Link)
			if h.timings[at][leg] == nil {
				h.timings[at][leg] = &profile{}
			}
			h.timings[at][leg].add(hop.Spread)
		}
	}
	return h.timings[at]
}

// spread says when each part of a split hop was sent. A part keeps its counts for the window, and has none while its last leg
// was idle and others were not.
func (r *resolution) spread(parts []topology.Flow, hop *topology.Flow, ways []way) {
	if len(hop.Spread) == 0 {
		return
	}
	if len(parts) == 1 {
		parts[0].Spread = hop.Spread
		return
	}
	var sent, all profile
	sent.add(hop.Spread)
	pulls := make([]profile, len(ways))
	for n, w := range ways {
		timing := &sent
		if w.last != nil && r.hops.profiles(w.last, r.window)[w.end] != nil {
			timing = r.hops.profiles(w.last, r.window)[w.end]
		}
		total := timing.total()
		for slot := range all {
			pulls[n][slot] = w.share.bytes * timing[slot] / total
			all[slot] += pulls[n][slot]
		}
	}
	for n := range parts {
		var weights profile
		for slot := range weights {
			weights[slot] = sent[slot] * ways[n].share.bytes
			if all[slot] > 0 {
				weights[slot] = sent[slot] * pulls[n][slot] / all[slot]
			}
		}
		if weights.total() == 0 {
			weights = sent
		}
		parts[n].Spread = weights.divide(parts[n].Ends)
	}
}

// divide rounds the running total, so that the entries add up exactly.
func (p *profile) divide(whole topology.Ends) (spread topology.Spread) {
	total := p.total()
	var running float64
	var given topology.Ends
	for slot, weight := range p {
		if weight == 0 {
			continue
		}
		running += weight
		var entry topology.Ends
		for end := range whole {
			upTo := whole[end]
			if running < total {
				upTo = upTo.Scale(part(running/total), part(running/total))
			}
			entry[end] = upTo.Less(given[end])
			given[end] = upTo
		}
		spread = spread.With(slot, entry)
	}
	return spread
}
