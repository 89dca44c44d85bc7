// Package gcp reads Google Cloud's VPC Flow Logs, as entries of Cloud Logging or their bare payloads.
package gcp

import (
	"sync"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/kube"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/objects"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

var reporters = row.NewWords("SRC", "DEST", "SRC_GATEWAY", "DEST_GATEWAY")

// Format returns the format.
var Format = sync.OnceValue(func() *objects.Format {
	keys := row.NewKeys()
	keys.Unwrap("jsonPayload")
	key := keys.Add
	m := &mapping{
		start: key("start_time"), logged: key("timestamp"), protocol: key("connection/protocol"),
		bytes: key("bytes_sent"), packets: key("packets_sent"), reporter: key("reporter"), disposition: key("disposition"),
		src: newEndpoint(key, "src"), dst: newEndpoint(key, "dest"),
	}
	return &objects.Format{
		Title: "gcp-vpc", Shape: &objects.Shape{Lists: []string{"entries"}, Keys: keys, Map: m.Map},
		Marked: func(r *row.Row) bool { return !r.Empty(m.src.address) && !r.Empty(m.dst.address) },
	}
})

type mapping struct {
	start, logged, protocol, bytes, packets, reporter, disposition row.Column
	src, dst                                                       endpoint
}

// Map leaves the counts as they are, since Google has scaled them for its sampling of packets. It then discards
// records, by default half of a subnet's, at a rate that no record gives.
func (m *mapping) Map(out *format.Batch) {
	r := &out.Row
	record := out.Next()
	record.Start = r.Time(r.Either(m.start, m.logged))
	record.Src = r.Addr(m.src.address)
	record.Dst = r.Addr(m.dst.address)
	record.SrcPort = r.Port(m.src.port)
	record.DstPort = r.Port(m.dst.port)
	record.Protocol = r.Protocol(m.protocol)
	record.Bytes = r.Uint(m.bytes, row.MaxCount)
	record.Packets = r.Uint(m.packets, row.MaxCount)
	record.Doubts = flow.SampledRecords
	reporter := r.Word(m.reporter, reporters)
	record.SeenAt = [...]flow.End{flow.Unknown, flow.Src, flow.Dst, flow.Src, flow.Dst}[reporter]
	record.Logger = [...]flow.Logger{3: flow.Transit, 4: flow.Transit}[reporter]
	record.Denied = r.Is(m.disposition, "DROPPED") || r.Is(m.disposition, "DENIED")
	record.Labels = out.Labels(m.src.network(out), m.dst.network(out), m.src.name(out), m.dst.name(out))
	out.KeepRow(m.src.address, m.dst.address)
}

// endpoint is the columns that describe one end.
type endpoint struct {
	address, port, vpc, vpcProject, project, group, machine, googleService row.Column
	cluster, namespace, pod, workload, kind                                row.Column
}

func newEndpoint(key func(string) row.Column, end string) endpoint {
	instance := end + "_instance/"
	gke := end + "_gke_details/"
	return endpoint{
		address: key("connection/" + end + "_ip"), port: key("connection/" + end + "_port"),
		vpc: key(end + "_vpc/vpc_name"), vpcProject: key(end + "_vpc/project_id"),
		project: key(instance + "project_id"), group: key(instance + "managed_instance_group/name"), machine: key(instance + "vm_name"),
		googleService: key(end + "_google_service/service_name"),
		cluster:       key(gke + "cluster"), namespace: key(gke + "pod/pod_namespace"), pod: key(gke + "pod/pod_name"),
		workload: key(gke + "pod/workload/workload_name"), kind: key(gke + "pod/workload/workload_type"),
	}
}

func (e *endpoint) network(out *format.Batch) []byte {
	return out.Qualified(out.Row.Text(e.vpcProject), out.Row.Text(e.vpc))
}

func (e *endpoint) name(out *format.Batch) []byte {
	switch r := &out.Row; {
	case !r.Empty(e.pod):
		return kube.Workload(out, r.Text(e.namespace), r.Text(e.workload), r.Text(e.kind), r.Text(e.pod))
	case !r.Empty(e.cluster):
		return nil // a node, or a pod that Google did not name in time and that must not take its node's name
	case !r.Empty(e.googleService):
		return r.Text(e.googleService)
	default:
		return out.Qualified(r.Text(e.project), r.Text(r.Either(e.group, e.machine)))
	}
}
