package summing

import (
	"github.com/svcmap/svcmap/internal/base/hugepage"
	"github.com/svcmap/svcmap/internal/base/prefetch"
)

// cache is an open-addressed table keyed by odd hashes. Unlike a Go map it costs one cache miss for a look-up, and
// lets the misses of many be overlapped.
type cache[V any] struct {
	slots []slot[V]
	used  int
}

type slot[V any] struct {
	key   uint64
	value V
}

// reserve makes room for more keys, so that pointers to values hold meanwhile.
func (c *cache[V]) reserve(more int) {
	for 3*(c.used+more) > 2*len(c.slots) {
		old := c.slots
		c.slots = hugepage.Make[slot[V]](max(4*len(old), 1024))
		c.used = 0
		for i := range old {
			if old[i].key != 0 {
				*c.at(old[i].key) = old[i].value
			}
		}
	}
}

// at returns the value of a key, adding a zero one if need be.
func (c *cache[V]) at(key uint64) *V {
	for i := key >> 1; ; i++ {
		s := &c.slots[i&uint64(len(c.slots)-1)]
		if s.key == key {
			return &s.value
		}
		if s.key == 0 {
			s.key = key
			c.used++
			return &s.value
		}
	}
}

// fetch asks for the slots of two keys that are about to be looked up.
func (c *cache[V]) fetch(first, second uint64) {
	mask := uint64(len(c.slots) - 1)
	prefetch.Both(&c.slots[first>>1&mask], &c.slots[second>>1&mask])
}
