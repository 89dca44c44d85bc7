package decide

import (
	"cmp"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
)

// node is an endpoint with its hashes.
type node struct {
	endpoint topology.Endpoint
	// hash is for notices, and bare for pairs. Raw is as bare, but keeps the network of an address.
	hash, bare, raw uint64
}

func nodeOf(endpoint topology.Endpoint) node {
	n := node{endpoint: endpoint, hash: topology.NodeHash(endpoint), bare: aggregate.BareHash(endpoint)}
	n.raw = n.bare
	if endpoint.Kind() == topology.Address {
		n.raw = xxh3.HashString(string(endpoint))
	}
	return n
}

// link is the rows with one port and basis between two nodes, under the names that they have on the map.
type link struct {
	caller, callee uint64
	traits
}

// traits is a link's port and basis, and what the kinds of its nodes say. It is stored in the tags of facts.
type traits uint32

const (
	basisShift = 16
	// tieShift is that of the Turn which a link by first sender gets if both ends began in the same second.
	tieShift          = 19
	toInternet traits = 1 << 23
)

func (t traits) port() uint16          { return uint16(t) }
func (t traits) basis() topology.Basis { return topology.Basis(t >> basisShift & 7) }
func (t traits) tie() aggregate.Turn   { return aggregate.Turn(t >> tieShift & 15) }

// presumed reports whether the direction is open to a decision.
func (t traits) presumed() bool { return t.basis() >= topology.ByLowerPort }

func newLink(caller, callee *node, key aggregate.Key) link {
	l := link{caller: caller.bare, callee: callee.bare, traits: traits(key.Port) | traits(key.Basis)<<basisShift}
	if key.Basis == topology.ByFirstSender {
		l.traits |= traits(breakTie(caller.endpoint.Bare(), callee.endpoint.Bare())) << tieShift
	} else if key.Basis == topology.ByLowerPort && callee.endpoint.Kind() == topology.Internet {
		l.traits |= toInternet
	}
	return l
}

func (l link) hash() uint64 { return aggregate.PairHash(l.caller, l.callee, l.port(), l.basis()) }

func breakTie(sender, receiver topology.Endpoint) aggregate.Turn {
	switch cmp.Compare(outwardness(sender.Kind()), outwardness(receiver.Kind())) {
	case -1:
		return 0
	case 1:
		return aggregate.TurnTo(topology.ByFirstSender) | aggregate.Reversed
	}
	return aggregate.TurnTo(topology.ByGuess) | aggregate.Turn(bit(sender > receiver))
}

// outwardness orders kinds the way that calls usually go: from a workload, through a gateway, to the outside.
func outwardness(kind topology.Kind) int {
	switch {
	case kind == topology.Internet || kind == topology.External:
		return 2
	case kind.Forwards() || kind == topology.Database || kind == topology.Queue:
		return 1
	default:
		return 0
	}
}

// pair is a link, as some windows show it.
type pair struct {
	sender
	link
	// source is a hash of the rows as they were summed, if they have an address and so may be renamed. Such a pair
	// counts only while some window has it. Others have zero, and count for good.
	source uint64
	use    portUse
	// withdrawn says that the windows do not have the rows under this name, though they may have had.
	withdrawn bool
}

func newPair(from sender, caller, callee *node, key aggregate.Key, use aggregate.PortUse) pair {
	p := pair{sender: from, link: newLink(caller, callee, key)}
	if p.presumed() {
		p.use = packUse(use)
	}
	if key.Basis == topology.ByFirstSender {
		p.use = packUse(aggregate.PortUse{Least: use.Least, Spread: 1})
	}
	if caller.endpoint.Kind() == topology.Address || callee.endpoint.Kind() == topology.Address {
		p.source = aggregate.PairHash(caller.raw, callee.raw, key.Port, key.Basis) | 1
	} else if !p.presumed() {
		// It only shows that the callee's port listens, whoever called.
		p.sender = nobody
		p.caller = 0
	}
	return p
}

func (p *pair) fact(tag uint32, peer, value uint64) fact {
	f := p.sender.fact(tag, peer, p.source, value)
	if p.withdrawn {
		f.flags = withdrawn
	} else if p.source == 0 && p.use == provenUse {
		f.windows = windowSet{} // its answer cannot change
	}
	return f
}

// counts reports whether the fact of a pair is evidence.
func counts(f *fact) bool { return f.b == 0 || !f.windows.empty() }

// pairList merges rows into pairs.
type pairList struct {
	pairs  []pair
	hashes topology.Interner[uint64]
}

func newPairList(rows int) *pairList {
	l := &pairList{pairs: make([]pair, 0, min(rows, usualFacts*2))}
	l.hashes.Reserve(cap(l.pairs))
	return l
}

func (l *pairList) add(p pair) {
	i := int(l.hashes.ID(p.hash() + p.source))
	if i == len(l.pairs) {
		l.pairs = append(topology.Roomy(l.pairs), p)
	} else {
		l.pairs[i].use = l.pairs[i].use.with(p.use)
		l.pairs[i].windows = l.pairs[i].windows.with(p.windows)
	}
}

// portUse is a topology.PortUse in the low bits of a fact's value.
type portUse uint64

const (
	useBits = 51
	// provenUse stands for any use with payload and manyPorts. Further ports then change nothing.
	provenUse portUse = 1<<useBits - 1
)

func packUse(u aggregate.PortUse) portUse {
	if u.Ports() >= manyPorts && u.Signs&aggregate.Payload != 0 {
		return provenUse
	}
	return portUse(u.Least) | portUse(u.Greatest)<<16 | portUse(u.Spread)<<32 | portUse(u.Signs)<<48
}

func useOf(f *fact) portUse { return portUse(f.value) & provenUse }

func (u portUse) unpack() aggregate.PortUse {
	return aggregate.PortUse{
		Least: uint16(u), Greatest: uint16(u >> 16), Spread: uint16(u >> 32), Signs: aggregate.Signs(u >> 48),
	}
}

func (u portUse) with(other portUse) portUse {
	if other == 0 || other == u {
		return u
	}
	merged := u.unpack()
	merged.Merge(other.unpack())
	return packUse(merged)
}

func mergeUse(known, sent *fact) { known.value = uint64(useOf(known).with(useOf(sent))) }
