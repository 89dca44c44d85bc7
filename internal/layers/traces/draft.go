package traces

import "github.com/svcmap/svcmap/internal/graph/topology"

// Draft is a span as a decoder reads it. Its text refers to the input.
type Draft struct {
	Span
	Attributes
	Kind          Kind
	Flags         Flags
	Service, Name []byte
	Setting       Setting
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
	flags := d.Flags | d.outcome()
	if d.waits(kind) {
		flags |= Waits
	}
	if kind == Client && flags&Failed == 0 && d.takesConnection() {
		kind = Internal
		flags |= Waits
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
	s.Spans = append(topology.Roomy(s.Spans), span)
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
	peer := d.peerOf(kind)
	shapes.begin(kind, flags, peer.kind, weight)
	key := appendText(appendText(shapes.scratch, "", d.Service), "", d.Name)
	key = appendText(appendText(key, "", d.endpoint(kind)), peer.prefix, peer.name)
	shapes.scratch = d.appendContext(appendText(key, "", d.protocol()), &peer)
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
