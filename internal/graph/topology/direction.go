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
)

// pairClues is the pairs of several periods, merged.
type pairClues struct {
	nodes Interner[Endpoint]
	pairs *Table
	// first is when the sender of a ByFirstSender row first sent, in seconds from the first period.
	first map[Key]int
}

func mergePairs(periods []*Clues, holders []*messages.Holders) *pairClues {
	largest := slices.MaxFunc(periods, func(a, b *Clues) int { return len(a.pairs.Rows) - len(b.pairs.Rows) })
	merged := &pairClues{pairs: NewTable(len(largest.pairs.Rows) * 9 / 8), first: map[Key]int{}}
	merged.nodes.Reserve(len(largest.nodes.Values))
	var some []Row
	for n, clues := range periods {
		for _, row := range clues.namedPairs(holders, &merged.nodes) {
			if some = append(some, *row); len(some) == batchRows {
				merged.pairs.AddAll(some)
				some = some[:0]
			}
			if row.Basis == ByFirstSender {
				sent := 1 + n*WindowsPerPeriod*WindowSeconds + int(row.Least)
				merged.first[row.Key] = min(sent, cmp.Or(merged.first[row.Key], sent))
			}
		}
	}
	merged.pairs.AddAll(some)
	return merged
}

// decideDirections returns the presumptions that the clues overrule, sorted.
func decideDirections(periods []*Clues, holders []*messages.Holders) []uint64 {
	clues := mergePairs(periods, holders)
	listeners := findListeners(clues.pairs.Rows)
	nodes := nodeHashes(clues.nodes.Values)
	var turns []uint64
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
			turns = append(turns, turnKey(nodes, row.Key)|uint64(basis)<<1|bit(reverse))
		}
	}
	slices.Sort(turns)
	return turns
}

// judgePorts decides whether the end with the higher port is the callee after all.
func (c *pairClues) judgePorts(row *Row, listeners listeners) (reverse bool, basis Basis) {
	if least := listeners[socket{row.Caller, row.Least}]; least.partners > 1 {
		lower := listeners[socket{row.Callee, row.Port}]
		if least.outweighs(lower, row) && listeners[socket{row.Caller, row.Greatest}].outweighs(lower, row) {
			return true, ByRepeatedPort
		}
	}
	unansweredProbe := row.Signs == CalleeSent && c.nodes.Values[row.Callee].Kind() == Internet
	if unansweredProbe && row.Port >= FirstUnprivilegedPort {
		return true, ByFirstSender
	}
	return false, ByLowerPort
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
