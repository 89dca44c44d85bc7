package rules

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/svcmap/svcmap/sinks"
)

// LastPuts returns the last put of each key, in key order, which is also the order that engines insert fastest.
func LastPuts(puts []sinks.Entry) []sinks.Entry {
	order := make([]int, len(puts))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(bytes.Compare(puts[a].Key, puts[b].Key), a-b) })
	last := make([]sinks.Entry, 0, len(puts))
	for i, at := range order {
		if i+1 == len(order) || !bytes.Equal(puts[at].Key, puts[order[i+1]].Key) {
			last = append(last, puts[at])
		}
	}
	return last
}
