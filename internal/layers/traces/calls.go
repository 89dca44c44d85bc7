package traces

import (
	"cmp"
	"slices"
)

// delivery reports whether the span may be one of several that a single message or call left in its service.
func (p *pairer) delivery(i, parent int32) bool {
	own := p.shape(i)
	if own.Kind == Consumer {
		return p.spans[i].Parent != 0 && !own.is(Linked) && (own.is(Link) || parent == none || p.shape(parent).Kind == Producer)
	}
	if own.Kind == Server || own.is(Shared) || parent == none {
		return false
	}
	above := p.shape(parent)
	return (above.Kind == Client || above.Kind == Producer) && !above.sameService(own)
}

// markRepeats leaves the first of the deliveries that have the same parent and service.
func (p *pairer) markRepeats() {
	if len(p.deliveries) < 2 {
		return
	}
	alike := func(a, b int32) int {
		return cmp.Or(cmp.Compare(p.spans[a].Parent, p.spans[b].Parent), cmp.Compare(p.shape(a).Service, p.shape(b).Service))
	}
	p.deliveries = slices.DeleteFunc(p.deliveries, func(i int32) bool { return p.shape(i).Kind == Consumer && p.notes[i]&answered != 0 })
	slices.SortFunc(p.deliveries, func(a, b int32) int {
		return cmp.Or(alike(a, b), cmp.Compare(p.spans[a].Start, p.spans[b].Start), cmp.Compare(a, b))
	})
	for k := 1; k < len(p.deliveries); k++ {
		if before, i := p.deliveries[k-1], p.deliveries[k]; alike(before, i) == 0 && near(&p.spans[before], &p.spans[i]) {
			p.notes[i] |= repeated
		}
	}
}

// observe reports the calls of the trace that was last related.
func (p *pairer) observe(observer Observer) {
	for i := range int32(len(p.spans)) {
		if p.shape(i).Service == "" || p.notes[i]&passive != 0 {
			continue
		}
		if p.notes[i]&repeated == 0 {
			p.incoming(i, observer)
		}
		if !p.shape(i).is(Link) {
			p.outgoing(i, observer)
		}
	}
}

// incoming reports the call that led to a span.
func (p *pairer) incoming(i int32, observer Observer) {
	span := &p.spans[i]
	own := p.shape(i)
	parent := p.parents[i]
	if own.Kind == Consumer {
		p.consumed(i, observer)
		return
	}
	if parent == none || p.shape(parent).Service == "" {
		if span.Parent != 0 && !own.is(Link) {
			observer.Unpaired(span)
		}
		if own.Kind == Server && own.Called != "" && own.Peer != own.Service && !own.is(Link|Linked) {
			p.report(observer, Call{To: span, Through: span})
		}
		return
	}
	from := &p.spans[parent]
	above := p.shape(parent)
	switch {
	case above.sameService(own):
	case above.Kind == Producer && above.Peer != "":
		p.report(observer, Call{To: span, Through: from, Async: true})
	case above.Kind == Producer:
		p.report(observer, Call{From: from, To: span, Async: true})
	case own.is(Link) && (above.Kind != Client || own.Kind != Server):
		// Any other link is a relation, and no call.
	default:
		p.report(observer, Call{From: from, To: span, Async: own.is(Follows), Via: p.gateways[i], Presumed: p.notes[i]&presumed != 0})
	}
}

// consumed reports a message's delivery. The producer's name for the queue wins, so that the two edges meet.
func (p *pairer) consumed(i int32, observer Observer) {
	span := &p.spans[i]
	own := p.shape(i)
	parent := p.parents[i]
	if own.is(Linked) && !own.is(Link) || p.notes[i]&answered != 0 {
		return // its stand-ins or its children count
	}
	if parent == none {
		if span.Parent != 0 {
			observer.Unpaired(span)
		}
	} else if from, above := &p.spans[parent], p.shape(parent); above.Kind == Producer && above.Peer != "" {
		p.report(observer, Call{To: span, Through: from, Async: true})
		return
	} else if above.Kind == Consumer && above.is(Linked) && above.Service == own.Service && !own.is(Link) {
		return
	} else if own.Peer == "" && above.Service != "" && above.Service != own.Service {
		p.report(observer, Call{From: from, To: span, Async: true})
	}
	if own.Peer != "" {
		p.report(observer, Call{To: span, Through: span, Async: true})
	}
}

// outgoing reports a call whose callee left no span.
func (p *pairer) outgoing(i int32, observer Observer) {
	span := &p.spans[i]
	own := p.shape(i)
	switch {
	case own.Kind == Producer && own.Peer != "":
		if !p.forwarded(i) {
			p.report(observer, Call{From: span, Through: span, Async: true})
		}
	case p.notes[i]&answered != 0:
	case own.Kind == Client && own.Called != "":
		if own.Peer != own.Service {
			p.report(observer, Call{From: span, Within: p.databaseAbove(i)})
		}
	case own.Kind == Client || own.Kind == Producer:
		observer.Unpaired(span)
	}
}

// databaseAbove returns the span of the database client for which a span made its request, or nil.
func (p *pairer) databaseAbove(i int32) *Span {
	parent := p.parents[i]
	if parent == none {
		return nil
	}
	if above := p.shape(parent); above.Kind != Client || above.PeerKind != DatabasePeer || !above.sameService(p.shape(i)) {
		return nil
	}
	return &p.spans[parent]
}

// forwarded reports whether a producer's message was counted by its parent, as when one span creates what another sends.
func (p *pairer) forwarded(i int32) bool {
	if p.parents[i] == none {
		return false
	}
	own := p.shape(i)
	above := p.shape(p.parents[i])
	return above.Kind == Producer && above.Service == own.Service && above.Peer == own.Peer
}

// report weighs a call as the more rarely sampled of its spans, since both had to be kept for it to be seen.
func (p *pairer) report(observer Observer, call Call) {
	for _, span := range [...]*Span{call.From, call.To} {
		if span != nil {
			call.Weight = max(call.Weight, p.shapes.list[span.Shape].Weight)
		}
	}
	if call.Weight == 0 && p.sampled != nil && near(p.sampled, cmp.Or(call.To, call.From)) {
		call.Weight = p.shapes.list[p.sampled.Shape].Weight
	}
	observer.Call(call)
}
