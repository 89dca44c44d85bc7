package simulator

import (
	"cmp"
	"fmt"
	"slices"
)

// Each method here adds one group of routes of a shape that Mix describes.

func (b *builder) direct() {
	callers, callees := b.freePairs(1, 1)
	style := b.style()
	if style.ipv6 = b.chance(b.Mix.IPv6); style.ipv6 {
		callers[0].dualStack = true
		callees[0].dualStack = true
	}
	b.connect(style, callers[0], callees[0])
}

// funnel leads a few callers through the intermediaries to one backend.
func (b *builder) funnel(via ...*node) {
	callers, backend := b.freePairs(b.between(1, 4), 1)
	style := b.style()
	for _, caller := range callers {
		b.connect(style, slices.Concat([]*node{caller}, via, backend)...)
	}
}

func (b *builder) oneBackend() { b.funnel(b.intermediary(kindBalancer)) }

func (b *builder) chained() {
	var chain []*node
	for range b.between(2, 4) {
		chain = append(chain, b.intermediary(pick(b, kindBalancer, kindGateway, kindProxy)))
	}
	b.funnel(chain...)
}

// looped sends each call once round the ring, and on to the proxy that is its exit.
func (b *builder) looped() {
	var ring []*node
	for range b.between(2, 4) {
		ring = append(ring, b.intermediary(kindProxy))
	}
	b.funnel(slices.Concat(ring, ring[:b.between(1, len(ring))])...)
}

// inStep is a style without lag, for routes that are told apart by their volumes in the same window.
func (b *builder) inStep(certainty Certainty) route {
	return route{logged: b.style().logged, certainty: certainty}
}

func (b *builder) oneCaller() {
	caller, backends := b.freePairs(1, b.between(2, 4))
	balancer := b.intermediary(kindBalancer)
	style := b.inStep(Estimated)
	for _, backend := range backends {
		b.connect(style, caller[0], balancer, backend)
	}
}

func (b *builder) shared() {
	callers, backends := b.freePairs(b.between(2, 3), 2)
	balancer := b.intermediary(kindBalancer)
	style := b.inStep(Hidden)
	for i, caller := range callers {
		b.connect(style, caller, balancer, backends[i%len(backends)])
	}
}

func (b *builder) routed() {
	const firstListener = 4430
	callers, backends := b.freePairs(b.between(2, 3), 2)
	balancer := b.intermediary(kindBalancer)
	style := b.style()
	for i, backend := range backends {
		balancer.routes = append(balancer.routes, fmt.Sprintf("%d=%s", firstListener+i, backend.name))
	}
	for i, caller := range callers {
		backend := i % len(backends)
		style.listener = uint16(firstListener + backend)
		b.connect(style, caller, balancer, backends[backend])
	}
}

// translated puts a few callers behind one gateway. Partners are shared between gateways.
// A caller keeps its first gateway: with two, the default fields could not tell which one reached a partner.
func (b *builder) translated() {
	gateway := b.node("nat", kindNAT, 0, 1)
	style := b.style()
	for range b.between(2, 6) {
		if len(b.partners) == 0 || len(b.partners) < maxPublic && b.chance(0.5) {
			b.partners = append(b.partners, b.node("partner", kindExternal, pick[uint16](b, 443, 443, 8443), 1))
		}
		if caller, partner := pick(b, b.services...), pick(b, b.partners...); b.take([]*node{caller}, []*node{partner}) {
			b.gateways[caller] = cmp.Or(b.gateways[caller], gateway)
			b.connect(style, caller, b.gateways[caller], partner)
		}
	}
}

// handedOver moves an address to a new interface. It has no lag, which would make the holder uncertain.
func (b *builder) handedOver() {
	before := b.service("old", 1)
	after := b.service("new", 1)
	after.hosts[0].v4 = before.hosts[0].v4
	before.until = b.Start.Unix() + int64(b.Duration.Seconds()*(0.2+0.6*b.random.Float64()))
	after.from = before.until
	for _, holder := range []*node{before, after} {
		b.connect(b.inStep(Exact), holder, pick(b, b.services...))
		b.connect(b.inStep(Exact), pick(b, b.services...), holder)
	}
}

// wideJoin has 11,000 pairs, past the 10,000 up to which a join is resolved.
func (b *builder) wideJoin() {
	const callers, backends = 110, 100
	balancer := b.intermediary(kindBalancer)
	var behind []*node
	for range backends {
		behind = append(behind, b.service("wide-backend", 1))
	}
	for i := range callers {
		b.connect(route{unresolved: true}, b.service("wide-caller", 1), balancer, behind[i%backends])
	}
}
