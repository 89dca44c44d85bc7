package aggregate

import (
	"math/bits"

	"github.com/svcmap/svcmap/internal/base/hugepage"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Table sums rows by key. It is the one merge of sources and windows.
type Table struct {
	// Rows are in the order of their first use, which keeps busy ones close together in memory.
	Rows []Row
	// slots is an open-addressed index of Rows, counting from 1. Unlike a Go map, it lets look-ups be overlapped.
	// The bits that the index leaves free hold part of the hash, so that a collision costs no look at a row.
	slots []uint32
	// touched keeps the compiler from dropping the loads that only warm the cache.
	touched uint64
}

// NewTable returns a table with room for this many rows.
func NewTable(rows int) *Table {
	t := &Table{}
	t.Reserve(rows)
	return t
}

// Reset empties the table, keeping its memory, and makes room for this many rows.
func (t *Table) Reset(rows int) {
	t.Rows = t.Rows[:0]
	clear(t.slots)
	if rows >= cap(t.Rows) {
		t.Reserve(rows + rows/8)
	}
}

// Index returns the place in Rows of the row with this key, adding an empty one if need be.
func (t *Table) Index(key Key) int { return t.index(&key, key.hash()) }

func (t *Table) index(key *Key, hash uint64) int {
	mask := uint32(len(t.slots) - 1)
	tag := uint32(hash>>32) &^ mask
	for i := uint32(hash) & mask; ; i = (i + 1) & mask {
		slot := t.slots[i]
		if slot != 0 {
			if slot&^mask == tag && t.Rows[slot&mask-1].Key == *key {
				return int(slot&mask - 1)
			}
			continue
		}
		if len(t.Rows) == cap(t.Rows) {
			t.Reserve(2 * len(t.Rows))
			return t.index(key, hash)
		}
		t.Rows = append(t.Rows, Row{Key: *key})
		t.slots[i] = tag | uint32(len(t.Rows))
		return len(t.Rows) - 1
	}
}

// Add merges a row into the table.
func (t *Table) Add(row *Row) {
	at := t.Index(row.Key)
	t.Rows[at].add(row)
}

func (r *Row) add(other *Row) {
	r.Ends[topology.AtCaller].Add(other.Ends[topology.AtCaller])
	r.Ends[topology.AtCallee].Add(other.Ends[topology.AtCallee])
	r.Merge(other.PortUse)
	r.Answered |= other.Answered
	if other.Times != (Times{}) {
		r.Times.Merge(other.Times)
	}
}

// batchRows is how many rows are looked up together.
const batchRows = 128

// AddAll merges many rows.
func (t *Table) AddAll(rows []Row) {
	var places [batchRows]uint32
	for len(rows) > 0 {
		some := rows[:min(len(rows), batchRows)]
		t.find(some, &places)
		for i := range some {
			t.Rows[places[i]].add(&some[i])
		}
		rows = rows[len(some):]
	}
}

// find gives the Index of each of a batch of rows. It first loads what it will need, in loops whose cache misses do not
// wait for each other.
func (t *Table) find(rows []Row, places *[batchRows]uint32) {
	var hashes [batchRows]uint64
	slots := t.slots
	all := t.Rows[:cap(t.Rows)]
	mask := uint32(len(slots) - 1)
	touched := t.touched
	for i := range rows {
		hashes[i] = rows[i].hash()
		touched += uint64(slots[uint32(hashes[i])&mask])
	}
	for i, hash := range hashes[:len(rows)] {
		places[i] = t.guess(hash)
	}
	for _, place := range places[:len(rows)] {
		touched += uint64(all[place].Caller)
	}
	t.touched = touched
	for i := range rows {
		if at := int(places[i]); at >= len(t.Rows) || t.Rows[at].Key != rows[i].Key {
			places[i] = uint32(t.index(&rows[i].Key, hashes[i]))
		}
	}
}

// guess returns the likely place of the row with this hash, without looking at any row.
func (t *Table) guess(hash uint64) uint32 {
	mask := uint32(len(t.slots) - 1)
	for i := uint32(hash); t.slots[i&mask] != 0; i++ {
		if place := t.slots[i&mask] ^ uint32(hash>>32)&^mask; place <= mask {
			return place - 1
		}
	}
	return 0
}

// Reserve makes room for this many rows in all.
func (t *Table) Reserve(rows int) {
	if rows = max(rows, 8); rows <= cap(t.Rows) {
		return
	}
	t.Rows = append(hugepage.Make[Row](rows)[:0], t.Rows...)
	size := 1 << bits.Len(uint(rows+rows/2))
	if size <= len(t.slots) {
		return
	}
	t.slots = hugepage.Make[uint32](size)
	mask := uint32(size - 1)
	for n := range t.Rows {
		hash := t.Rows[n].hash()
		i := uint32(hash) & mask
		for t.slots[i] != 0 {
			i = (i + 1) & mask
		}
		t.slots[i] = uint32(hash>>32)&^mask | uint32(n+1)
	}
}

func (k *Key) hash() uint64 {
	return topology.Mix(uint64(k.Caller)<<32|uint64(k.Callee), uint64(k.Observation)<<32|uint64(k.Port)<<16|uint64(k.Slot)<<8|uint64(k.Basis))
}
