package rollup

import (
	"math"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/messages"
)

func indexes(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// sortEndpoints numbers them in order, so that neighbours start alike.
func sortEndpoints(sums *messages.Sums) {
	order := indexes(len(sums.Endpoints))
	endpoints := slices.Clone(sums.Endpoints)
	slices.SortFunc(order, func(a, b int) int { return strings.Compare(endpoints[a], endpoints[b]) })
	numbers := make([]uint32, len(order))
	for number, old := range order {
		sums.Endpoints[number] = endpoints[old]
		numbers[old] = uint32(number)
	}
	for i := range sums.Callers {
		sums.Callers[i] = numbers[sums.Callers[i]]
		sums.Callees[i] = numbers[sums.Callees[i]]
	}
}

// cutPrefixes takes off what each name shares with the one before, and returns those lengths. It cuts only after ASCII,
// so that the rest is still valid text.
func cutPrefixes(names []string) (shared []byte) {
	previous := ""
	for i, name := range names {
		n := 0
		for n < min(len(name), len(previous), math.MaxUint8) && name[n] == previous[n] && name[n] < 0x80 {
			n++
		}
		previous = name
		names[i] = name[n:]
		shared = append(shared, byte(n))
	}
	return shared
}

func restorePrefixes(names []string, shared []byte) bool {
	previous := ""
	for i := range names {
		if i >= len(shared) || int(shared[i]) > len(previous) {
			return false
		}
		names[i] = previous[:shared[i]] + names[i]
		previous = names[i]
	}
	return true
}
