package topology

import (
	"cmp"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/messages"
)

// busiestAddresses is how many public addresses stay apart for each pair of nodes, to report what the inventory lacks.
const busiestAddresses = 1000

// Detail says what a question needs of the ends of links, besides their nodes.
type Detail struct {
	// Places are zones and networks. Addresses are all the public ones, and not only the busiest.
	Places, Addresses bool
}

// CountedLinks counts a caller's flows once, and merges those that differ only in detail that is not needed. The count is
// at the caller's end. It overwrites the flows, and the block shares no memory with them.
func CountedLinks(flows []Flow, detail Detail) *messages.Links {
	counted := CountOnce(flows)
	weighDoubts(flows, counted)
	for i, counts := range counted {
		flow := &flows[i]
		flow.Ends = Ends{AtCaller: counts}
		flow.Vantage = AtEnds
		flow.Pair = 0
		flow.Observer = 0
		if !detail.Places {
			flow.Caller = flow.Caller.placeless()
			flow.Callee = flow.Callee.placeless()
		}
	}
	if flows = mergeEqual(flows); !detail.Addresses && len(flows) > busiestAddresses {
		foldQuietAddresses(flows)
		flows = mergeEqual(flows)
	}
	block := NewLinks(len(flows))
	for i := range flows {
		link := &flows[i].Link
		link.Via = Path(strings.Clone(string(link.Via)))
		AppendLink(block, Out, link, &flows[i].Ends)
	}
	Pack(block.Selves)
	Pack(block.Peers)
	return block
}

// Pack moves the names side by side in memory, and so lets go of whatever they were parts of.
func Pack(names []string) {
	var all strings.Builder
	size := 0
	for _, name := range names {
		size += len(name)
	}
	all.Grow(size)
	for i, name := range names {
		all.WriteString(name)
		names[i] = all.String()[all.Len()-len(name):]
	}
}

// LinksOf returns one side of a node as a block, with the flows of equal links added up. It overwrites the flows.
func LinksOf(flows []Flow, side Side) *messages.Links {
	block := NewLinks(len(flows))
	for _, flow := range mergeEqual(flows) {
		AppendLink(block, side, &flow.Link, &flow.Ends)
	}
	return block
}

func mergeEqual(flows []Flow) []Flow {
	places := make(map[uint64]int32)
	merged := flows[:0]
	for i := range flows {
		hash := flows[i].hash()
		if place, found := places[hash]; found {
			merged[place].Ends.Add(flows[i].Ends)
		} else {
			places[hash] = int32(len(merged))
			merged = append(merged, flows[i])
		}
	}
	return merged
}

// foldQuietAddresses takes flows of one caller, so that the callee's node tells their pairs apart.
func foldQuietAddresses(flows []Flow) {
	type ranked struct {
		bytes uint64
		flow  *Flow
	}
	byCallee := map[Endpoint][]ranked{}
	for i := range flows {
		if flow := &flows[i]; flow.Caller.Kind() == Internet || flow.Callee.Kind() == Internet {
			callee := flow.Callee.Bare()
			byCallee[callee] = append(byCallee[callee], ranked{flow.Ends[AtCaller].Bytes, flow})
		}
	}
	for _, public := range byCallee {
		slices.SortFunc(public, func(a, b ranked) int {
			if a.bytes != b.bytes {
				return cmp.Compare(b.bytes, a.bytes)
			}
			return cmp.Or(cmp.Compare(a.flow.Caller, b.flow.Caller), cmp.Compare(a.flow.Callee, b.flow.Callee))
		})
		for _, quiet := range public[min(len(public), busiestAddresses):] {
			quiet.flow.Caller = quiet.flow.Caller.folded()
			quiet.flow.Callee = quiet.flow.Callee.folded()
		}
	}
}

func (e Endpoint) folded() Endpoint {
	if e.Kind() == Internet {
		return WholeInternet
	}
	return e
}
