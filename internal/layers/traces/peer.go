package traces

import (
	"bytes"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// topicPrefix keeps a topic apart from the service that it is so often named after.
const topicPrefix = "topic:"

// peer is whom a span names as its other end.
type peer struct {
	kind   PeerKind
	way    calls.Way
	prefix string
	// part is as in calls.Mention. rpc is the interface that was called, where that is not the name already.
	name, part, rpc []byte
	port            uint16
	// route is that of the URL, as in calls.Mention.
	route uint8
}

func (d *Draft) peerOf(kind Kind) (p peer) {
	switch kind {
	case Internal:
		return p
	case Server:
		return d.caller()
	}
	p = d.dialled()
	switch {
	case kind == Producer || kind == Consumer:
		return d.queue(p)
	case d.has(databaseSystem) || d.has(databaseName):
		p.kind = DatabasePeer
		if p.name == nil {
			p.name = d.database()
		}
		if p.way == calls.Named {
			p.way = calls.Store
		}
	case string(d.get(rpcSystem)) == "aws-api":
		if p.way == calls.Named {
			p = peer{kind: ExternalPeer, name: d.get(rpcService)}
		}
	case p.way == calls.Named && kind == Client:
		p = peer{way: calls.RPC, name: d.rpcService()}
	case kind == Client:
		p.rpc = d.rpcService()
		if len(p.rpc) == 0 && p.way != calls.Peer {
			p.route = routeOfURL(d.get(fullURL))
		}
	}
	return p
}

// dialled returns the service or the host that the span names, if any.
func (d *Draft) dialled() peer {
	if service := d.first(peerService, RemoteService); service != nil {
		return peer{way: calls.Peer, name: service}
	}
	host, port := d.hostAndPort()
	switch {
	case len(host) == 0:
		return peer{}
	case topology.IsLoopbackHost(string(host)):
		return peer{way: calls.Loopback, port: port, part: d.Setting.machine}
	}
	return peer{kind: HostPeer, way: calls.Host, name: host, port: port}
}

func (d *Draft) hostAndPort() (host []byte, port uint16) {
	host = d.first(serverAddress, RemoteAddress)
	switch {
	case bytes.Count(host, []byte(":")) == 1:
		return splitPort(host)
	case host != nil:
		return host, portOf(string(d.first(serverPort, RemotePort)))
	case bytes.HasPrefix(d.get(upstreamCluster), []byte("outbound|")): // outbound|PORT|SUBSET|HOST
		if parts := bytes.Split(d.get(upstreamCluster), []byte("|")); len(parts) == 4 {
			return parts[3], portOf(string(parts[1]))
		}
	case d.has(fullURL):
		if target, err := url.Parse(string(d.get(fullURL))); err == nil {
			return []byte(target.Hostname()), portOf(target.Port())
		}
	}
	return nil, 0
}

func splitPort(text []byte) ([]byte, uint16) {
	host, written, _ := bytes.Cut(text, []byte(":"))
	if port := portOf(string(written)); port != 0 {
		return host, port
	}
	return text, 0
}

func portOf(text string) uint16 {
	if text == "" {
		return 0
	}
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0
	}
	return uint16(port)
}

// rpcService reads both conventions: the newer has the service before the method.
func (d *Draft) rpcService() []byte {
	if service, _, found := bytes.Cut(d.get(rpcMethod), []byte("/")); found && !d.has(rpcService) {
		return service
	}
	return d.get(rpcService)
}

// caller returns whom a server names as its client. A private address is none, since it may be a proxy's or a shared host's.
func (d *Draft) caller() peer {
	if service := d.first(peerService, RemoteService); service != nil {
		return peer{way: calls.Peer, name: service}
	}
	client := d.get(clientAddress)
	if len(client) == 0 || d.Parent != 0 {
		return peer{}
	}
	if bytes.Count(client, []byte(":")) == 1 {
		client, _ = splitPort(client)
	}
	address, err := netip.ParseAddr(string(client))
	switch {
	case err == nil && topology.IsPublic(address.Unmap()):
		return peer{kind: InternetPeer, name: []byte(topology.InternetNode)}
	case err == nil, topology.IsLoopbackHost(string(client)), string(client) == "unknown", bytes.ContainsAny(client, ":, "):
		return peer{}
	}
	return peer{way: calls.Peer, name: client}
}

// queue returns the topic, or else the broker that was dialled.
func (d *Draft) queue(broker peer) peer {
	topic := d.get(destination)
	key := d.routingKey()
	if slices.Contains([]string{"", "<default>", "(default)", "amq.default"}, string(topic)) && key != nil {
		topic = key // RabbitMQ's default exchange routes to the queue of that name
		key = nil
	}
	if len(topic) > 0 && string(d.get(temporaryDestination)) != "true" {
		if bytes.HasSuffix(topic, key) { // the newer convention has the key in the name
			key = nil
		}
		return peer{kind: QueuePeer, way: calls.Store, prefix: topicPrefix, name: topic, part: key}
	}
	if broker.name == nil {
		broker = peer{way: calls.Store, name: d.get(messagingSystem)}
	}
	broker.kind = QueuePeer
	return broker
}

// routingKey is nil for one that is made for a single message or client, which would make a node of each.
func (d *Draft) routingKey() []byte {
	const mostDigits = 3
	key := d.get(routingKey)
	digits := 0
	for _, char := range key {
		if '0' <= char && char <= '9' {
			digits++
		}
	}
	if len(key) == 0 || digits > mostDigits || bytes.HasPrefix(key, []byte("amq.")) {
		return nil
	}
	return key
}

// database names one that has no host by both its system and its name, as either alone merges different ones.
func (d *Draft) database() []byte {
	system := d.get(databaseSystem)
	name := d.get(databaseName)
	d.peer = append(d.peer[:0], system...)
	if len(system) > 0 && len(name) > 0 {
		d.peer = append(d.peer, ':')
	}
	d.peer = append(d.peer, name...)
	return d.peer
}

// takesConnection reports whether a database client's span is for a connection, and not for a query.
func (d *Draft) takesConnection() bool {
	if !d.has(databaseSystem) {
		return false
	}
	switch string(d.Name[bytes.LastIndexByte(d.Name, '.')+1:]) {
	case "connect", "CONNECT", "getConnection", "acquire", "reset_session":
		return !bytes.ContainsRune(d.Name, ' ') // as in SELECT app.connect
	}
	return false
}

func peerNode(s *Shape) topology.Endpoint {
	kind := topology.Service
	switch s.PeerKind {
	case InternetPeer:
		return topology.WholeInternet
	case HostPeer:
		kind = hostKind(s.Peer)
	case DatabasePeer:
		kind = topology.Database
	case QueuePeer:
		kind = topology.Queue
	case ExternalPeer:
		kind = topology.External
	}
	return calls.Node(kind, s.Called)
}

// hostKind takes a name for a service's unless it looks public.
func hostKind(host string) topology.Kind {
	if _, err := netip.ParseAddr(host); err == nil {
		return topology.Address
	}
	labels := strings.Split(host, ".")
	switch last := labels[len(labels)-1]; {
	case len(labels) == 1, last == "local", last == "svc", last == "internal", last == "consul":
		return topology.Service
	}
	return topology.External
}
