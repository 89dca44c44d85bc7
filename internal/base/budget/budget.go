// Package budget divides one amount of memory among caches. Any may use what the others leave. When it runs out, the
// largest give way first, so one that is flooded cannot empty the rest.
package budget

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Pool is safe for concurrent use, and so are its accounts. Nil is a pool with no limit.
type Pool struct {
	limit, used atomic.Int64

	mutex    sync.Mutex
	accounts []*Account
}

// NewPool returns a pool of so many bytes.
func NewPool(limit int) *Pool {
	p := &Pool{}
	p.limit.Store(int64(limit))
	return p
}

// SetLimit changes the size of the pool, and trims the caches if they no longer fit.
func (p *Pool) SetLimit(bytes int64) {
	p.limit.Store(bytes)
	if p.used.Load() > bytes {
		p.trim()
	}
}

// Used is the bytes that all caches have.
func (p *Pool) Used() int64 { return p.used.Load() }

// Account is one cache's part of a pool.
type Account struct {
	pool *Pool
	held atomic.Int64
	trim func()
}

// Open adds a cache. Whenever it has an Excess, trim is called on the goroutine of some Add, and so must not wait for one.
func (p *Pool) Open(trim func()) *Account {
	a := &Account{pool: p, trim: trim}
	if p != nil {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.accounts = append(slices.Clip(p.accounts), a)
	}
	return a
}

// Held is the bytes that the cache has.
func (a *Account) Held() int { return int(a.held.Load()) }

// Add notes that the cache has grown, or with a negative number that it has shrunk.
func (a *Account) Add(bytes int) {
	a.held.Add(int64(bytes))
	p := a.pool
	if p != nil && p.used.Add(int64(bytes)) > p.limit.Load() && bytes > 0 {
		p.trim()
	}
}

func (p *Pool) trim() {
	level := p.level()
	for _, each := range p.all() {
		if each.held.Load() > level {
			each.trim()
		}
	}
}

// Excess is how many bytes the cache should give up.
func (a *Account) Excess() int {
	if a.pool == nil || a.pool.used.Load() <= a.pool.limit.Load() {
		return 0
	}
	return int(max(a.held.Load()-a.pool.level(), 0))
}

func (p *Pool) all() []*Account {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.accounts
}

// level is the size to which the largest caches must be cut for all to fit.
func (p *Pool) level() int64 {
	sizes := make([]int64, 0, 32)
	for _, a := range p.all() {
		sizes = append(sizes, a.held.Load())
	}
	slices.Sort(sizes)
	left := p.limit.Load()
	for i, size := range sizes {
		if share := left / int64(len(sizes)-i); size > share {
			return share
		}
		left -= size
	}
	return p.limit.Load()
}
