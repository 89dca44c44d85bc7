package topology

import (
	"github.com/svcmap/svcmap/internal/base/prefetch"
)

// Dictionary numbers endpoints and witnesses, so that rows hold no pointers. Tables may share one.
type Dictionary struct {
	Endpoints Interner[Endpoint]
	Witnesses Interner[Witness]
	// Samples goes by the numbers of the witnesses.
	Samples Samples
	// Callers holds the caller of each witness that may have a sample and no row, by which it finds its shard.
	Callers map[uint32]uint32
}

// NoteCaller adds to Callers.
func (d *Dictionary) NoteCaller(witness, caller uint32) {
	if d.Callers == nil {
		d.Callers = map[uint32]uint32{}
	}
	d.Callers[witness] = caller
}

// FetchWitnesses asks for the memory of the witnesses and samples of rows that are about to be encoded.
func (d *Dictionary) FetchWitnesses(rows []Row) {
	for i := range rows {
		w := &d.Witnesses.Values[rows[i].Witness]
		prefetch.Both(&w.Via, &w.Doubts)
		d.Samples.Fetch(rows[i].Witness)
	}
	for i := range rows {
		d.Samples.FetchEnd(rows[i].Witness)
	}
}

// ForgetWitnesses keeps only the zero Witness.
func (d *Dictionary) ForgetWitnesses() {
	d.Witnesses.Values = d.Witnesses.Values[:1]
	d.Samples.Reset()
	clear(d.Callers)
}

// NewDictionary returns a dictionary in which the zero Witness has number 0.
func NewDictionary() *Dictionary {
	d := &Dictionary{Witnesses: Interner[Witness]{Hash: Witness.hash}}
	d.Witnesses.ID(Witness{})
	return d
}
