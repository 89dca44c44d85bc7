package topology

import (
	"iter"
	"slices"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/messages"
)

// NewLinks returns a block with room for this many links and their counts.
func NewLinks(n int) *messages.Links {
	return &messages.Links{Peers: make([]string, 0, n), Traits: make([]uint64, 0, n), Counts: make([]uint64, 0, CountsEach*n)}
}

// AppendLink adds a link to a node's block. Either all links of a block have counts, or none.
func AppendLink(block *messages.Links, side Side, link *Link, ends *Ends) {
	self, peer := side.Ends(link)
	variant := -1
	if self.Kind() != Internet { // it has too many endpoints to search, and few repeat
		variant = slices.Index(block.Selves, string(self))
	}
	if variant < 0 {
		variant = len(block.Selves)
		block.Selves = append(block.Selves, string(self))
	}
	if link.detailed() {
		block.Details = append(block.Details, &messages.LinkDetail{
			Index: uint32(len(block.Peers)), Via: string(link.Via), Pair: link.Pair, Observer: link.Observer,
			Doubts: uint32(link.Doubts),
		})
	}
	block.Peers = append(block.Peers, string(peer))
	block.Traits = append(block.Traits, link.traits()|uint64(variant)<<40)
	if ends != nil {
		block.Counts = AppendEnds(block.Counts, ends)
	}
}

// sampledTrait stands for flow.SampledRecords, which would otherwise cost a detail for every link of its log.
const sampledTrait = 1 << 31

func (l *Link) traits() uint64 {
	return uint64(l.Port) | uint64(l.Basis)<<16 | uint64(l.Role)<<20 | uint64(l.Evidence)<<24 | uint64(l.Vantage)<<28 |
		Bit(l.Doubts&flow.SampledRecords != 0)*sampledTrait | uint64(l.Percent)<<32
}

func doubtsInTraits(traits uint64) flow.Doubts {
	if traits&sampledTrait != 0 {
		return flow.SampledRecords
	}
	return 0
}

// Flows yields the links of a block. The flow is reused.
func Flows(block *messages.Links, side Side) iter.Seq[*Flow] {
	return func(yield func(*Flow) bool) {
		details := block.GetDetails()
		counts := Refit(block.GetCounts(), 2*len(block.GetTraits()), Counters)
		var flow Flow
		for i, traits := range block.GetTraits() {
			flow.Link = Link{
				Caller: Endpoint(block.Selves[traits>>40]), Callee: Endpoint(block.Peers[i]),
				Port: uint16(traits), Basis: Basis(traits >> 16 & 0xf), Role: Role(traits >> 20 & 0xf),
				Evidence: Evidence(traits >> 24 & 0xf), Vantage: Vantage(traits >> 28 & 7), Percent: uint8(traits >> 32),
				Doubts: doubtsInTraits(traits),
			}
			if side == In {
				flow.Caller, flow.Callee = flow.Callee, flow.Caller
			}
			if len(details) > 0 && int(details[0].Index) == i {
				flow.Via = Path(details[0].Via)
				flow.Pair = details[0].Pair
				flow.Observer = details[0].Observer
				flow.Doubts = doubtsOf(details[0])
				details = details[1:]
			}
			if len(counts) > 0 {
				flow.Ends = EndsAt(counts, i)
			}
			flow.Answered = SlotsAt(block.Answered, i)
			flow.Spread = SpreadAt(block.Spreads, i)
			if !yield(&flow) {
				return
			}
		}
	}
}

func doubtsOf(detail *messages.LinkDetail) flow.Doubts { return flow.Doubts(detail.Doubts) }

// AppendFlows adds the links of a block to flows.
func AppendFlows(flows []Flow, block *messages.Links, side Side) []Flow {
	for flow := range Flows(block, side) {
		flows = append(flows, *flow)
	}
	return flows
}

// SoundLinks reports whether a block from outside holds this many links and no counts, and is safe to give to Flows.
func SoundLinks(block *messages.Links, n int) bool {
	return len(block.GetTraits()) == n && len(block.GetPeers()) == n && len(block.GetCounts()) == 0 &&
		!slices.Contains(block.GetPeers(), "") && !slices.Contains(block.GetSelves(), "") &&
		!slices.ContainsFunc(block.GetTraits(), func(traits uint64) bool { return traits>>40 >= uint64(len(block.Selves)) })
}
