package query

import (
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/svcmap/svcmap/internal/base/budget"
)

const (
	fewKept = 8
	// nameBytes is about what a name takes in a map.
	nameBytes = 96
)

// lastFew keeps the sets of names last used. Listing and matching them takes longer than most questions.
type lastFew[K comparable, V any] struct {
	values *lru.Cache[K, V]
	count  func(V) int
	memory *budget.Account
}

func newLastFew[K comparable, V any](caches *budget.Pool, count func(V) int) *lastFew[K, V] {
	c := &lastFew[K, V]{count: count}
	evicted := func(_ K, gone V) { c.memory.Add(-nameBytes * count(gone)) }
	c.values, _ = lru.NewWithEvict(fewKept, evicted) // it fails only for a size below 1
	c.memory = caches.Open(c.trim)
	return c
}

// get returns the value for a key, and keeps it unless making it failed.
func (c *lastFew[K, V]) get(key K, build func() (V, error)) (V, error) {
	if value, found := c.values.Get(key); found {
		return value, nil
	}
	value, err := build()
	if err != nil {
		return value, err
	}
	if known, _ := c.values.ContainsOrAdd(key, value); !known {
		c.memory.Add(nameBytes * c.count(value))
	}
	return value, nil
}

func (c *lastFew[K, V]) trim() {
	for c.memory.Excess() > 0 && c.values.Len() > 0 {
		c.values.RemoveOldest()
	}
}
