// Package elastic reads flows in the Elastic Common Schema, as Filebeat, Packetbeat and Elastic Agent write them.
package elastic

import (
	"bytes"
	"math"
	"sync"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/objects"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

var (
	denials   = row.NewWords("reject", "deny", "denied", "drop", "block", "blocked")
	reporters = row.NewWords("SRC", "DEST")
	// failures are Zeek's states of a connection that was refused or never answered.
	failures = row.NewWords("S0", "REJ", "RSTOS0", "SH")
)

// Format returns the format.
var Format = sync.OnceValue(func() *objects.Format {
	keys := row.NewKeys()
	key := keys.AddDotted
	end := func(name string) endpoint {
		return endpoint{key(name + ".ip"), key(name + ".port"), key(name + ".bytes"), key(name + ".packets")}
	}
	m := &mapping{
		src: end("source"), dst: end("destination"),
		start: key("event.start"), logged: key("@timestamp"), nanos: key("event.duration"),
		number: key("network.iana_number"), protocol: key("network.transport"), bytes: key("network.bytes"), packets: key("network.packets"),
		action: key("event.action"), types: key("event.type"), dataset: key("event.dataset"), kind: key("type"),
		agent: key("agent.id"), program: key("agent.type"), final: key("flow.final"), state: key("zeek.connection.state"),
		router: key("netflow.exporter.address"), sampling: key("netflow.sampling_interval"), reporter: key("gcp.vpcflow.reporter"),
		eni: key("aws.vpcflow.interface_id"), status: key("aws.vpcflow.log_status"),
		packetSrc: key("aws.vpcflow.pkt_srcaddr"), packetDst: key("aws.vpcflow.pkt_dstaddr"),
	}
	return &objects.Format{
		Title: "ecs", Shape: &objects.Shape{Keys: keys, Map: m.Map},
		Marked: func(r *row.Row) bool { return !r.Empty(m.src.address) && !r.Empty(m.dst.address) },
	}
})

type endpoint struct{ address, port, bytes, packets row.Column }

type mapping struct {
	src, dst                                                      endpoint
	start, logged, nanos, number, protocol, bytes, packets        row.Column
	action, types, dataset, kind, agent, program, final, state    row.Column
	router, sampling, reporter, eni, status, packetSrc, packetDst row.Column
}

// Map implements objects.Shape.Map.
func (m *mapping) Map(out *format.Batch) {
	r := &out.Row
	record := out.Next()
	record.Start = r.Time(r.Either(m.start, m.logged))
	if reason := m.reasonToSkip(r); reason != "" {
		out.SkipRow(reason, record.Start)
		return
	}
	record.Src = r.Addr(m.src.address)
	record.Dst = r.Addr(m.dst.address)
	record.SrcPort = r.Port(m.src.port)
	record.DstPort = r.Port(m.dst.port)
	record.Protocol = r.AnyProtocol(r.Either(m.number, m.protocol))
	format.DropICMPPorts(record)
	record.Bytes = total(r, m.bytes, m.src.bytes, m.dst.bytes)
	record.Packets = total(r, m.packets, m.src.packets, m.dst.packets)
	record.Denied = r.KnownWord(m.action, denials) != 0 || bytes.Contains(r.Cell(m.types), []byte("denied")) ||
		record.Protocol == flow.TCP && r.KnownWord(m.state, failures) != 0
	m.addObserver(record, r)
	if !r.Failed() && r.Empty(m.eni) {
		record.Lasted(int64(r.Uint(m.nanos, 1<<62) / 1e9))
		r.Forgive() // the record is of use without it
	}
	out.KeepRow(m.src.address, m.dst.address)
}

func (m *mapping) reasonToSkip(r *row.Row) flow.Reason {
	ofZeek, isZeeks := bytes.CutPrefix(r.Cell(m.dataset), []byte("zeek."))
	switch {
	case r.Is(m.status, "NODATA"):
		return flow.NoData
	case r.Is(m.status, "SKIPDATA"):
		return flow.Lost
	case r.Is(m.final, "false"): // Packetbeat's counts so far, which its last report includes
		return flow.Duplicate
	case r.Is(m.program, "packetbeat") && !r.Is(m.kind, "flow"), isZeeks && string(ofZeek) != "connection":
		return flow.Duplicate
	case r.Empty(m.src.address) && r.Empty(m.dst.address) && !r.Empty(m.final): // such as ARP
		return flow.NotTraffic
	}
	return ""
}

func total(r *row.Row, both, sent, received row.Column) uint64 {
	if !r.Empty(both) {
		return r.Uint(both, row.MaxCount)
	}
	return r.Uint(sent, row.MaxCount) + r.Uint(received, row.MaxCount)
}

// addObserver follows the reader of the log that the document was made from.
func (m *mapping) addObserver(record *flow.Record, r *row.Row) {
	switch {
	case !r.Empty(m.eni):
		record.Observer = format.Observer(r.Text(m.eni))
		record.Primary = record.Src.Is4()
		format.SetFarEnds(record, r.Addr(m.packetSrc), r.Addr(m.packetDst))
	case !r.Empty(m.reporter):
		record.SeenAt = flow.End(r.KnownWord(m.reporter, reporters))
		record.Doubts = flow.SampledRecords
	case !r.Empty(m.router):
		address, _, _ := bytes.Cut(r.Text(m.router), []byte("]:"))
		if bytes.Count(address, []byte(":")) == 1 { // its port changes when it restarts
			address, _, _ = bytes.Cut(address, []byte(":"))
		}
		record.Logger = flow.Router
		record.Observer = format.Observer(address)
		rate := max(r.Uint(m.sampling, math.MaxUint16), 1)
		record.Thinned = rate > 1
		record.Bytes *= rate
		record.Packets *= rate
	case !r.Empty(m.state) || !r.Empty(m.final):
		record.Observer = format.Observer(r.Text(m.agent))
		record.Report = 1
	}
}
