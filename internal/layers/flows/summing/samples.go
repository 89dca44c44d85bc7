package summing

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// connection is the same for every record of a connection, whichever end it names first.
func connection(r *flow.Record) uint64 {
	return aggregate.HashAddress(r.Src, uint64(r.SrcPort)) + aggregate.HashAddress(r.Dst, uint64(r.DstPort))
}

// noteRepeatable sets the observation of a record that another logger may repeat, and offers the record to its sample.
func (s *Summer) noteRepeatable(row *aggregate.Row, r *subject, queued *queuedRow, end int) {
	// Repeats must meet in one family, so the way round that a record is summed cannot depend on what came before.
	s.listeners.unused = true
	kind := uint64(queued.observation.Vantage)<<2 | uint64(end)<<1 | uint64(index(r.Denied))
	queued.observation.Family = s.family(row.Caller, row.Callee, row.Port, kind)
	setGlimpse(&queued.glimpse, r)
	if queued.glimpse.Counts.Bytes|queued.glimpse.Counts.Packets == 0 {
		return
	}
	if nearWindowEnd(&queued.glimpse) {
		s.offer(queued.observation, row.Caller, r.Start, queued.glimpse, 1)
	}
	if !queued.observation.Unplaced || row.Basis != topology.ByLowerPort || row.Port < topology.FirstUnprivilegedPort {
		return
	}
	// Another sensor may have seen the handshake, and know that the callee has the higher port.
	observation := queued.observation
	observation.Family = s.family(row.Callee, row.Caller, row.Least, kind)
	glimpse := reversed(queued.glimpse)
	s.offer(observation, row.Callee, r.Start, glimpse, 0)
	if nearWindowEnd(&glimpse) {
		s.offer(observation, row.Callee, r.Start, glimpse, 1)
	}
	if glimpse.Second < glimpse.Reach() && r.Start-topology.WindowSeconds >= max(s.earliest, 1) {
		s.offer(observation, row.Callee, r.Start, glimpse, -1)
	}
}

func (s *Summer) family(caller, callee uint32, port uint16, kind uint64) uint64 {
	return topology.Mix(s.book.hash(caller)+uint64(port)<<8+kind, s.book.hash(callee)) | 1
}

// nearWindowEnd reports whether a repeat may start in the next window.
func nearWindowEnd(g *aggregate.Glimpse) bool { return g.Second+g.Reach() >= topology.WindowSeconds }

// offer adds a record to the sample of a family in which it is not summed, so many windows after its own.
func (s *Summer) offer(observation aggregate.Observation, caller uint32, start int64, g aggregate.Glimpse, windows int16) {
	g.Second -= windows * topology.WindowSeconds
	number := s.observationNumber(s.window(start+int64(windows)*topology.WindowSeconds), observation)
	s.dictionary.Samples.Add(number, &g)
	s.dictionary.NoteCaller(number, caller)
}

func reversed(g aggregate.Glimpse) aggregate.Glimpse {
	g.Reversed = true
	if g.Part != aggregate.BothWays {
		g.Part = aggregate.FromCaller + aggregate.FromCallee - g.Part
	}
	return g
}

func setGlimpse(g *aggregate.Glimpse, r *subject) {
	g.Counts.Bytes = r.Bytes
	g.Counts.Packets = r.Packets
	g.Connection = uint32(topology.Mix(connection(r.Record), uint64(r.Protocol)<<8|uint64(r.Report)))
	g.Sensor = uint32(r.Observer)
	g.Second = int16(aggregate.SecondOf(r.Start))
	g.Part = aggregate.BothWays
	switch {
	case r.Denied:
		g.Counts = topology.Counts{Packets: 1}
	case r.OnlyFrom != flow.Unknown:
		g.Part = aggregate.FromCaller + aggregate.Part(int(r.OnlyFrom-flow.Src)^r.caller)
	}
}
