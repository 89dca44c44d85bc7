package aggregate

import (
	"github.com/svcmap/svcmap/internal/base/prefetch"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Dictionary numbers endpoints and observations, so that rows hold no pointers. Tables may share one.
type Dictionary struct {
	Endpoints    topology.Interner[topology.Endpoint]
	Observations topology.Interner[Observation]
	// Samples goes by the numbers of the observations.
	Samples Samples
	// Callers holds the caller of each observation that may have a sample and no row, by which it finds its shard.
	Callers map[uint32]uint32
}

// NoteCaller adds to Callers.
func (d *Dictionary) NoteCaller(observation, caller uint32) {
	if d.Callers == nil {
		d.Callers = map[uint32]uint32{}
	}
	d.Callers[observation] = caller
}

// FetchObservations asks for the memory of the observations and samples of rows that are about to be encoded.
func (d *Dictionary) FetchObservations(rows []Row) {
	for i := range rows {
		w := &d.Observations.Values[rows[i].Observation]
		prefetch.Both(&w.Via, &w.Doubts)
		d.Samples.Fetch(rows[i].Observation)
	}
	for i := range rows {
		d.Samples.FetchEnd(rows[i].Observation)
	}
}

// ForgetObservations keeps only the zero Observation.
func (d *Dictionary) ForgetObservations() {
	d.Observations.Values = d.Observations.Values[:1]
	d.Samples.Reset()
	clear(d.Callers)
}

// NewDictionary returns a dictionary in which the zero Observation has number 0.
func NewDictionary() *Dictionary {
	d := &Dictionary{Observations: topology.Interner[Observation]{Hash: Observation.hash}}
	d.Observations.ID(Observation{})
	return d
}
