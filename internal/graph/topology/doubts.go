package topology

import (
	"slices"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// countDoubts are about a link's counts, and so matter only where those are the ones that count.
const countDoubts = flow.UnknownRate | flow.RoutersOverlap | flow.RepeatsEstimated | flow.RepeatOrReuse |
	flow.ServiceAndPod | flow.SampledRecords

// weighDoubts drops the doubts that a caller's other links dispel, and adds those that they raise.
func weighDoubts(flows []Flow, counted []Counts) {
	var all flow.Doubts
	for i := range flows {
		if counted[i] == (Counts{}) {
			flows[i].Doubts &^= countDoubts
		}
		all |= flows[i].Doubts
	}
	if all&flow.ServiceAndPod != 0 {
		matchServices(flows)
	}
	if all&flow.KeptClientAddress != 0 {
		pairs := keptAddressPairs(flows, counted)
		for i := range flows {
			if pairs[pairOf(&flows[i].Link)].direct == 0 { // there was no direct call, or it did not count
				flows[i].Doubts &^= flow.KeptClientAddress
			}
		}
	}
	doubtGateways(flows)
}

// matchServices clears the doubt of traffic with a Service where that with its pod has the same names and port.
func matchServices(flows []Flow) {
	withPods := map[trafficKey]bool{}
	for i := range flows {
		if flows[i].Vantage != AtTransit {
			withPods[sameTraffic(&flows[i].Link)] = true
		}
	}
	for i := range flows {
		if withPods[sameTraffic(&flows[i].Link)] {
			flows[i].Doubts &^= flow.ServiceAndPod
		}
	}
}

// doubtGateways marks calls that got the names of several gateways, though no record ties them to any.
func doubtGateways(flows []Flow) {
	first := map[trafficKey]Path{}
	for i := range flows {
		link := &flows[i].Link
		if link.Role != Passing || link.Vantage != AtEnds {
			continue
		}
		key := sameTraffic(link)
		if via, seen := first[key]; !seen {
			first[key] = link.Via
		} else if via != link.Via {
			link.Doubts |= flow.SeveralGateways
		}
	}
}

// keptAddressPair is the bytes of a caller, a callee and a port: through a balancer whose hops the callee did not log,
// and as direct calls beyond what the caller logged.
type keptAddressPair struct {
	balanced, direct uint64
	// proven is set if someone else saw a direct call too.
	proven bool
}

func pairOf(link *Link) trafficKey {
	return trafficKey{caller: link.Caller.Bare(), next: link.Callee.Bare(), port: link.Port}
}

func keptAddressPairs(flows []Flow, counted []Counts) map[trafficKey]keptAddressPair {
	pairs := map[trafficKey]keptAddressPair{}
	for i := range flows {
		f := &flows[i]
		pair := pairs[pairOf(&f.Link)]
		switch {
		case f.Doubts&flow.KeptClientAddress != 0:
			pair.balanced = saturate.Add(pair.balanced, counted[i].Bytes)
		case f.Role != Direct:
			continue
		case f.Vantage == AtEnds && f.Ends[AtCaller] == (Counts{}):
			pair.direct = saturate.Add(pair.direct, counted[i].Bytes)
		default:
			pair.proven = true
			if f.Vantage == AtEnds {
				pair.direct = saturate.Add(pair.direct, counted[i].Less(f.Ends[AtCaller]).Bytes)
			}
		}
		pairs[pairOf(&f.Link)] = pair
	}
	for key, pair := range pairs {
		if pair.balanced == 0 {
			delete(pairs, key)
		}
	}
	return pairs
}

// dropKeptAddresses uncounts the calls that a backend logged as direct because a balancer kept the client's address.
// The two may differ by a quarter, since their records start at different times.
func dropKeptAddresses(flows []Flow, counted []Counts) {
	if !slices.ContainsFunc(flows, func(f Flow) bool { return f.Doubts&flow.KeptClientAddress != 0 }) {
		return
	}
	pairs := keptAddressPairs(flows, counted)
	for i := range flows {
		pair, found := pairs[pairOf(&flows[i].Link)]
		if found && flows[i].Role == Direct && !pair.proven && pair.direct-pair.direct/5 <= pair.balanced {
			counted[i] = Counts{}
		}
	}
}
