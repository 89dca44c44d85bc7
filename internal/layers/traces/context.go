package traces

import (
	"bytes"
	"encoding/binary"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// A shape's context is what its names depend on: the way of its peer, its role and the peer's port in four bytes, and then
// the texts of a Setting, the proxy's workload and namespace, the peer's part and the RPC service. The route of a URL
// follows in one byte, if there is one. Format 1 has no context.
const contextHead = 4

// role says whether a span is a service's own. The values are stored.
type role byte

const (
	application role = iota
	sidecar
	// gateway is a mesh's gateway or waypoint.
	gateway
)

// Setting is where a resource's service runs, and what it says of itself.
type Setting struct {
	texts []byte
	// machine is what loopback means there.
	machine []byte
}

// settingTexts is how many texts a Setting has.
const settingTexts = 6

// Read takes a resource's attributes.
func (s *Setting) Read(a *Attributes) {
	s.texts = s.texts[:0]
	for _, text := range [settingTexts][]byte{
		a.get(kubernetesNamespace), a.first(environment, oldEnvironment), a.get(version), a.get(team), a.get(cluster), a.get(zone),
	} {
		s.texts = appendText(s.texts, "", text)
	}
	s.machine = s.machine[:0]
	if !a.has(pod) { // a pod's loopback is its own, and so the service's
		s.machine = append(s.machine, a.get(hostName)...)
	}
}

// role goes by the tags that Istio gives to its proxies' spans.
func (d *Draft) role() role {
	if !d.has(meshWorkload) {
		return application
	}
	switch node := d.get(meshNode); {
	case bytes.HasPrefix(node, []byte("router~")), bytes.HasPrefix(node, []byte("waypoint~")):
		return gateway
	case len(node) == 0 && topology.IsMeshGateway(string(d.get(meshWorkload))):
		return gateway
	}
	return sidecar
}

var noSetting [settingTexts]byte

func (d *Draft) appendContext(key []byte, p *peer) []byte {
	key = binary.LittleEndian.AppendUint16(append(key, byte(p.way), byte(d.role())), p.port)
	if len(d.Setting.texts) == 0 {
		key = append(key, noSetting[:]...)
	}
	key = append(key, d.Setting.texts...)
	if len(p.part)+len(p.rpc) == 0 && !d.has(meshWorkload) { // as with most spans
		key = append(key, 0, 0, 0, 0)
	} else {
		key = appendText(appendText(key, "", d.get(meshWorkload)), "", d.get(meshNamespace))
		key = appendText(appendText(key, "", p.part), "", p.rpc)
	}
	if p.route != 0 {
		key = append(key, p.route)
	}
	return key
}

// readContext gives a shape the stored names of its service and its peer.
func (s *Shape) readContext() error {
	own := calls.Mention{Name: s.Service}
	called := calls.Mention{Name: s.Peer}
	if s.Context != "" {
		var resource calls.Resource
		var workload, workloadNamespace, rpc string
		if len(s.Context) < contextHead {
			return ErrDamaged
		}
		route, err := readTexts(s.Context[contextHead:], &own.Namespace, &own.Environment, &resource.Version, &resource.Team,
			&resource.Cluster, &resource.Zone, &workload, &workloadNamespace, &called.Part, &rpc)
		if err != nil {
			return err
		}
		own.Environment = strings.ToLower(own.Environment)
		s.resource = resource.String()
		if s.role = role(s.Context[1]); s.role != application {
			own = calls.Mention{Name: workload, Way: calls.Sidecar, Namespace: workloadNamespace}
		}
		called.Way = calls.Way(s.Context[0])
		called.Port = binary.LittleEndian.Uint16([]byte(s.Context[2:contextHead]))
		called = called.UsedBy(own)
		if rpc != "" {
			s.rpc = calls.Mention{Name: rpc, Way: calls.RPC}.UsedBy(own).String()
		}
		if route != "" {
			called.Route = route[0]
		} else if called.Dialled() {
			called.Route = routeOfRPC(rpc)
		}
	}
	s.namespace = own.Namespace
	s.environment = own.Environment
	s.way = called.Way
	s.service = xxh3.HashString(s.Service)
	if s.Service != "" {
		s.Node = own.String()
	}
	if called.Name != "" || called.Way == calls.Loopback && called.Port != 0 {
		s.Called = called.String()
		s.socket = called.WithoutRoute().String()
	}
	return nil
}

// sameService goes by what both spans say, since a Zipkin span may have a tag that its neighbour lacks.
func (s *Shape) sameService(other *Shape) bool {
	return s.service == other.service && s.samePlace(other)
}

func (s *Shape) samePlace(other *Shape) bool {
	agree := func(a, b string) bool { return a == "" || b == "" || a == b }
	return agree(s.namespace, other.namespace) && agree(s.environment, other.environment)
}

func (s *Shape) node() topology.Endpoint {
	if s.role == gateway {
		return calls.Node(topology.APIGateway, s.Node)
	}
	return calls.Node(topology.Service, s.Node)
}
