// Package netflow reads the JSON of goflow2 and of NetObserv. NetObserv grew out of goflow2, passes its records on with
// names added, and has kept its keys, so that one mapping reads both.
package netflow

import (
	"bytes"
	"math"
	"sync"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/objects"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

type mapping struct {
	shape *objects.Shape
	// times are in order of preference. Absent ones may be written as zero.
	times                                  [5]row.Column
	protocol, bytes, packets, direction    row.Column
	sampler, samplingRate, exportType      row.Column
	tcpFlags, forwarding, end, oldEnd      row.Column
	sampling, flags, duplicate, recordType row.Column
	agentTime, cluster, dropped, dropCause row.Column
	src, dst, newSrc, newDst               endpoint
}

var theMapping = sync.OnceValue(func() *mapping {
	keys := row.NewKeys()
	keys.Unwrap(labelsKey)
	key := keys.Add
	m := &mapping{
		times:    [...]row.Column{key("time_flow_start_ns"), key("TimeFlowStartMs"), key("TimeFlowStart"), key("time_received_ns"), key("TimeReceived")},
		protocol: key("proto"), bytes: key("bytes"), packets: key("packets"), direction: key("FlowDirection"),
		sampler: key("sampler_address"), samplingRate: key("sampling_rate"), exportType: key("type"),
		tcpFlags: key("tcp_flags"), forwarding: key("forwarding_status"), end: key("time_flow_end_ns"), oldEnd: key("TimeFlowEnd"),
		sampling: key("Sampling"), flags: key("Flags"), duplicate: key("Duplicate"), recordType: key("_RecordType"),
		agentTime: key("TimeFlowStartMs"), cluster: key("K8S_ClusterName"), dropped: key("PktDropPackets"), dropCause: key("PktDropLatestDropCause"),
		src: newEndpoint(key, "Src"), dst: newEndpoint(key, "Dst"), newSrc: newEndpoint(key, "XlatSrc"), newDst: newEndpoint(key, "XlatDst"),
	}
	m.shape = &objects.Shape{Keys: keys, Map: m.Map}
	return m
})

// Goflow2 returns the format of NetFlow, IPFIX and sFlow as goflow2 writes them.
func Goflow2() format.Format {
	m := theMapping()
	return &objects.Format{Title: "goflow2", Shape: m.shape, Marked: func(r *row.Row) bool { return !r.Empty(m.sampler) }}
}

// NetObserv returns the format of NetObserv's flows.
func NetObserv() format.Format {
	m := theMapping()
	return netObserv{&objects.Format{Title: "netobserv", Shape: m.shape, Marked: m.marked}}
}

// marked asks for more than addresses, whose keys AWS records have too when other tools turn them into JSON.
func (m *mapping) marked(r *row.Row) bool {
	return !r.Empty(m.sampler) || !r.Empty(m.agentTime) || !r.Empty(m.src.address) && !r.Empty(m.dst.address) && !r.Empty(m.protocol)
}

func (m *mapping) start(r *row.Row) int64 {
	for _, c := range m.times {
		if !r.Empty(c) && !r.Is(c, "0") {
			return r.Time(c)
		}
	}
	return 0
}

// Map implements objects.Shape.Map.
func (m *mapping) Map(out *format.Batch) {
	r := &out.Row
	record := out.Next()
	record.Start = m.start(r)
	switch {
	case !m.marked(r):
		r.Fail(m.agentTime, "a time")
		return
	case r.Truth(m.duplicate) || !r.Empty(m.recordType) && !r.Is(m.recordType, "flowLog"):
		out.SkipRow(flow.Duplicate, record.Start)
		return
	case r.Empty(m.src.address) && r.Empty(m.dst.address): // such as ARP
		out.SkipRow(flow.NotTraffic, record.Start)
		return
	}
	record.Src = r.Addr(m.src.address)
	record.Dst = r.Addr(m.dst.address)
	record.SrcPort = r.Port(m.src.port)
	record.DstPort = r.Port(m.dst.port)
	record.Protocol = r.AnyProtocol(m.protocol)
	rate := max(r.Uint(r.Either(m.samplingRate, m.sampling), math.MaxUint32), 1)
	record.Bytes = scaled(r, m.bytes, rate)
	record.Packets = scaled(r, m.packets, rate)
	dst := &m.dst
	if !r.Empty(m.sampler) {
		m.fromRouter(record, r)
	} else {
		dst = m.fromAgent(record, r)
	}
	record.Labels = out.Labels(r.Text(m.cluster), r.Text(m.cluster), m.src.name(out), dst.name(out))
	out.KeepRow(m.src.address, m.dst.address)
}

func scaled(r *row.Row, c row.Column, rate uint64) uint64 {
	if rate == 1 {
		return r.Uint(c, row.MaxCount)
	}
	return r.Uint(c, row.MaxCount/rate) * rate
}

// isSample reports whether a record is sFlow, and so holds one packet.
func (m *mapping) isSample(r *row.Row) bool {
	return bytes.HasPrefix(r.Cell(m.exportType), []byte("SFLOW")) || r.Is(m.exportType, "1")
}
