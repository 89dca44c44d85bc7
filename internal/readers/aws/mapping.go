// Package aws reads VPC and transit gateway flow logs: as text, CSV, Parquet and CloudWatch events.
package aws

import (
	"math"

	"github.com/svcmap/svcmap/internal/flow"
	"github.com/svcmap/svcmap/internal/readers/format"
	"github.com/svcmap/svcmap/internal/readers/row"
	"github.com/svcmap/svcmap/internal/readers/table"
)

var (
	statuses   = row.NewWords("OK", "NODATA", "SKIPDATA")
	actions    = row.NewWords("ACCEPT", "REJECT")
	directions = row.NewWords("ingress", "egress")
)

// The positions of keywords in the lists above.
const (
	statusNoData, statusSkipData = 2, 3
	actionReject                 = 2
)

// mapping turns the fields of a flow log, in any encoding, into a record.
type mapping struct {
	src, dst, srcPort, dstPort, protocol, packets, bytes row.Column
	start, logged, observer, action, status              row.Column
	custom                                               customColumns
	hasCustom                                            bool
}

// customColumns are the fields that the default layout lacks.
type customColumns struct {
	packetSrc, packetDst, instance, direction, flags row.Column
	vpc, srcVPC, dstVPC, srcService, dstService      row.Column
	attachment                                       row.Column
	transit                                          bool
}

// schema also knows the names that Athena tables commonly give the fields.
func schema(l *table.Layout) table.Mapper {
	m := &mapping{
		src: l.Find("srcaddr", "sourceaddress"), dst: l.Find("dstaddr", "destinationaddress"),
		srcPort: l.Find("srcport", "sourceport"), dstPort: l.Find("dstport", "destinationport"),
		protocol: l.Find("protocol"), packets: l.Find("packets", "numpackets"), bytes: l.Find("bytes", "numbytes"),
		start: l.Find("start", "starttime", "end", "endtime"), logged: l.Find("timestamp"),
		observer: l.Find("interfaceid"), action: l.FindKeyword("action"), status: l.FindKeyword("logstatus"),
		custom: customColumns{
			packetSrc: l.Find("pktsrcaddr"), packetDst: l.Find("pktdstaddr"), instance: l.Find("instanceid"),
			direction: l.FindKeyword("flowdirection"), flags: l.Find("tcpflags"),
			vpc: l.Find("vpcid"), srcVPC: l.Find("tgwsrcvpcid"), dstVPC: l.Find("tgwdstvpcid"),
			srcService: l.Find("pktsrcawsservice"), dstService: l.Find("pktdstawsservice"),
			attachment: l.Find("tgwattachmentid"),
		},
	}
	custom := &m.custom
	custom.transit = custom.attachment|custom.srcVPC|custom.dstVPC != 0 || l.Find("tgwid") != 0
	m.hasCustom = *custom != customColumns{}
	if m.src == 0 {
		m.src = custom.packetSrc
	}
	if m.dst == 0 {
		m.dst = custom.packetDst
	}
	if m.src == 0 || m.dst == 0 {
		return nil
	}
	if *m == defaultMapping && len(l.Names) == int(m.status) {
		l.Shortcut = readUsualLine
	}
	return m
}

// Map implements table.Mapper.
func (m *mapping) Map(out *format.Batch) {
	r, record := &out.Row, out.Next()
	if record.Start = r.Time(m.start); record.Start == 0 {
		if record.Start = r.Time(m.logged); record.Start == 0 {
			record.Start = out.EnvelopeTime
		}
	}
	if status := r.Word(m.status, statuses); status >= statusNoData {
		skip(out, status, record.Start)
		return
	}
	record.Src, record.Dst = r.Addr(m.src), r.Addr(m.dst)
	record.SrcPort, record.DstPort = r.Port(m.srcPort), r.Port(m.dstPort)
	record.Protocol = r.Protocol(m.protocol)
	record.Packets, record.Bytes = r.Uint(m.packets, row.MaxCount), r.Uint(m.bytes, row.MaxCount)
	record.Denied = r.Word(m.action, actions) == actionReject
	record.Observer = format.Observer(r.Text(m.observer))
	if m.hasCustom {
		m.custom.add(record, out)
	}
	if m.status == 0 && !record.Src.IsValid() && !record.Dst.IsValid() && string(r.Cell(m.src)) == "-" {
		skip(out, statusNoData, record.Start) // how an idle interface looks in a layout without log-status
		return
	}
	out.KeepRow(m.src, m.dst)
}

func skip(out *format.Batch, status int, start int64) {
	switch {
	case out.Row.Failed():
	case status == statusSkipData:
		out.Skip(flow.Lost, start)
	default:
		out.Skip(flow.NoData, start)
	}
}

func (c *customColumns) add(record *flow.Record, out *format.Batch) {
	r := &out.Row
	format.SetFarEnds(record, r.Addr(c.packetSrc), r.Addr(c.packetDst))
	if flags := r.Uint(c.flags, math.MaxUint16); record.Protocol == flow.TCP {
		record.Opener = opener(flags)
	}
	c.addObserver(record, r)
	srcNetwork := r.Text(c.vpc)
	dstNetwork := srcNetwork
	if record.Logger == flow.Transit {
		srcNetwork, dstNetwork = r.Text(c.srcVPC), r.Text(c.dstVPC)
	}
	record.Labels = out.Labels(srcNetwork, dstNetwork, serviceName(r.Text(c.srcService)), serviceName(r.Text(c.dstService)))
}

func (c *customColumns) addObserver(record *flow.Record, r *row.Row) {
	direction := r.Word(c.direction, directions)
	if c.transit && record.Observer == 0 { // one table may hold the logs of both interfaces and gateways
		record.Logger = flow.Transit
		record.SeenAt = [...]flow.End{flow.Unknown, flow.Src, flow.Dst}[direction]
		record.Observer = format.Observer(r.Text(c.attachment))
		return
	}
	record.SeenAt = [...]flow.End{flow.Unknown, flow.Dst, flow.Src}[direction]
	if r.Text(c.instance) != nil {
		record.Logger = flow.Host
	}
}

// opener reads flags that are ORed over the record's packets. AWS logs ACK only along with SYN.
func opener(flags uint64) flow.End {
	const syn, ack = 0x02, 0x10
	switch flags & (syn | ack) {
	case syn:
		return flow.Src
	case syn | ack:
		return flow.Dst
	default:
		return flow.Unknown
	}
}

// serviceName drops the names of address ranges that any AWS customer or service may use.
func serviceName(name []byte) []byte {
	if string(name) == "AMAZON" || string(name) == "EC2" {
		return nil
	}
	return name
}
