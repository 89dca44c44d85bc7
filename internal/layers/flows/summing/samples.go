package summing

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// connection is the same for every record of a connection, whichever end it names first.
func connection(r *flow.Record) uint64 {
	return topology.HashAddress(r.Src, uint64(r.SrcPort)) + topology.HashAddress(r.Dst, uint64(r.DstPort))
}

// noteRepeatable sets the witness of a record that another logger may repeat, and offers the record to its sample.
func (s *Summer) noteRepeatable(row *topology.Row, r *subject, queued *queuedRow, end int) {
	// Repeats must meet in one family, so the way round that a record is summed cannot depend on what came before.
	s.listeners.unused = true
	kind := uint64(queued.witness.Vantage)<<2 | uint64(end)<<1 | uint64(index(r.Denied))
	queued.witness.Family = s.family(row.Caller, row.Callee, row.Port, kind)
	setGlimpse(&queued.glimpse, r)
	if queued.glimpse.Counts.Bytes|queued.glimpse.Counts.Packets == 0 {
		return
	}
	if nearWindowEnd(&queued.glimpse) {
		s.offer(queued.witness, row.Caller, r.Start, queued.glimpse, 1)
	}
	if !queued.witness.Unplaced || row.Basis != topology.ByLowerPort || row.Port < topology.FirstUnprivilegedPort {
		return
	}
	// Another sensor may have seen the handshake, and know that the callee has the higher port.
	witness := queued.witness
	witness.Family = s.family(row.Callee, row.Caller, row.Least, kind)
	glimpse := reversed(queued.glimpse)
	s.offer(witness, row.Callee, r.Start, glimpse, 0)
	if nearWindowEnd(&glimpse) {
		s.offer(witness, row.Callee, r.Start, glimpse, 1)
	}
	if glimpse.Second < glimpse.Reach() && r.Start-topology.WindowSeconds >= max(s.earliest, 1) {
		s.offer(witness, row.Callee, r.Start, glimpse, -1)
	}
}

func (s *Summer) family(caller, callee uint32, port uint16, kind uint64) uint64 {
	return topology.Mix(s.book.hash(caller)+uint64(port)<<8+kind, s.book.hash(callee)) | 1
}

// nearWindowEnd reports whether a repeat may start in the next window.
func nearWindowEnd(g *topology.Glimpse) bool { return g.Second+g.Reach() >= topology.WindowSeconds }

// offer adds a record to the sample of a family in which it is not summed, so many windows after its own.
func (s *Summer) offer(witness topology.Witness, caller uint32, start int64, g topology.Glimpse, windows int16) {
	g.Second -= windows * topology.WindowSeconds
	number := s.witnessNumber(s.window(start+int64(windows)*topology.WindowSeconds), witness)
	s.dictionary.Samples.Add(number, &g)
	s.dictionary.NoteCaller(number, caller)
}

func reversed(g topology.Glimpse) topology.Glimpse {
	g.Reversed = true
	if g.Part != topology.BothWays {
		g.Part = topology.FromCaller + topology.FromCallee - g.Part
	}
	return g
}

func setGlimpse(g *topology.Glimpse, r *subject) {
	g.Counts.Bytes = r.Bytes
	g.Counts.Packets = r.Packets
	g.Connection = uint32(topology.Mix(connection(r.Record), uint64(r.Protocol)<<8|uint64(r.Report)))
	g.Sensor = uint32(r.Observer)
	g.Second = int16(topology.SecondOf(r.Start))
	g.Part = topology.BothWays
	switch {
	case r.Denied:
		g.Counts = topology.Counts{Packets: 1}
	case r.OnlyFrom != flow.Unknown:
		g.Part = topology.FromCaller + topology.Part(int(r.OnlyFrom-flow.Src)^r.caller)
	}
}
