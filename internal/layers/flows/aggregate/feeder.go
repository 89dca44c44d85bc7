package aggregate

import "github.com/svcmap/svcmap/internal/base/prefetch"

// feederLead is how many rows pass between asking for memory and using it, which is about as long as it takes to come.
const feederLead = 16

// Feeder adds rows to a table a little later than they come, so that the table's memory is fetched while the caller makes
// the next ones. The table is complete only after Flush.
type Feeder struct {
	*Table
	rows   [2 * feederLead]Row
	hashes [2 * feederLead]uint64
	places [2 * feederLead]uint32
	// The rows from head up to tail wait, counting round the arrays.
	head, tail uint
}

// Next returns a used row, to be filled in for Push.
func (f *Feeder) Next() *Row { return &f.rows[f.tail%uint(len(f.rows))] }

// Push queues the row that Next returned.
func (f *Feeder) Push() {
	const size = uint(len(f.rows))
	t := f.Table
	last := f.tail % size
	middle := (f.tail - feederLead) % size
	f.hashes[last], f.places[middle] = f.rows[last].hash(), t.guess(f.hashes[middle])
	prefetch.Both(&t.slots[f.hashes[last]&uint64(len(t.slots)-1)], &t.Rows[:cap(t.Rows)][f.places[middle]])
	f.tail++
	if f.tail-f.head == size {
		f.pop()
	}
}

// Flush adds the rows that wait.
func (f *Feeder) Flush() {
	for f.head != f.tail {
		f.pop()
	}
}

func (f *Feeder) pop() {
	first := f.head % uint(len(f.rows))
	t := f.Table
	row := &f.rows[first]
	at := int(f.places[first])
	if at >= len(t.Rows) || t.Rows[at].Key != row.Key {
		at = t.index(&row.Key, f.hashes[first])
	}
	t.Rows[at].add(row)
	f.head++
}
