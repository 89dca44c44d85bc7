package ipc

import "sync"

// generation is how many series are remembered before those that were not seen again are forgotten.
const generation = 1 << 18

// memo is a cache of two generations: what is not used during one is dropped with it.
type memo[T any] struct {
	mutex      sync.RWMutex
	young, old map[uint64]T
}

func (m *memo[T]) get(key uint64) (T, bool) {
	m.mutex.RLock()
	value, young := m.young[key]
	old := false
	if !young {
		value, old = m.old[key]
	}
	m.mutex.RUnlock()
	if old {
		m.put(key, value)
	}
	return value, young || old
}

func (m *memo[T]) put(key uint64, value T) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.young == nil || len(m.young) >= generation {
		m.young, m.old = map[uint64]T{}, m.young
	}
	m.young[key] = value
}
