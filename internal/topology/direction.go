package topology

import (
	"cmp"
	"slices"

	"github.com/svcmap/svcmap/messages"
)

const (
	// FirstUnprivilegedPort is the lowest port from which balancers and NAT gateways call.
	FirstUnprivilegedPort = 1024
	// FirstEphemeralPort is the lowest port from which most hosts call.
	FirstEphemeralPort = 32768
	// A lower port seen with this many different ports is a listener, whatever else repeats.
	manyPorts = 6
)

// socket is a port of a node.
type socket struct {
	node uint32
	port uint16
}

// pairClues is the pairs of several periods, merged.
type pairClues struct {
	nodes Interner[Endpoint]
	pairs *Table
	// first is when the sender of a ByFirstSender row first sent, in seconds from the first period.
	first map[Key]int
}

func mergePairs(periods []*Clues) *pairClues {
	largest := slices.MaxFunc(periods, func(a, b *Clues) int { return len(a.pairs.Rows) - len(b.pairs.Rows) })
	merged := &pairClues{pairs: NewTable(len(largest.pairs.Rows)), first: map[Key]int{}}
	for n, clues := range periods {
		nodes := make([]uint32, len(clues.nodes.Values))
		for i, node := range clues.nodes.Values {
			nodes[i] = merged.nodes.ID(node)
		}
		for _, row := range clues.pairs.Rows {
			row.Caller, row.Callee = nodes[row.Caller], nodes[row.Callee]
			merged.pairs.Add(&row)
			if row.Basis == ByFirstSender && merged.first[row.Key] == 0 {
				merged.first[row.Key] = 1 + n*WindowsPerPeriod*WindowSeconds + int(row.Least)
			}
		}
	}
	return merged
}

// decideDirections returns the presumptions that the clues overrule, sorted.
func decideDirections(periods []*Clues) []*messages.Turn {
	clues := mergePairs(periods)
	listeners := clues.listeners()
	var turns []*messages.Turn
	for i := range clues.pairs.Rows {
		row := &clues.pairs.Rows[i]
		reverse, basis := false, row.Basis
		switch row.Basis {
		case ByLowerPort:
			reverse, basis = clues.judgePorts(row, listeners)
		case ByFirstSender:
			reverse, basis = clues.judgeSenders(row)
		}
		if reverse || basis != row.Basis {
			turns = append(turns, &messages.Turn{
				Caller: string(clues.nodes.Values[row.Caller]), Callee: string(clues.nodes.Values[row.Callee]),
				Port: uint32(row.Port), SamePorts: row.Basis == ByFirstSender, Reverse: reverse, Basis: uint32(basis),
			})
		}
	}
	slices.SortFunc(turns, func(a, b *messages.Turn) int {
		return cmp.Or(cmp.Compare(a.Caller, b.Caller), cmp.Compare(a.Callee, b.Callee), cmp.Compare(a.Port, b.Port))
	})
	return turns
}

// listener is the evidence that a socket listens, though its port is the higher one.
type listener struct {
	// proven is set where other records were decided in its favour.
	proven bool
	// partners counts the sockets that it talked to, of those that talked to little else.
	partners int32
	// firstPort and peers tell whether those had different ports, and whether one node had several.
	firstPort    uint16
	severalPorts bool
	repeatPeer   bool
}

func (c *pairClues) listeners() map[socket]listener {
	listeners := map[socket]listener{}
	type visit struct {
		socket
		peer uint32
	}
	visited := map[visit]struct{}{}
	mention := func(row *Row, port uint16) {
		at := socket{node: row.Caller, port: port}
		l, known := listeners[at]
		if l.partners++; l.partners == 1 {
			l.firstPort = row.Port
		}
		l.severalPorts = l.severalPorts || row.Port != l.firstPort
		if known {
			_, again := visited[visit{at, row.Callee}]
			l.repeatPeer = l.repeatPeer || again
		}
		visited[visit{at, row.Callee}] = struct{}{}
		listeners[at] = l
	}
	for i := range c.pairs.Rows {
		row := &c.pairs.Rows[i]
		switch {
		case row.Basis < ByLowerPort:
			at := socket{node: row.Callee, port: row.Port}
			l := listeners[at]
			l.proven = true
			listeners[at] = l
		case row.Basis == ByLowerPort && row.Signs&Payload != 0 && row.ports() < manyPorts:
			// A scanner's one port repeats too, but carries no payload.
			mention(row, row.Least)
			if row.Greatest != row.Least {
				mention(row, row.Greatest)
			}
		}
	}
	return listeners
}

// judgePorts decides whether the end with the higher port is the callee after all.
func (c *pairClues) judgePorts(row *Row, listeners map[socket]listener) (reverse bool, basis Basis) {
	if listeners[socket{row.Caller, row.Least}].outweighs(row) && listeners[socket{row.Caller, row.Greatest}].outweighs(row) {
		return true, ByRepeatedPort
	}
	unansweredProbe := row.Signs == CalleeSent && c.nodes.Values[row.Callee].Kind() == Internet
	if unansweredProbe && row.Port >= FirstUnprivilegedPort {
		return true, ByFirstSender
	}
	return false, ByLowerPort
}

// outweighs reports whether the listener repeats more surely than the row's lower port.
// The thresholds keep two calls that drew the same source port by chance from looking like a server.
func (l listener) outweighs(row *Row) bool {
	switch {
	case row.Port < FirstUnprivilegedPort:
		// NFS clients call from privileged ports; a UDP client that uses one socket for DNS and NTP does not listen.
		return row.Greatest < FirstEphemeralPort && row.ports() == 1 && (l.proven || l.repeatPeer && l.partners >= 3)
	case l.proven:
		return true
	case !l.severalPorts || int(l.partners) <= row.ports():
		return false
	default:
		return l.partners >= 3 || l.repeatPeer && row.Least == row.Greatest || row.Port >= FirstEphemeralPort && row.Least == row.Greatest
	}
}

// judgeSenders decides who called when the ports cannot: the end that sent first.
func (c *pairClues) judgeSenders(row *Row) (reverse bool, basis Basis) {
	back := row.Key
	back.Caller, back.Callee = row.Callee, row.Caller
	sent, answered := c.first[row.Key], c.first[back]
	if answered == 0 || back == row.Key {
		return false, ByFirstSender
	}
	if sent != answered {
		return answered < sent, ByFirstSender
	}
	sender, receiver := c.nodes.Values[row.Caller], c.nodes.Values[row.Callee]
	if order := cmp.Compare(outwardness(sender.Kind()), outwardness(receiver.Kind())); order != 0 {
		return order > 0, ByFirstSender
	}
	return sender > receiver, ByGuess
}

// outwardness orders kinds the way that calls usually go: from a workload, through a gateway, to the outside.
func outwardness(kind Kind) int {
	switch {
	case kind == Internet || kind == External:
		return 2
	case kind.Forwards() || kind == Database || kind == Queue:
		return 1
	default:
		return 0
	}
}
