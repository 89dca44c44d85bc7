package traces

import (
	"cmp"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Call is a call that a trace shows. Its spans belong to the set, and last until that changes.
type Call struct {
	// From is the caller's span and To the callee's. A side that has none is the other side's peer.
	From, To *Span
	// Through, if set, is the span whose peer stands in for the missing side: a queue, or a server's client.
	Through *Span
	// Via is a gateway that the call passed. Within is a database client's span, where From is its transport's.
	Via, Within *Span
	// Presumed is set where the ids do not say that To answers From.
	Presumed bool
	Async    bool
	// Weight is how many calls this one stands for. Zero means unknown.
	Weight float64
}

// bindings lists the names for which the call shows who answers.
func (c *Call) bindings(shapes *Shapes) (bindings []calls.Binding) {
	if c.From == nil || c.To == nil || c.Async || c.Presumed {
		return nil
	}
	client := shapes.At(c.From.Shape)
	server := shapes.At(c.To.Shape)
	if client.Kind != Client || client.way == calls.Store || server.Kind != Server && server.Kind != Unspecified {
		return nil
	}
	for _, name := range [...]string{client.Called, client.rpc} {
		if name != "" {
			bindings = append(bindings, calls.Binding{Relation: calls.Answers, Name: name, Service: server.Node})
		}
	}
	return bindings
}

// Timed is the span that gives the call its time and duration: the client's, if there is one.
func (c *Call) Timed(shapes *Shapes) *Span {
	if c.To == nil || c.From != nil && shapes.At(c.From.Shape).Kind == Client {
		return c.From
	}
	return c.To
}

// Endpoint is what the callee served, if it says.
func (c *Call) Endpoint(shapes *Shapes) string {
	if c.To == nil {
		return ""
	}
	return shapes.At(c.To.Shape).Endpoint
}

// Key names the call's edge.
func (c *Call) Key(shapes *Shapes) calls.Key {
	key := calls.Key{Async: c.Async, Inferred: c.To == nil && c.Through == nil}
	end := func(span *Span) topology.Endpoint {
		if span == nil {
			return peerNode(shapes.At(cmp.Or(c.Through, c.From).Shape))
		}
		key.Protocol = cmp.Or(key.Protocol, shapes.At(span.Shape).Protocol)
		return shapes.At(span.Shape).node()
	}
	callee := end(c.To)
	key.Caller = end(c.From)
	key.Callee = callee
	if c.Via != nil {
		key.Via = shapes.At(c.Via.Shape).Node
	}
	if c.Within != nil {
		key.Callee = callee.WithKind(topology.Database)
		key.Protocol = cmp.Or(shapes.At(c.Within.Shape).Protocol, key.Protocol)
	}
	return key
}
