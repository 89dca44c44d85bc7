// Package native reads svcmap's own flow record, as JSON, CSV and protobuf.
package native

import (
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/table"
)

// ends is in the order of flow.End.
var ends = row.NewWords("src", "dst")

// mapping turns the fields of JSON or CSV into a record.
type mapping struct {
	time, src, dst, srcPort, dstPort, protocol, bytes, packets, observer row.Column
	seenAt, opener, denied, network, srcName, dstName, farSrc, farDst    row.Column
	unanswered                                                           row.Column
}

func newMapping(find func(name string) row.Column) *mapping {
	return &mapping{
		time: find("time"), src: find("src"), dst: find("dst"), srcPort: find("src_port"), dstPort: find("dst_port"),
		protocol: find("protocol"), bytes: find("bytes"), packets: find("packets"), observer: find("observer"),
		seenAt: find("seen_at"), opener: find("opener"), denied: find("denied"), network: find("network"),
		srcName: find("src_name"), dstName: find("dst_name"), farSrc: find("far_src"), farDst: find("far_dst"),
		unanswered: find("unanswered"),
	}
}

// Map implements table.Mapper.
func (m *mapping) Map(out *format.Batch) {
	r := &out.Row
	record := out.Next()
	record.Start = r.Time(m.time)
	record.Src = r.Addr(m.src)
	record.Dst = r.Addr(m.dst)
	record.SrcPort = r.Port(m.srcPort)
	record.DstPort = r.Port(m.dstPort)
	record.Protocol = r.Protocol(m.protocol)
	record.Bytes = r.Uint(m.bytes, row.MaxCount)
	record.Packets = r.Uint(m.packets, row.MaxCount)
	record.Observer = format.Observer(r.Text(m.observer))
	record.Timely = true
	if !r.Empty(m.seenAt) || !r.Empty(m.opener) || !r.Empty(m.denied) || !r.Empty(m.unanswered) {
		record.SeenAt = flow.End(r.Word(m.seenAt, ends))
		record.Opener = flow.End(r.Word(m.opener, ends))
		record.Denied = r.Truth(m.denied)
		record.Unanswered = r.Truth(m.unanswered)
	}
	if !r.Empty(m.farSrc) || !r.Empty(m.farDst) {
		format.SetFarEnds(record, r.Addr(m.farSrc), r.Addr(m.farDst))
	}
	if !r.Empty(m.network) || !r.Empty(m.srcName) || !r.Empty(m.dstName) {
		record.Labels = out.Labels(r.Text(m.network), r.Text(m.network), r.Text(m.srcName), r.Text(m.dstName))
	}
	out.KeepRow(m.src, m.dst)
}

// CSV returns the format of records below a header.
func CSV() *table.Format {
	return &table.Format{Title: "native-csv", Schema: func(layout *table.Layout) table.Mapper {
		m := newMapping(func(name string) row.Column { return layout.Find(string(row.AppendName(nil, []byte(name)))) })
		if m.src == 0 || m.dst == 0 {
			return nil
		}
		layout.FindKeyword("seenat")
		layout.FindKeyword("opener")
		layout.FindKeyword("denied")
		layout.FindKeyword("unanswered")
		return m
	}}
}
