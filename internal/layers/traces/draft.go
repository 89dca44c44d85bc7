package traces

import "bytes"

// Draft is a span as a decoder reads it. Its text refers to the input.
type Draft struct {
	Span
	Attributes
	Kind          Kind
	Flags         Flags
	Service, Name []byte
	Links         []Reference

	peer []byte
}

// Reference points to a span.
type Reference struct {
	Trace TraceID
	ID    uint64
}

// Reset prepares for the next span of the same service.
func (d *Draft) Reset() {
	d.Span = Span{}
	d.Kind = Unspecified
	d.Flags = 0
	d.Name = nil
	d.Links = d.Links[:0]
	d.Attributes.Reset()
}

// Add adds the span, and a stand-in for each link that may be a call, so that all pairing happens within a trace.
func (s *Set) Add(d *Draft) {
	kind := d.kind()
	flags := d.Flags
	if d.failed() {
		flags |= Failed
	}
	if kind != Server && kind != Unspecified {
		flags &^= Shared
	}
	span := d.Span
	if len(d.Links) > 0 && (kind == Consumer || d.Parent == 0) {
		standIn := span
		standIn.Shape = d.shape(&s.Shapes, kind, flags|Link)
		for _, link := range d.Links {
			standIn.Trace = link.Trace
			standIn.Parent = link.ID
			standIn.ID = mix(mix(d.Trace.Hash()^d.ID) ^ link.ID)
			s.Spans = append(s.Spans, standIn)
		}
		flags |= Linked
	}
	span.Shape = d.shape(&s.Shapes, kind, flags)
	s.Spans = append(s.Spans, span)
}

// kind goes by what a messaging span does, since the conventions give some of them the kind client.
func (d *Draft) kind() Kind {
	kind := d.Kind
	if kind == Unspecified && d.has(kindTag) {
		kind = KindNamed(string(d.get(kindTag)))
	}
	if kind != Client || !d.has(messagingOperation) {
		return kind
	}
	switch string(d.get(messagingOperation)) {
	case "receive", "process":
		return Consumer
	case "send", "publish":
		return Producer
	}
	return Internal
}

func (d *Draft) shape(shapes *Shapes, kind Kind, flags Flags) uint32 {
	weight, ofTrace := d.weight()
	if ofTrace {
		flags |= WeighsTrace
	}
	peerKind, prefix, peer := d.peerOf(kind)
	shapes.begin(kind, flags, peerKind, weight)
	key := appendText(appendText(shapes.scratch, "", d.Service), "", d.Name)
	key = appendText(appendText(key, "", d.endpoint(kind)), prefix, peer)
	shapes.scratch = appendText(key, "", d.protocol())
	return shapes.finish()
}

// endpoint falls back on the span's name, unless that may be a whole path with ids in it.
func (d *Draft) endpoint(kind Kind) []byte {
	switch {
	case kind != Server:
		return nil
	case d.has(httpRoute):
		return d.get(httpRoute)
	case d.has(httpMethod) && !d.has(rpcMethod):
		return nil
	}
	return d.Name
}

var httpProtocol = []byte("http")

func (d *Draft) protocol() []byte {
	for _, system := range [...]Attribute{databaseSystem, messagingSystem, rpcSystem} {
		if d.has(system) {
			return d.get(system)
		}
	}
	if d.has(httpMethod) || d.has(httpRoute) {
		return httpProtocol
	}
	return nil
}

// topicPrefix keeps a topic apart from the service that it is so often named after.
const topicPrefix = "topic:"

func (d *Draft) peerOf(kind Kind) (_ PeerKind, prefix string, name []byte) {
	if kind == Server || kind == Internal {
		return ServicePeer, "", nil
	}
	service := d.first(peerService, RemoteService)
	host := d.first(serverAddress, RemoteAddress)
	if name = service; name == nil && !loopback(host) {
		name = host
	}
	switch {
	case kind == Producer || kind == Consumer:
		if topic := d.get(destination); len(topic) > 0 && string(d.get(temporaryDestination)) != "true" {
			return QueuePeer, topicPrefix, topic
		}
		if name == nil {
			name = d.get(messagingSystem)
		}
		return QueuePeer, "", name
	case d.has(databaseSystem) || d.has(databaseName):
		if name == nil {
			name = d.database()
		}
		return DatabasePeer, "", name
	case service == nil && name != nil:
		return HostPeer, "", name
	}
	return ServicePeer, "", name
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

// loopback reports whether each caller means something else by this host.
func loopback(host []byte) bool {
	return len(host) == 0 || string(host) == "localhost" || string(host) == "::1" || bytes.HasPrefix(host, []byte("127."))
}
