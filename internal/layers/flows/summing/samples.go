package summing

import (
	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// connection is the same for every record of a connection, whichever end it names first.
func connection(r *flow.Record) uint64 {
	return topology.HashAddress(r.Src, uint64(r.SrcPort)) + topology.HashAddress(r.Dst, uint64(r.DstPort))
}

// noteRepeatable sets the witness of a record that another logger may repeat, and offers the record to its sample.
func (s *Summer) noteRepeatable(row *topology.Row, r *subject, witness topology.Witness, end int) {
	// Repeats must meet in one family, so the way round that a record is summed cannot depend on what came before.
	s.listeners.unused = true
	endpoints := s.dictionary.Endpoints.Values
	kind := uint64(row.Port)<<8 | uint64(witness.Vantage)<<2 | uint64(end)<<1 | uint64(index(r.Denied))
	caller, callee := xxh3.HashString(string(endpoints[row.Caller])), xxh3.HashString(string(endpoints[row.Callee]))
	witness.Family = topology.Mix(caller+kind, callee) | 1
	row.Witness = s.witnessNumber(r.window, witness)

	glimpse := glimpseOf(r)
	if glimpse.Counts == (topology.Counts{}) {
		return
	}
	s.dictionary.Samples.Add(row.Witness, glimpse)
	if glimpse.Second+glimpse.Reach() >= topology.WindowSeconds { // a repeat may start in the next window
		glimpse.Second -= topology.WindowSeconds
		next := s.witnessNumber(s.window(r.Start+topology.WindowSeconds), witness)
		s.dictionary.Samples.Add(next, glimpse)
		s.dictionary.NoteCaller(next, row.Caller)
	}
}

func glimpseOf(r *subject) topology.Glimpse {
	glimpse := topology.Glimpse{
		Counts:     topology.Counts{Bytes: r.Bytes, Packets: r.Packets},
		Connection: uint32(topology.Mix(connection(r.Record), uint64(r.Protocol)<<8|uint64(r.Report))),
		Sensor:     uint32(r.Observer),
		Second:     int16(topology.SecondOf(r.Start)),
	}
	switch {
	case r.Denied:
		glimpse.Counts = topology.Counts{Packets: 1}
	case r.OnlyFrom != flow.Unknown:
		glimpse.Part = topology.FromCaller + topology.Part(int(r.OnlyFrom-flow.Src)^r.caller)
	}
	return glimpse
}
