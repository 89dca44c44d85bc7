package query

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// Key is an item's place in an answer. A page starts after a key, so items that come or go shift no other.
type Key struct {
	Rank          uint64
	First, Second string
}

func (k Key) compare(other Key) int {
	if k.Rank != other.Rank {
		return cmp.Compare(k.Rank, other.Rank)
	}
	return cmp.Or(strings.Compare(k.First, other.First), strings.Compare(k.Second, other.Second))
}

// Page picks a part of an answer. The zero Page is all of it.
type Page struct {
	After *Key
	Limit int
	// Token spells the last key of a page that another follows. It is needed with Limit.
	Token func(last Key) string
}

// cut returns the page of items that are sorted by key, and the token of the next page.
func cut[T any](page Page, items []T, key func(*T) Key) ([]T, string) {
	if page.After != nil {
		items = items[sort.Search(len(items), func(i int) bool { return key(&items[i]).compare(*page.After) > 0 }):]
	}
	if page.Limit == 0 || len(items) <= page.Limit {
		return items, ""
	}
	return items[:page.Limit], page.Token(key(&items[page.Limit-1]))
}

// sortByKey makes each key once and sorts small places, since keys and moves cost far more than a comparison.
func sortByKey[T any](items []T, key func(*T) Key) {
	if sorted(items, key) {
		return
	}
	type place struct {
		rank uint64
		item int
	}
	keys := make([]Key, len(items))
	places := make([]place, len(items))
	for i := range items {
		keys[i] = key(&items[i])
		places[i] = place{keys[i].Rank, i}
	}
	slices.SortFunc(places, func(a, b place) int {
		if a.rank != b.rank {
			return cmp.Compare(a.rank, b.rank)
		}
		return keys[a.item].compare(keys[b.item])
	})
	for start := range places { // round each cycle of the permutation, with no second list
		for i := start; places[i].item != i; {
			from := places[i].item
			places[i].item = i
			if from != start {
				items[i], items[from] = items[from], items[i]
				i = from
			}
		}
	}
}

func sorted[T any](items []T, key func(*T) Key) bool {
	for i := 1; i < len(items); i++ {
		if key(&items[i-1]).compare(key(&items[i])) > 0 {
			return false
		}
	}
	return true
}

func traffic(edge *servicemap.Edge) servicemap.Traffic {
	if edge.Network == nil {
		return servicemap.Traffic{}
	}
	return *edge.Network
}
