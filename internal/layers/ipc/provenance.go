package ipc

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
	"github.com/svcmap/svcmap/messages"
)

func provenanceOf(family *messages.Family, labels mapping.Labels, origin Origin) *messages.Provenance {
	p := &messages.Provenance{
		Sender:  uint32(Digest(labels, namesSender)),
		Meaning: meaningOf(family, labels),
		Pod:     shortHash(cmp.Or(labels.Get("pod"), labels.Get("k8s_pod_name"), labels.Get("kubernetes_pod_name"))),
	}
	instance := cmp.Or(labels.Get("instance"), labels.Get("service_instance_id"))
	if target, err := url.Parse(instance); err == nil && (target.Scheme == "http" || target.Scheme == "https") {
		p.Way = messages.Provenance_SCRAPED
		port := cmp.Or(target.Port(), map[string]string{"http": "80", "https": "443"}[target.Scheme])
		instance = net.JoinHostPort(target.Hostname(), port)
	}
	if origin.Pushed {
		p.Way = messages.Provenance_PUSHED
	}
	if setAddress(p, instance) {
		instance = ""
	}
	id := labels.Get("service_instance_id")
	if setAddress(&messages.Provenance{}, id) {
		id = ""
	}
	p.Name = shortHash(cmp.Or(id, labels.Get("nf_node"), instance, labels.Get("host_name"), labels.Get("host")))
	return p
}

// setAddress reports whether the text is a host and a port.
func setAddress(p *messages.Provenance, text string) bool {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		return false
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return false
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if host == "localhost" || host == "::1" {
		host = "127.0.0.1"
	}
	switch address, err := netip.ParseAddr(host); {
	case err != nil:
		p.HostKind = messages.Provenance_NAME
	case address.IsLoopback():
		p.HostKind = messages.Provenance_LOOPBACK
	default:
		p.HostKind = messages.Provenance_IP
	}
	p.Host = shortHash(host)
	p.Port = uint32(number)
	return true
}

func shortHash(text string) uint32 {
	if text == "" {
		return 0
	}
	return max(uint32(xxh3.HashString(text)), 1)
}

func meaningOf(family *messages.Family, labels mapping.Labels) uint32 {
	seed := Digest(labels, describesCall) + 2*uint64(family.Measure)
	if family.Failed {
		seed++
	}
	return uint32(xxh3.HashStringSeed(family.Endpoint, seed))
}

// describesCall reports whether a label is one that instrumentation sets, and that no scraper adds.
func describesCall(name string) bool {
	switch prefix, _, _ := strings.Cut(name, "_"); prefix {
	case "http", "rpc", "grpc", "db", "ipc", "url", "request", "response", "error", "status", "code", "method", "route":
		return true
	}
	return false
}

func namesReplica(name string) bool { return name == "prometheus_replica" || name == "__replica__" }

// namesSender reports whether a label is one of Prometheus's own, or a usual external one.
func namesSender(name string) bool {
	usual := []string{
		"job", "instance", "replica", "monitor", "scraper", "source", "cluster", "region", "zone", "datacenter", "dc",
		"site", "env", "environment",
	}
	return slices.Contains(usual, name) || namesReplica(name) || strings.Contains(name, "prometheus")
}
