package topology

import "math/bits"

// Dictionary numbers endpoints and witnesses, so that rows hold no pointers. Tables may share one.
type Dictionary struct {
	Endpoints Interner[Endpoint]
	Witnesses Interner[Witness]
}

// NewDictionary returns a dictionary in which the zero Witness has number 0.
func NewDictionary() *Dictionary {
	d := &Dictionary{}
	d.Witnesses.ID(Witness{})
	return d
}

// Interner numbers values in the order in which it first sees them.
type Interner[T comparable] struct {
	Values []T
	ids    map[T]uint32
}

// ID returns the value's number.
func (in *Interner[T]) ID(value T) uint32 {
	id, known := in.ids[value]
	if !known {
		if in.ids == nil {
			in.ids = map[T]uint32{}
		}
		id = uint32(len(in.Values))
		in.ids[value] = id
		in.Values = append(in.Values, value)
	}
	return id
}

// Table sums rows by key. It is the one merge of sources, windows and verdicts.
type Table struct {
	// Rows are in the order of their first use, which keeps busy ones close together in memory.
	Rows []Row
	// slots is an open-addressed index of Rows, counting from 1. A Go map takes twice the time for each record.
	slots []uint32
}

// NewTable returns a table with room for this many rows.
func NewTable(rows int) *Table {
	t := &Table{}
	t.reserve(rows)
	return t
}

// Index returns the place in Rows of the row with this key, adding an empty one if need be.
func (t *Table) Index(key Key) int {
	mask := uint64(len(t.slots) - 1)
	for i := key.hash() & mask; ; i = (i + 1) & mask {
		slot := t.slots[i]
		if slot != 0 {
			if t.Rows[slot-1].Key == key {
				return int(slot - 1)
			}
			continue
		}
		if len(t.Rows) == cap(t.Rows) {
			t.reserve(len(t.Rows) * 3 / 2)
			return t.Index(key)
		}
		t.Rows = append(t.Rows, Row{Key: key})
		t.slots[i] = uint32(len(t.Rows))
		return len(t.Rows) - 1
	}
}

// Add merges a row into the table, and returns its place.
func (t *Table) Add(row *Row) int {
	i := t.Index(row.Key)
	sum := &t.Rows[i]
	sum.Ends.Add(row.Ends)
	sum.Merge(row.PortUse)
	return i
}

func (t *Table) reserve(rows int) {
	rows = max(rows, 8)
	t.Rows = append(make([]Row, 0, rows), t.Rows...)
	if len(t.slots) >= 2*rows {
		return
	}
	t.slots = make([]uint32, 1<<bits.Len(uint(2*rows-1)))
	mask := uint64(len(t.slots) - 1)
	for n := range t.Rows {
		i := t.Rows[n].hash() & mask
		for t.slots[i] != 0 {
			i = (i + 1) & mask
		}
		t.slots[i] = uint32(n + 1)
	}
}

func (k Key) hash() uint64 {
	return Mix(uint64(k.Caller)<<32|uint64(k.Callee), uint64(k.Witness)<<32|uint64(k.Port)<<16|uint64(k.Basis))
}

// Mix hashes two words into one. Results are stored, so it must never change.
func Mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xd6e8feb86659fd93)
	high, low = bits.Mul64(high^low, 0xa0761d6478bd642f)
	return high ^ low
}
