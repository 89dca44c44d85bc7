// Package hubble reads the flows of Cilium's Hubble, as its CLI and its exporter write them.
package hubble

import (
	"sync"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/objects"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

// Format returns the format.
var Format = sync.OnceValue(func() *objects.Format {
	keys := row.NewKeys()
	keys.Unwrap("flow")
	m := newMapping(keys.Add)
	return &objects.Format{Title: "hubble", Shape: &objects.Shape{Keys: keys, Map: m.Map}, Marked: m.marked}
})

type mapping struct {
	time, verdict, isReply, reply, syn, ack, l4 row.Column
	// These are the other things that a line may hold.
	lost, status, agentEvent, debugEvent row.Column
	src, dst                             endpoint
	transports                           []transport
}

// transport is one of the members that l4 may have.
type transport struct {
	number                    uint8
	present, srcPort, dstPort row.Column
}

func newMapping(key func(string) row.Column) *mapping {
	m := &mapping{
		time: key("time"), verdict: key("verdict"), isReply: key("is_reply"), reply: key("reply"),
		l4: key("l4"), syn: key("l4/TCP/flags/SYN"), ack: key("l4/TCP/flags/ACK"),
		lost: key("lost_events"), status: key("node_status"), agentEvent: key("agent_event"), debugEvent: key("debug_event"),
		src: newEndpoint(key, "source"), dst: newEndpoint(key, "destination"),
	}
	add := func(name string, number uint8) {
		name = "l4/" + name
		m.transports = append(m.transports, transport{number, key(name), key(name + "/source_port"), key(name + "/destination_port")})
	}
	add("TCP", flow.TCP)
	add("UDP", flow.UDP)
	add("SCTP", flow.SCTP)
	add("ICMPv4", flow.ICMP)
	add("ICMPv6", flow.ICMPv6)
	return m
}

// marked allows for field masks, which can remove any field.
func (m *mapping) marked(r *row.Row) bool {
	return !r.Empty(m.src.address) || !r.Empty(m.l4) || !r.Empty(m.src.pod) || !r.Empty(m.lost) || !r.Empty(m.status) ||
		!r.Empty(m.agentEvent) || !r.Empty(m.debugEvent) || r.Is(m.verdict, "DROPPED") || r.Is(m.verdict, "FORWARDED")
}

// Map gives no counts: a flow is an event, which is repeated at each point, node and layer that sees the packet.
func (m *mapping) Map(out *format.Batch) {
	r := &out.Row
	record := out.Next()
	record.Start = r.Time(m.time)
	if !r.Empty(m.lost) {
		out.SkipRow(flow.Lost, record.Start)
		return
	}
	record.Src = r.Addr(m.src.address)
	record.Dst = r.Addr(m.dst.address)
	srcName := m.src.name(out)
	dstName := m.dst.name(out)
	if !record.Src.IsValid() || !record.Dst.IsValid() {
		record.Src = orStandIn(record.Src, srcName)
		record.Dst = orStandIn(record.Dst, dstName)
		if (!record.Src.IsValid() || !record.Dst.IsValid()) && m.marked(r) {
			out.SkipRow(flow.NotTraffic, record.Start)
			return
		}
	}
	for _, t := range m.transports {
		if !r.Empty(t.present) {
			record.Protocol = t.number
			record.SrcPort = r.Port(t.srcPort)
			record.DstPort = r.Port(t.dstPort)
			break
		}
	}
	record.Denied = r.Is(m.verdict, "DROPPED")
	m.setOpener(record, r)
	record.Labels = out.LabelsWith(rolesOf(srcName, dstName), m.src.network(r), m.dst.network(r), srcName, dstName)
	out.KeepRow(m.src.address, m.dst.address)
}

func (m *mapping) setOpener(record *flow.Record, r *row.Row) {
	switch syn := r.Truth(m.syn); {
	case syn && r.Truth(m.ack):
		record.Opener = flow.Dst
	case syn || record.SrcPort == 0 && record.DstPort != 0: // events of sockets lack the caller's port
		record.Opener = flow.Src
	case record.DstPort == 0 && record.SrcPort != 0:
		record.Opener = flow.Dst
	case r.Truth(m.isReply) || r.Truth(m.reply):
		format.Believe(record, flow.Dst)
	case r.Text(m.isReply) != nil:
		format.Believe(record, flow.Src)
	}
}
