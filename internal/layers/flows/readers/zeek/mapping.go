// Package zeek reads Zeek's conn log, as text and as JSON.
package zeek

import (
	"bytes"
	"math"
	"net/netip"
	"strconv"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/objects"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/table"
)

// Text returns the format of logs with a header.
func Text() *table.Format {
	return &table.Format{Title: "zeek", Commented: true, HeaderWord: "orig_h", Schema: func(layout *table.Layout) table.Mapper {
		m := newMapping(func(name string) row.Column { return layout.Find(string(row.AppendName(nil, []byte(name)))) })
		if m.src == 0 || m.dst == 0 {
			return nil
		}
		return m
	}}
}

// JSON returns the format of logs as JSON.
var JSON = sync.OnceValue(func() *objects.Format {
	keys := row.NewKeys()
	keys.Unwrap("conn") // as the Kafka plugin tags its messages
	m := newMapping(keys.Add)
	return &objects.Format{
		Title: "zeek-json", Shape: &objects.Shape{Keys: keys, Map: m.Map},
		Marked: func(r *row.Row) bool { return !r.Empty(m.src) && !r.Empty(m.dst) },
	}
})

type mapping struct {
	time, src, dst, srcPort, dstPort, protocol, number, state, history, duration row.Column
	// These are for the originator and the responder.
	bytes, payload, packets [2]row.Column
	// sensor is the columns in which some logs name the machine or the process that wrote them.
	sensor [3]row.Column
}

func newMapping(find func(name string) row.Column) *mapping {
	both := func(name string) [2]row.Column { return [2]row.Column{find("orig_" + name), find("resp_" + name)} }
	return &mapping{
		time: find("ts"), src: find("id.orig_h"), dst: find("id.resp_h"), srcPort: find("id.orig_p"), dstPort: find("id.resp_p"),
		protocol: find("proto"), number: find("ip_proto"), state: find("conn_state"), history: find("history"),
		duration: find("duration"),
		bytes:    both("ip_bytes"), payload: both("bytes"), packets: both("pkts"),
		sensor: [...]row.Column{find("_system_name"), find("_node_name"), find("peer")},
	}
}

// Map makes one record of both directions of a connection.
func (m *mapping) Map(out *format.Batch) {
	r := &out.Row
	record := out.Next()
	record.Start = r.Time(m.time)
	record.Lasted(wholeSeconds(r.Cell(m.duration)))
	record.Src = r.Addr(m.src)
	record.Dst = r.Addr(m.dst)
	record.SrcPort = r.Port(m.srcPort)
	record.DstPort = r.Port(m.dstPort)
	if record.Protocol = r.AnyProtocol(m.protocol); record.Protocol == 0 {
		record.Protocol = r.AnyProtocol(m.number)
	}
	record.Observer = m.sensorOf(r)
	record.Report = 1
	if record.Protocol == flow.ICMP || record.Protocol == flow.ICMPv6 {
		record.Report += uint8(record.SrcPort % 255) // the type, of which each is a connection of its own
	}
	format.DropICMPPorts(record)
	var sent [2]bool
	for side := range 2 {
		bytes := m.bytes[side]
		if r.Text(bytes) == nil {
			bytes = m.payload[side]
		}
		size := r.Uint(bytes, row.MaxCount)
		packets := r.Uint(m.packets[side], row.MaxCount)
		record.Bytes += size
		record.Packets += packets
		sent[side] = size+packets > 0
	}
	if r.Empty(m.state) && r.Empty(m.bytes[0]) && r.Empty(m.payload[0]) && record.Src.IsValid() && record.Dst.IsValid() {
		out.SkipRow(flow.Duplicate, record.Start) // another log, such as dns or http, about the same connections
		return
	}
	origin := record.Src
	history := r.Text(m.history)
	if record.Protocol == flow.TCP {
		judgeTCP(record, r.Cell(m.state), history)
	} else {
		judgeDatagrams(record, history)
	}
	if sent[0] != sent[1] {
		record.OnlyFrom = flow.Dst
		if sent[0] == (record.Src == origin) {
			record.OnlyFrom = flow.Src
		}
	}
	out.KeepRow(m.src, m.dst)
}

// wholeSeconds is zero for a duration of under ten seconds, as most are, and for one that cannot be read.
func wholeSeconds(duration []byte) int64 {
	if len(duration) < 2 || duration[1] == '.' && !bytes.ContainsAny(duration, "eE") {
		return 0
	}
	seconds, _ := strconv.ParseFloat(string(duration), 64)
	return int64(min(seconds, math.MaxInt32))
}

// sensorOf is zero if the record does not name its sensor.
func (m *mapping) sensorOf(r *row.Row) (id uint64) {
	for _, column := range m.sensor {
		if name := r.Text(column); name != nil {
			id = xxh3.HashSeed(name, id) | 1
		}
	}
	return id
}

func has(history []byte, letter byte) bool { return bytes.IndexByte(history, letter) >= 0 }

// judgeTCP reads a history, in which the originator's letters are capitals: S is SYN, H SYN-ACK, A ACK and D data.
func judgeTCP(record *flow.Record, state, history []byte) {
	switch {
	case has(history, 'S') || has(history, 'h'):
		record.Opener = flow.Src
	case has(history, 's') || has(history, 'H'):
		record.Opener = flow.Dst
	case history == nil && string(state) != "OTH":
		format.Believe(record, flow.Src)
	}
	switch string(state) {
	case "S0", "REJ", "RSTOS0", "SH":
		// A sensor that sees only one direction logs these for connections that work.
		record.Denied = !has(history, 'D') && !has(history, 'A')
	}
}

// judgeDatagrams undoes a flip (^), which Zeek guesses from the ports and which can make a broadcast address the caller.
func judgeDatagrams(record *flow.Record, history []byte) {
	if !has(history, '^') {
		format.Believe(record, flow.Src)
		return
	}
	record.Src, record.Dst, record.SrcPort, record.DstPort = record.Dst, record.Src, record.DstPort, record.SrcPort
	if !has(history, 'D') && manyListen(record.Dst) {
		record.Opener = flow.Src
	}
}

func manyListen(address netip.Addr) bool {
	return address.IsMulticast() || address.Is4() && address.As4()[3] == 255
}
