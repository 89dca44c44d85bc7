package inventory

import (
	"cmp"
	"math"
	"net/netip"
	"slices"

	"github.com/svcmap/svcmap/internal/inventory/fact"
)

// slackSeconds is how long before its known start a holding counts, where nobody else held the address.
// It covers clocks that differ, and a status that is written after the first packets.
const slackSeconds = 60

// A bid of a lower rank wins. The roles of facts lie between the first two.
const (
	writtenRank = -1
	slackRank   = int(fact.Registered) + 1
	listingRank = 2 * slackRank
)

// bid is a claim that others may outrank for some of its time.
type bid struct {
	claim
	rank int
	// since is the start of the holding, whatever part of it the claim covers.
	since int64
}

// claimsOn settles the files' claims and the facts on one socket into the order that the index promises.
func (o *Overlay) claimsOn(socket netip.AddrPort) (settled []claim) {
	bids := o.bidsOn(socket)
	slices.SortFunc(bids, func(a, b bid) int { return cmp.Compare(a.from, b.from) })
	var networks []networkID
	for _, b := range bids {
		if !slices.Contains(networks, b.network) {
			networks = append(networks, b.network)
		}
	}
	slices.Sort(networks)
	for _, network := range networks {
		settled = o.appendWinners(settled, bids, network)
	}
	return slices.Clone(settled)
}

func (o *Overlay) bidsOn(socket netip.AddrPort) []bid {
	facts := o.holdings[socket]
	addr := socket.Addr()
	bids := make([]bid, 0, 2*len(facts)+1)
	if socket.Port() == 0 {
		for _, c := range o.files.claimsOn(addr, uint8(addr.BitLen())) {
			bids = append(bids, bid{claim: c, rank: writtenRank})
			if c.listed {
				bids[len(bids)-1].rank = listingRank
			}
		}
	}
	for i, f := range facts {
		what := f.What.Value()
		holder := o.holderOf(overlayHolder{what.Service, what.Zone, what.Network, what.Value, what.Role.Shared()})
		b := bid{claim{span: span{f.From, f.Until}, holder: holder, network: o.networkOf(what.Network, addr)}, int(what.Role), f.From}
		if f.From == 0 {
			b.from = math.MinInt64
		}
		if what.Role == fact.Pod && what.Port == 0 {
			b.until = min(b.until, handedOn(f, facts[i+1:]))
		}
		bids = append(bids, b)
		if f.From == 0 {
			continue
		}
		b.rank += slackRank
		if b.until == fact.Forever {
			b.span = span{math.MinInt64, 1} // for records that carry no time
			bids = append(bids, b)
		}
		b.span = span{f.From - slackSeconds, f.From}
		bids = append(bids, b)
	}
	return bids
}

// handedOn is when the next pod got the address. A pod on a lost node stays listed long after, but never gets it back.
func handedOn(f fact.Fact, later []fact.Fact) int64 {
	own := f.What.Value()
	for _, next := range later {
		if other := next.What.Value(); next.From > f.From && other.Role == fact.Pod && other.Network == own.Network && other.Service != own.Service {
			return next.From
		}
	}
	return fact.Forever
}

// appendWinners sweeps through time. Where a bid for all networks wins, the network needs no claim of its own.
func (o *Overlay) appendWinners(settled []claim, bids []bid, network networkID) []claim {
	var active []bid
	for at := int64(math.MinInt64); at != fact.Forever; {
		for ; len(bids) > 0 && bids[0].from <= at; bids = bids[1:] {
			if bids[0].network == network || bids[0].network == noNetwork {
				active = append(active, bids[0])
			}
		}
		active = slices.DeleteFunc(active, func(b bid) bool { return b.until <= at })
		until := int64(fact.Forever)
		if len(bids) > 0 {
			until = bids[0].from
		}
		if len(active) > 0 {
			best := slices.MinFunc(active, o.compareBids)
			until = min(until, best.until)
			best.span = (span{at, until})
			if best.network == network {
				settled = appendJoined(settled, best.claim)
			}
		}
		at = until
	}
	return settled
}

// compareBids prefers the newer holding. Names break ties, so that the order of facts changes no answer.
func (o *Overlay) compareBids(a, b bid) int {
	x := &o.next.holders[a.holder]
	y := &o.next.holders[b.holder]
	newer := cmp.Compare(b.since, a.since)
	if a.rank >= slackRank {
		newer = -newer // the slack of the next holder, not of the one after
	}
	return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(min(b.network, 1), min(a.network, 1)), newer,
		cmp.Compare(x.Service, y.Service), cmp.Compare(y.Zone, x.Zone))
}

func appendJoined(settled []claim, c claim) []claim {
	if n := len(settled) - 1; n >= 0 && settled[n].until == c.from && settled[n].holder == c.holder && settled[n].network == c.network {
		settled[n].until = c.until
		return settled
	}
	return append(settled, c)
}
