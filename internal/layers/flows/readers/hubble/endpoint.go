package hubble

import (
	"bytes"
	"iter"
	"net/netip"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/kube"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

// endpoint is the columns that describe one end.
type endpoint struct {
	address, cluster, namespace, pod, workload, kind, labels row.Column
	service, serviceNamespace, dnsNames                      row.Column
}

func newEndpoint(key func(string) row.Column, end string) endpoint {
	return endpoint{
		address: key("IP/" + end), cluster: key(end + "/cluster_name"), namespace: key(end + "/namespace"),
		pod: key(end + "/pod_name"), workload: key(end + "/workloads/name"), kind: key(end + "/workloads/kind"),
		labels: key(end + "/labels"), dnsNames: key(end + "_names"),
		service: key(end + "_service/name"), serviceNamespace: key(end + "_service/namespace"),
	}
}

// network leaves out the name that Cilium gives to a cluster that was given none.
func (e *endpoint) network(r *row.Row) []byte {
	if r.Is(e.cluster, "default") {
		return nil
	}
	return r.Text(e.cluster)
}

// name falls back on the pod's name, since only a pod's own node knows its workload.
func (e *endpoint) name(out *format.Batch) []byte {
	r := &out.Row
	namespace := r.Text(e.namespace)
	pod := r.Text(e.pod)
	workload := r.Text(e.workload)
	if pod != nil || workload != nil {
		return kube.Workload(out, namespace, workload, r.Text(e.kind), pod)
	}
	if service := r.Text(e.service); service != nil {
		return out.Qualified(r.Text(e.serviceNamespace), service)
	}
	if name := e.nameByLabels(out); name != nil {
		return name
	}
	var least []byte // an address may have several, in any order
	for name := range stringsOf(r.Cell(e.dnsNames)) {
		if least == nil || bytes.Compare(name, least) < 0 {
			least = name
		}
	}
	return bytes.TrimSuffix(least, []byte("."))
}

// ingress is the proxy of Cilium's Ingress and Gateway API, which calls from an address on each node.
const ingress = "cilium-ingress"

func rolesOf(srcName, dstName []byte) (roles flow.Roles) {
	for end, name := range [...][]byte{flow.Src: srcName, flow.Dst: dstName} {
		if string(name) == ingress {
			roles.Kinds[end] = uint8(topology.Proxy) + 1
		}
	}
	return roles
}

// nameByLabels names a node by its address, which is all that other nodes know of it. Were it left unnamed, it would take
// the name of a pod whose traffic its proxy carries.
func (e *endpoint) nameByLabels(out *format.Batch) []byte {
	r := &out.Row
	namespace := r.Text(e.namespace)
	var standard, app, legacy, version, reserved []byte
	for label := range stringsOf(r.Cell(e.labels)) {
		switch key, value, _ := bytes.Cut(label, []byte("=")); string(key) {
		case "reserved:host", "reserved:remote-node":
			return kube.Node(out, r.Text(e.address))
		case "reserved:ingress":
			reserved = []byte(ingress)
		case "reserved:kube-apiserver":
			reserved = []byte("default/kubernetes")
		case "k8s:io.kubernetes.pod.namespace":
			namespace = value
		case "k8s:app.kubernetes.io/name":
			standard = value
		case "k8s:app":
			app = value
		case "k8s:k8s-app":
			legacy = value
		case "k8s:version":
			version = value
		}
	}
	if app != nil && len(version) > 1 && string(bytes.TrimRight(version, "0123456789")) == "v" {
		app = out.Joined(app, '-', version) // as Istio has users name their Deployments
	}
	for _, name := range [...][]byte{app, standard, legacy} {
		if len(name) > 0 {
			return out.Qualified(namespace, name)
		}
	}
	return reserved
}

// stringsOf yields the strings of a JSON array. Labels and DNS names hold no quotes.
func stringsOf(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for {
			_, rest, _ := bytes.Cut(array, []byte(`"`))
			text, rest, closed := bytes.Cut(rest, []byte(`"`))
			array = rest
			if !closed || !yield(text) {
				return
			}
		}
	}
}

// orStandIn makes up a private address for an end that is named, but whose address a field mask has removed.
func orStandIn(address netip.Addr, name []byte) netip.Addr {
	if address.IsValid() || len(name) == 0 {
		return address
	}
	made := xxh3.Hash128(name).Bytes()
	made[0] = 0xfc // unique local, in the half that is never assigned
	return netip.AddrFrom16(made)
}
