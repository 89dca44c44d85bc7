package aggregate

import (
	"iter"
	"maps"

	"github.com/svcmap/svcmap/messages"
)

// Evidence yields, in parts, what the next Derive will give the deciders.
func (t *Totals) Evidence() iter.Seq[*messages.Sums] {
	return func(yield func(*messages.Sums) bool) {
		t.noteSampled()
		atOnce := t.sizes.RowsAtOnce
		rows, holdings, namings := t.news()
		encoder := NewSumsEncoder(t.Dictionary, min(len(rows), atOnce))
		for _, holding := range holdings {
			encoder.AddHolding(holding)
		}
		size := 0
		makeRoom := func() bool {
			size++
			if size <= atOnce {
				return true
			}
			full := encoder.Sums
			encoder = NewSumsEncoder(t.Dictionary, min(len(rows), atOnce))
			size = 1
			return yield(full)
		}
		// The names come first, so that no row is decided without them.
		for key := range namings {
			if !makeRoom() {
				return
			}
			encoder.AddNaming(Naming{Address: key.address, Holder: key.holder, Times: t.namings[key]})
		}
		for _, i := range rows {
			if !makeRoom() {
				return
			}
			encoder.Add(&t.Rows[i], t.Rows[i].Observation)
		}
		yield(encoder.Sums)
	}
}

func (t *Totals) news() (rows []uint32, holdings []Holding, namings iter.Seq[named]) {
	c := t.changes
	if !c.unheard {
		return c.rowsWith(evidenceChanged), c.holdings, maps.Keys(c.namings)
	}
	rows = make([]uint32, len(t.Rows))
	for i := range rows {
		rows[i] = uint32(i)
	}
	return rows, t.holdings, maps.Keys(t.namings)
}

// noteSampled marks the rows whose samples have grown, though their counts may not have.
func (t *Totals) noteSampled() {
	if len(t.changes.sampled) == 0 {
		return
	}
	index := t.indexed()
	for _, observation := range t.changes.sampled {
		if row := index.rowOf[observation]; row != 0 {
			t.changes.note(row-1, &t.Rows[row-1], evidenceChanged|endsChanged)
		}
	}
}
