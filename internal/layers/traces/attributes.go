package traces

import (
	"bytes"
	"math"
	"strconv"
)

// Attribute names a fact that is read from a span or its resource, whatever key it has there.
type Attribute uint8

// The attributes. Of those for one fact, the first that is present counts.
const (
	Ignored Attribute = iota
	ServiceName
	serviceNamespace
	deployment
	kubernetesNamespace
	pod
	hostName
	environment
	oldEnvironment
	version
	team
	cluster
	zone
	meshWorkload
	meshNamespace
	meshNode
	peerService
	oldPeerService
	// RemoteService is the peer as Zipkin names it.
	RemoteService
	serverAddress
	oldServerAddress
	// RemoteAddress is the peer's address where it has no name.
	RemoteAddress
	serverPort
	oldServerPort
	// RemotePort is the port at that address.
	RemotePort
	fullURL
	upstreamCluster
	clientAddress
	databaseSystem
	databaseName
	messagingSystem
	destination
	temporaryDestination
	routingKey
	messagingOperation
	rpcSystem
	rpcService
	rpcMethod
	httpMethod
	httpRoute
	errorTag
	statusTag
	httpStatus
	rpcStatus
	errorType
	// StatusMessage is the description of a span's status.
	StatusMessage
	kindTag
	samplerType
	samplerParameter
	// TraceState is the W3C tracestate.
	TraceState
	attributes
)

// AttributeOf reads a key under its current name and its former ones.
func AttributeOf(key []byte) Attribute {
	switch string(key) {
	case "service.name":
		return ServiceName
	case "service.namespace":
		return serviceNamespace
	case "k8s.deployment.name":
		return deployment
	case "k8s.namespace.name":
		return kubernetesNamespace
	case "k8s.pod.name", "k8s.pod.uid":
		return pod
	case "host.name":
		return hostName
	case "deployment.environment.name":
		return environment
	case "deployment.environment":
		return oldEnvironment
	case "service.version":
		return version
	case "team", "service.team":
		return team
	case "k8s.cluster.name":
		return cluster
	case "cloud.availability_zone":
		return zone
	case "istio.canonical_service":
		return meshWorkload
	case "istio.namespace":
		return meshNamespace
	case "node_id":
		return meshNode
	case "service.peer.name":
		return peerService
	case "peer.service":
		return oldPeerService
	case "server.address":
		return serverAddress
	case "net.peer.name", "peer.hostname":
		return oldServerAddress
	case "network.peer.address", "net.sock.peer.addr", "net.peer.ip":
		return RemoteAddress
	case "server.port":
		return serverPort
	case "net.peer.port", "peer.port":
		return oldServerPort
	case "network.peer.port", "net.sock.peer.port":
		return RemotePort
	case "url.full", "http.url":
		return fullURL
	case "upstream_cluster":
		return upstreamCluster
	case "client.address", "http.client_ip":
		return clientAddress
	case "db.system.name", "db.system", "db.type":
		return databaseSystem
	case "db.namespace", "db.name", "db.instance":
		return databaseName
	case "messaging.system":
		return messagingSystem
	case "messaging.destination.name", "messaging.destination", "messaging.source.name", "message_bus.destination":
		return destination
	case "messaging.destination.temporary", "messaging.destination.anonymous", "messaging.temp_destination":
		return temporaryDestination
	case "messaging.rabbitmq.destination.routing_key", "messaging.rabbitmq.routing_key":
		return routingKey
	case "messaging.operation.type", "messaging.operation":
		return messagingOperation
	case "rpc.system.name", "rpc.system":
		return rpcSystem
	case "rpc.service":
		return rpcService
	case "rpc.method":
		return rpcMethod
	case "http.request.method", "http.method":
		return httpMethod
	case "http.route":
		return httpRoute
	case "error":
		return errorTag
	case "otel.status_code":
		return statusTag
	case "http.response.status_code", "http.status_code":
		return httpStatus
	case "rpc.grpc.status_code", "rpc.response.status_code", "grpc.status_code":
		return rpcStatus
	case "error.type":
		return errorType
	case "otel.status_description":
		return StatusMessage
	case "span.kind":
		return kindTag
	case "sampler.type":
		return samplerType
	case "sampler.param":
		return samplerParameter
	case "w3c.tracestate":
		return TraceState
	}
	return Ignored
}

// Attributes holds values as text. It refers to the input, and copies nothing.
type Attributes struct {
	// present spares clearing the values for each span.
	present uint64
	values  [attributes][]byte
	// digits holds the text of the values that came as numbers.
	digits []byte
}

// SetNumber gives an attribute a value that is not text in the input.
func (a *Attributes) SetNumber(attribute Attribute, value int64) {
	from := len(a.digits)
	a.digits = strconv.AppendInt(a.digits, value, 10)
	a.Set(attribute, a.digits[from:])
}

// Set gives an attribute its value.
func (a *Attributes) Set(attribute Attribute, value []byte) {
	a.present |= 1 << attribute
	a.values[attribute] = value
}

// Reset forgets all values.
func (a *Attributes) Reset() {
	a.present = 0
	a.digits = a.digits[:0]
}

func (a *Attributes) has(attribute Attribute) bool { return a.present&(1<<attribute) != 0 }

func (a *Attributes) get(attribute Attribute) []byte {
	if !a.has(attribute) {
		return nil
	}
	return a.values[attribute]
}

func (a *Attributes) first(from, to Attribute) []byte {
	for attribute := from; attribute <= to; attribute++ {
		if value := a.get(attribute); len(value) > 0 {
			return value
		}
	}
	return nil
}

// AppendService adds the name of the service that a resource describes.
func (a *Attributes) AppendService(text []byte) []byte {
	name := a.get(ServiceName)
	// SDKs give this name to every program that has none, so it is not one service.
	if len(name) == 0 || bytes.HasPrefix(name, []byte("unknown_service")) && a.has(deployment) {
		name = a.get(deployment)
	}
	if namespace := a.get(serviceNamespace); len(namespace) > 0 && len(name) > 0 {
		text = append(append(text, namespace...), '/')
	}
	return append(text, name...)
}

// weight returns zero if the sampling is unknown. Jaeger records it on the root alone.
func (a *Attributes) weight() (weight float64, ofTrace bool) {
	if a.has(TraceState) {
		weight = thresholdWeight(a.get(TraceState))
	}
	if weight > 0 || string(a.get(samplerType)) != "probabilistic" {
		return weight, false
	}
	chance, err := strconv.ParseFloat(string(a.get(samplerParameter)), 64)
	if err != nil || !(chance >= 0x1p-56 && chance <= 1) {
		return 0, false
	}
	return 1 / chance, true
}

// thresholdWeight reads ot=th:X, the share of traces that were rejected, in up to 14 hexadecimal places.
func thresholdWeight(state []byte) float64 {
	const places = 14
	digits := field(field(state, ',', "ot="), ';', "th:")
	if len(digits) == 0 || len(digits) > places {
		return 0
	}
	threshold, err := strconv.ParseUint(string(digits), 16, 64)
	if err != nil {
		return 0
	}
	return math.Ldexp(1, 4*places) / float64(1<<(4*places)-threshold<<(4*(places-len(digits))))
}

func field(list []byte, separator byte, prefix string) []byte {
	for len(list) > 0 {
		var item []byte
		item, list, _ = bytes.Cut(list, []byte{separator})
		if value, found := bytes.CutPrefix(bytes.TrimSpace(item), []byte(prefix)); found {
			return value
		}
	}
	return nil
}
