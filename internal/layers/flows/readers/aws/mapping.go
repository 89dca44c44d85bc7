// Package aws reads VPC and transit gateway flow logs: as text, CSV, Parquet and CloudWatch events.
package aws

import (
	"math"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/table"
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
	// presumed is set if neither a header nor the user gave the layout.
	presumed bool
	// packetAddresses is set if a pkt- field stands in for srcaddr or dstaddr.
	packetAddresses bool
}

// customColumns are the fields that the default layout lacks.
type customColumns struct {
	packetSrc, packetDst, instance, direction, flags row.Column
	vpc, srcVPC, dstVPC, srcService, dstService      row.Column
	attachment, ecsCluster, ecsService               row.Column
	transit                                          bool
}

// columns gives the column of the first of some names that there is.
type columns interface {
	Find(names ...string) row.Column
	FindKeyword(names ...string) row.Column
}

// newMapping also knows the names that Athena tables commonly give the fields.
func newMapping(l columns) *mapping {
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
			attachment: l.Find("tgwattachmentid"), ecsCluster: l.Find("ecsclustername"), ecsService: l.Find("ecsservicename"),
		},
	}
	custom := &m.custom
	custom.transit = custom.attachment|custom.srcVPC|custom.dstVPC != 0 || l.Find("tgwid") != 0
	m.hasCustom = *custom != customColumns{}
	return m
}

func schema(l *table.Layout) table.Mapper {
	m := newMapping(l)
	custom := &m.custom
	m.packetAddresses = m.src == 0 || m.dst == 0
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

// presumedSchema is schema for a default layout, which a custom one with as many fields can pass for.
func presumedSchema(l *table.Layout) table.Mapper {
	m, _ := schema(l).(*mapping)
	m.presumed = true
	return m
}

// Map implements table.Mapper.
func (m *mapping) Map(out *format.Batch) {
	r := &out.Row
	record := out.Next()
	if record.Start = r.Time(m.start); record.Start == 0 {
		if record.Start = r.Time(m.logged); record.Start == 0 {
			record.Start = out.EnvelopeTime
		}
	}
	if status := r.Word(m.status, statuses); status >= statusNoData {
		skip(out, status, record.Start)
		return
	}
	record.Src = r.Addr(m.src)
	record.Dst = r.Addr(m.dst)
	record.SrcPort = r.Port(m.srcPort)
	record.DstPort = r.Port(m.dstPort)
	record.Protocol = r.Protocol(m.protocol)
	record.Packets = r.Uint(m.packets, row.MaxCount)
	record.Bytes = r.Uint(m.bytes, row.MaxCount)
	if m.presumed && countsSwapped(record) {
		record.Packets, record.Bytes = record.Bytes, record.Packets
	}
	record.Denied = r.Word(m.action, actions) == actionReject
	record.Observer = format.Observer(r.Text(m.observer))
	// AWS puts an interface's primary IPv4 address in place of its others. It promises nothing of the kind for IPv6.
	record.Primary = record.Observer != 0 && record.Src.Is4() && !m.packetAddresses
	if m.hasCustom {
		m.custom.add(record, out)
	}
	if record.Denied && record.Protocol == flow.TCP && format.OnlyCloses(r.Uint(m.custom.flags, math.MaxUint16)) {
		out.SkipRow(flow.LateClose, record.Start)
		return
	}
	if m.status == 0 && !record.Src.IsValid() && !record.Dst.IsValid() && string(r.Cell(m.src)) == "-" {
		skip(out, statusNoData, record.Start) // how an idle interface looks in a layout without log-status
		return
	}
	out.KeepRow(m.src, m.dst)
}

// countsSwapped reports whether the counts make sense only the other way round: a packet has an IP header.
func countsSwapped(record *flow.Record) bool {
	const ipHeader = 20
	return record.Bytes > 0 && record.Packets >= ipHeader*record.Bytes
}

func skip(out *format.Batch, status int, start int64) {
	if status == statusSkipData {
		out.SkipRow(flow.Lost, start)
	} else {
		out.SkipRow(flow.NoData, start)
	}
}

func (c *customColumns) add(record *flow.Record, out *format.Batch) {
	r := &out.Row
	format.SetFarEnds(record, r.Addr(c.packetSrc), r.Addr(c.packetDst))
	flags := r.Uint(c.flags, math.MaxUint16)
	if record.Protocol == flow.TCP {
		record.Opener = format.OpenerByFlags(flags) // AWS logs ACK only along with SYN
	}
	c.addObserver(record, r)
	srcNetwork := r.Text(c.vpc)
	dstNetwork := srcNetwork
	if record.Logger == flow.Transit {
		srcNetwork = r.Text(c.srcVPC)
		dstNetwork = r.Text(c.dstVPC)
	}
	names := [3][]byte{flow.Src: serviceName(r.Text(c.srcService)), flow.Dst: serviceName(r.Text(c.dstService))}
	c.nameTask(&names, record, out)
	record.Labels = out.Labels(srcNetwork, dstNetwork, names[flow.Src], names[flow.Dst])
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

// nameTask gives the name of an ECS service to the interface's own end, unless its tasks share an instance's address.
func (c *customColumns) nameTask(names *[3][]byte, record *flow.Record, out *format.Batch) {
	r := &out.Row
	if service := r.Text(c.ecsService); service != nil && record.Logger == flow.Interface {
		names[record.SeenAt] = out.Qualified(r.Text(c.ecsCluster), service)
	}
}

// serviceName drops the names of address ranges that any AWS customer or service may use.
func serviceName(name []byte) []byte {
	if string(name) == "AMAZON" || string(name) == "EC2" {
		return nil
	}
	return name
}
