package netflow

import (
	"bytes"
	"math"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/kube"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

// fromAgent completes a record of NetObserv's eBPF agent, and returns the columns that name its destination.
func (m *mapping) fromAgent(record *flow.Record, r *row.Row) *endpoint {
	const ingress, egress, sameNode = 0, 1, 2
	if !r.Empty(m.direction) {
		record.SeenAt = [...]flow.End{ingress: flow.Dst, egress: flow.Src, sameNode: flow.Unknown}[r.Uint(m.direction, sameNode)]
	}
	if record.Protocol == flow.TCP {
		record.Opener = m.opener(r)
	}
	// The TCP stack also drops stray packets of connections that work.
	if dropped := r.Uint(m.dropped, row.MaxCount); dropped > 0 && dropped >= r.Uint(m.packets, row.MaxCount) {
		record.Denied = !bytes.HasPrefix(r.Cell(m.dropCause), []byte("SKB_DROP_REASON_TCP_"))
	}
	// Traffic with a Service is logged again with the pod behind it, so it is a further view, which is never added.
	if r.Is(m.src.kind, "Service") || r.Is(m.dst.kind, "Service") {
		record.Logger = flow.Transit
		record.Doubts = flow.ServiceAndPod
		// A Service calls nobody. By the ports, a caller's one port would seem to serve both it and its pod.
		record.Opener = flow.Dst
		if r.Is(m.dst.kind, "Service") {
			record.Opener = flow.Src
		}
	}
	if r.Empty(m.newDst.address) {
		return &m.dst
	}
	// A reply may carry the translation of its request, whose source is then another.
	newSrc := r.Addr(m.newSrc.address)
	newDst := r.Addr(m.newDst.address)
	if !newDst.IsValid() || newDst.IsUnspecified() || newDst == record.Dst || newSrc.IsValid() && newSrc != record.Src {
		return &m.dst
	}
	record.Dst, record.DstRelay, record.DstPort = newDst, record.Dst, r.Port(r.Either(m.newDst.port, m.dst.port))
	record.Logger = flow.Interface
	record.Doubts = 0
	return &m.newDst
}

// opener reads flags in which SYN with ACK has a bit, or a name, of its own.
func (m *mapping) opener(r *row.Row) flow.End {
	const synAck = 0x100
	var flags uint64
	switch names := r.Cell(m.flags); {
	case !bytes.HasPrefix(names, []byte("[")):
		flags = r.Uint(m.flags, math.MaxUint16)
	case bytes.Contains(names, []byte(`"SYN_ACK"`)):
		flags = synAck
	case bytes.Contains(names, []byte(`"SYN"`)):
		flags = format.SYN
	}
	switch {
	case flags&synAck != 0:
		return flow.Dst
	case flags&format.SYN != 0:
		return flow.Src
	}
	return flow.Unknown
}

// endpoint is the columns that describe one end. The old ones are those of the first releases.
type endpoint struct {
	address, port, kind, object, namespace, owner, ownerKind, host, hostName row.Column
	oldPod, oldNamespace, oldOwner, oldHost                                  row.Column
}

func newEndpoint(key func(string) row.Column, end string) endpoint {
	k8s := end + "K8S_"
	return endpoint{
		address: key(end + "Addr"), port: key(end + "Port"), kind: key(k8s + "Type"), object: key(k8s + "Name"),
		namespace: key(k8s + "Namespace"), owner: key(k8s + "OwnerName"), ownerKind: key(k8s + "OwnerType"),
		host: key(k8s + "HostIP"), hostName: key(k8s + "HostName"),
		oldPod: key(end + "Pod"), oldNamespace: key(end + "Namespace"), oldOwner: key(end + "Workload"), oldHost: key(end + "HostIP"),
	}
}

func (e *endpoint) name(out *format.Batch) []byte {
	r := &out.Row
	object := r.Either(e.object, e.oldPod)
	owner := r.Either(e.owner, e.oldOwner)
	switch namespace := r.Text(r.Either(e.namespace, e.oldNamespace)); {
	case r.Empty(object) && r.Empty(owner):
		return nil
	case r.Is(e.kind, "Node"):
		return kube.Node(out, r.Text(r.Either(object, owner)))
	case r.Is(e.kind, "Service"):
		return out.Qualified(namespace, r.Text(r.Either(object, owner)))
	case bytes.Equal(r.Cell(e.address), r.Cell(r.Either(e.host, e.oldHost))): // any pod on the host's network
		return kube.Node(out, r.Text(e.hostName))
	default:
		return kube.Workload(out, namespace, r.Text(owner), r.Text(e.ownerKind), r.Text(object))
	}
}
