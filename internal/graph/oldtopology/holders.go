package oldtopology

import (
	"iter"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/messages"
)

// decideHolders says who held the addresses that some records left unnamed.
//
// A name that records gave at that very time comes first, because those records keep it, and the other end's must agree
// for their bytes to count once. Then comes the inventory, and last the names that records gave earlier or later.
// No record's name makes a workload of an intermediary.
func decideHolders(periods []*Clues, gateways map[string]struct{}) []*messages.Holders {
	attributed := map[Endpoint]timeline{}
	claims := recordedClaims(periods)
	for _, clues := range periods {
		for endpoint, address := range clues.Unnamed.addresses {
			if len(address.attributed) > 0 || len(claims[endpoint]) > 0 {
				attributed[endpoint] = attributed[endpoint].or(address.attributed)
			}
		}
	}
	all := make([]*messages.Holders, 0, len(attributed))
	for endpoint, tenures := range attributed {
		h := &messages.Holders{Address: string(endpoint), Tenures: tenures}
		if _, gateway := gateways[endpoint.Name()]; !gateway && !slices.ContainsFunc(tenures, passesOn) {
			shown, presumed := fromRecords(claims[endpoint])
			h.Tenures = shown.or(tenures).or(presumed)
		}
		for _, t := range slices.Concat(tenures, claims[endpoint]) {
			h.Candidates = append(h.Candidates, Endpoint(t.Holder).Node())
		}
		slices.Sort(h.Candidates)
		h.Candidates, all = slices.Compact(h.Candidates), append(all, h)
	}
	slices.SortFunc(all, func(a, b *messages.Holders) int { return strings.Compare(a.Address, b.Address) })
	return all
}

func passesOn(t *messages.Tenure) bool { return Endpoint(t.Holder).Kind().Intermediary() }

// recordedClaims lists, for each address that is unnamed somewhere, the stretches in which records named it.
func recordedClaims(periods []*Clues) map[Endpoint][]*messages.Tenure {
	if !slices.ContainsFunc(periods, func(c *Clues) bool { return len(c.namings) > 0 }) {
		return nil
	}
	type place struct {
		address [16]byte
		network string
	}
	wanted := map[place]Endpoint{}
	for _, clues := range periods {
		for endpoint := range clues.Unnamed.addresses {
			_, network := endpoint.Place()
			wanted[place{endpoint.Addr().As16(), network}] = endpoint
		}
	}
	claims := map[Endpoint][]*messages.Tenure{}
	for _, clues := range periods {
		for key, seen := range clues.namings {
			holder := clues.nodes.Values[key.holder]
			_, network := holder.Place()
			if endpoint, found := wanted[place{key.address, network}]; found {
				claims[endpoint] = seen.appendRuns(claims[endpoint], holder)
			}
		}
	}
	return claims
}

// appendRuns adds a tenure for each run of windows.
func (p *presence) appendRuns(tenures []*messages.Tenure, holder Endpoint) []*messages.Tenure {
	for windows := p.listWindows(); len(windows) > 0; {
		n := 1
		for n < len(windows) && windows[n] == windows[n-1]+1 {
			n++
		}
		run := stretch{windows[0].stretch().from, windows[n-1].stretch().until}.within(p.stretch)
		tenures = append(tenures, &messages.Tenure{From: run.from, Until: run.until, Holder: string(holder)})
		windows = windows[n:]
	}
	return tenures
}

// holdersOf returns nil unless the endpoint is an address of which the verdict says something.
func holdersOf(all []*messages.Holders, endpoint Endpoint) *messages.Holders {
	if len(all) == 0 || endpoint == "" || endpoint.Kind() != Address {
		return nil
	}
	i, found := slices.BinarySearchFunc(all, string(endpoint), func(h *messages.Holders, address string) int {
		return strings.Compare(h.Address, address)
	})
	if !found {
		return nil
	}
	return all[i]
}

// renamedWindows returns the windows in which two verdicts name an address differently.
func (c *Clues) renamedWindows(before, after []*messages.Holders) (renamed windowSet) {
	for _, h := range after {
		address := c.Unnamed.addresses[Endpoint(h.Address)]
		if address == nil {
			continue
		}
		old := timeline(holdersOf(before, Endpoint(h.Address)).GetTenures())
		if old.agrees(h.Tenures, address.stretch) {
			continue
		}
		for _, w := range address.listWindows() {
			if !old.agrees(h.Tenures, w.stretch().within(address.stretch)) {
				renamed.add(w)
			}
		}
	}
	return renamed
}

// namedPairs yields the pairs with their places, as Rename will leave them. A pair whose address had several holders comes
// once for each. Before it returns, it has numbered all their nodes. The row is reused.
func (c *Clues) namedPairs(holders []*messages.Holders, nodes *Interner[Endpoint]) iter.Seq2[int, *Row] {
	numbers := make([]uint32, len(c.nodes.Values))
	timelines := make([]timeline, len(c.nodes.Values))
	for i, node := range c.nodes.Values {
		numbers[i] = nodes.ID(node.Bare())
		timelines[i] = holdersOf(holders, node).GetTenures()
		for _, t := range timelines[i] {
			nodes.ID(Endpoint(t.Holder).Bare())
		}
	}
	number := func(node uint32, t *messages.Tenure) uint32 {
		if t == nil {
			return numbers[node]
		}
		return nodes.ID(Endpoint(t.Holder).Bare())
	}
	return func(yield func(int, *Row) bool) {
		var row Row
		for i := range c.pairs.Rows {
			pair := &c.pairs.Rows[i]
			for _, caller := range c.heldBy(pair.Caller, timelines, i) {
				for _, callee := range c.heldBy(pair.Callee, timelines, i) {
					row = *pair
					row.Caller = number(pair.Caller, caller)
					row.Callee = number(pair.Callee, callee)
					row.heedPorts(caller.GetPorts(), callee.GetPorts())
					if !yield(i, &row) {
						return
					}
				}
			}
		}
	}
}

// asItIs is the one holder of a node that keeps its name or address.
var asItIs = timeline{nil}

// heldBy lists who held a node in the windows of a pair. Nil stands for the node itself.
func (c *Clues) heldBy(node uint32, timelines []timeline, pair int) timeline {
	if len(timelines[node]) == 0 {
		return asItIs
	}
	address := c.Unnamed.addresses[c.nodes.Values[node]]
	if address == nil {
		return asItIs
	}
	if t := timelines[node].throughout(address.stretch); t != nil {
		return timeline{t}
	}
	var held timeline
	for _, w := range c.pairWindows[pair].list(c.period) {
		s := w.stretch().within(address.stretch)
		for _, t := range timelines[node].during(s) {
			if !slices.ContainsFunc(held, func(known *messages.Tenure) bool { return known != nil && sameHolder(known, t) }) {
				held = append(held, t)
			}
		}
		if timelines[node].throughout(s) == nil && !slices.Contains(held, nil) {
			held = append(held, nil)
		}
	}
	return held
}
