package decide

import (
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
)

// hub is the summary of a node with many links.
type hub struct {
	own listeners
	// readers lists, for a port of the node, the links whose answers follow its partners, and some that once did.
	readers map[uint16][]linkAt
	listed  int
	// called holds the ports at which the node is the presumed callee, and doubtful those of which eitherMayListen.
	called, doubtful map[uint16]bool
}

// linkAt is a link at one of its ends.
type linkAt struct {
	tag  uint32
	peer uint64
}

func newHub(own listeners, facts []dated) *hub {
	b := &hub{
		own: make(listeners, len(own)), readers: map[uint16][]linkAt{},
		called: map[uint16]bool{}, doubtful: map[uint16]bool{},
	}
	maps.Copy(b.own, own)
	for link := range links(facts) {
		b.list(link, nil)
	}
	return b
}

func (b *hub) bytes() int {
	return 64*(len(b.own)+len(b.readers)) + 8*(len(b.called)+len(b.doubtful)) + 24*b.listed
}

// list notes the ports that a link reads, but for those that it read before.
func (b *hub) list(link, before []dated) {
	t := traits(link[0].tag)
	if t.presumed() && t&atCaller == 0 {
		b.called[t.port()] = true
	}
	if use := useOfLink(link).unpack(); t&atCaller != 0 && eitherMayListen(t.port(), use) {
		b.doubtful[use.Least] = true
	}
	var room [4]uint16
	listed := appendPortsRead(room[2:2], before)
	for _, port := range appendPortsRead(room[:0], link) {
		if !slices.Contains(listed, port) {
			b.readers[port] = append(b.readers[port], linkAt{link[0].tag, link[0].a})
			b.listed++
		}
	}
}

// appendPortsRead appends at most two.
func appendPortsRead(ports []uint16, link []dated) []uint16 {
	packed := useOfLink(link)
	if packed == 0 {
		return ports
	}
	t := traits(link[0].tag)
	use := packed.unpack()
	switch {
	case t&atCaller != 0 && packed != provenUse && mayBeOutweighed(t.port(), use):
		return slices.Compact(append(ports, use.Least, use.Greatest))
	case t&atCaller == 0 && slices.ContainsFunc(link, func(f dated) bool { return f.value&watching != 0 }):
		return append(ports, t.port())
	}
	return ports
}

func (b *hub) follow(h *horizon, changes []change) bool {
	outdated := make(map[linkAt]bool, len(changes))
	befores := make(map[*fact]*fact, len(changes))
	for _, c := range changes {
		outdated[linkAt{c.tag, c.a}] = true
		befores[c.fact] = c.before
	}
	were := map[uint16]listener{}
	for at := range outdated {
		b.recount(h.withPeer(at.tag, at.peer), befores, were)
	}
	for port, was := range were {
		is := b.own.at(port)
		if is.partners < was.partners && b.called[port] {
			return false // even the links that do not watch must hear of that
		}
		// Partners that all have one port outweigh nothing.
		if is == was || !is.severalPorts && !was.severalPorts && !b.called[port] && !b.doubtful[port] {
			continue
		}
		for _, at := range b.readers[port] {
			outdated[at] = true
		}
	}
	for at := range outdated {
		b.own.answer(h, h.withPeer(at.tag, at.peer))
	}
	return true
}

// recount counts a link as it is now, and notes what the listeners that it bears on were at first.
func (b *hub) recount(link []dated, befores map[*fact]*fact, were map[uint16]listener) {
	before := slices.Clone(link)
	for i, f := range link {
		if was := befores[f.fact]; was != nil {
			before[i].fact = was
		}
	}
	t := traits(link[0].tag)
	uses := [2]portUse{useOfLink(before), useOfLink(link)}
	for _, port := range ownPorts(t, uses[0].unpack(), uses[1].unpack()) {
		if _, noted := were[port]; !noted {
			were[port] = b.own.at(port)
		}
	}
	b.own.count(t, link[0].a, uses[0], -1)
	b.own.count(t, link[0].a, uses[1], 1)
	b.list(link, before)
}

func ownPorts(t traits, before, after aggregate.PortUse) []uint16 {
	if t&atCaller == 0 {
		return []uint16{t.port()}
	}
	return []uint16{before.Least, before.Greatest, after.Least, after.Greatest}
}
