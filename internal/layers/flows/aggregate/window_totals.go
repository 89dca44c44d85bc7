package aggregate

import (
	"slices"

	"github.com/svcmap/svcmap/messages"
)

// Totals is one shard of one window, with a record of what has changed since it was last derived.
type Totals struct {
	totals
	sizes Sizes
	// index is behind until it is needed.
	index *rowIndex
}

// Sizes says how a large window is divided.
type Sizes struct {
	// RowsPerStrip decides which sheets a store may hold, so its usual value must never be raised.
	RowsPerStrip uint32
	// RowsAtOnce bounds a consultation, which needs several times the memory of its rows.
	RowsAtOnce int
}

// UsualSizes are those of a server.
func UsualSizes() Sizes { return Sizes{RowsPerStrip: 1024, RowsAtOnce: 1 << 19} }

// NewTotals returns those of a window with no traffic.
func NewTotals(sizes Sizes) *Totals {
	t := &Totals{totals: newTotals(NewTable(0)), sizes: sizes, index: newRowIndex(sizes.RowsPerStrip)}
	t.changes = &changes{whole: true, unheard: true}
	return t
}

// Add adds encoded sums. After an error the totals hold a part of them.
func (t *Totals) Add(parts [][]byte) error {
	for _, part := range parts {
		sums, err := DecodeSums(part)
		if err != nil {
			return err
		}
		if len(t.Rows) == 0 {
			t.Reserve(len(sums.Callers) + len(sums.Callers)/8)
		}
		t.absorb(sums)
		Recycle(sums)
	}
	return nil
}

// CheckSums reports whether encoded sums can be read.
func CheckSums(parts [][]byte) error {
	for _, part := range parts {
		sums := reusedSums(len(part) / storedRowBytes)
		err := sums.UnmarshalVTUnsafe(part)
		Recycle(sums)
		if err != nil {
			return err
		}
	}
	return nil
}

// Encode returns the stored form, marked with the last round that it holds.
func (t *Totals) Encode(round uint64) ([]byte, error) { return t.encode(round) }

// Feeds returns what each feed has reported. Add changes the map, but not its values.
func (t *Totals) Feeds() map[string]*messages.Coverage { return t.feeds }

// Agents returns the latest report of each agent, on the same terms.
func (t *Totals) Agents() map[string]*messages.Heartbeat { return t.agents }

// Bindings returns those that records have given. Add only appends to them.
func (t *Totals) Bindings() []string { return slices.Clip(t.bindings.Values) }

// Empty reports whether nothing has been added.
func (t *Totals) Empty() bool {
	return len(t.Rows)+len(t.feeds)+len(t.holdings)+len(t.namings)+t.Samples.Len() == 0
}

// Unheard reports whether the evidence is all that the totals hold.
func (t *Totals) Unheard() bool { return t.changes.unheard }

// Nodes is about how many there are.
func (t *Totals) Nodes() int { return len(t.Endpoints.Values) }

// StoredBytes is about the size of the stored form.
func (t *Totals) StoredBytes() int {
	return storedRowBytes*(len(t.Rows)+len(t.Endpoints.Values)+len(t.Observations.Values)) +
		16*(len(t.holdings)+len(t.namings)+t.Samples.Len())
}

// Bytes is about what the totals hold in memory.
func (t *Totals) Bytes() int {
	return (rowBytes+8)*cap(t.Rows) + 64*len(t.Endpoints.Values) + 96*len(t.Observations.Values) + 24*t.Samples.Len() +
		16*cap(t.holdings) + 40*len(t.namings) + t.changes.bytes() + t.index.bytes()
}

// Reconsider has the next Derive consult the deciders again on the rows of some nodes, or on all.
func (t *Totals) Reconsider(nodes []uint64, all bool) {
	if all {
		t.changes.whole = true
		t.changes.unheard = true
	}
	if t.changes.unheard || len(nodes) == 0 {
		return
	}
	for _, row := range t.indexed().rowsOf(wholeNodes(nodes)) {
		t.changes.note(row, &t.Rows[row], evidenceChanged|endsChanged)
	}
}

func (t *Totals) indexed() *rowIndex {
	t.index.catchUp(&t.totals)
	return t.index
}

// sumsOf encodes some rows. The caller may Recycle the sums.
func (t *Totals) sumsOf(rows []uint32) *SumsEncoder {
	encoder := NewSumsEncoder(t.Dictionary, len(rows))
	for _, i := range rows {
		encoder.Add(&t.Rows[i], t.Rows[i].Observation)
	}
	return encoder
}
