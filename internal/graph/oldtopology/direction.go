package oldtopology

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
		reverse := false
		basis := row.Basis
		switch row.Basis {
		case ByLowerPort:
			reverse, basis = clues.judgePorts(row, listeners)
		case ByFirstSender:
			reverse, basis = clues.judgeSenders(row)
		}
		if reverse || basis != row.Basis || basis == ByLowerPort && eitherMayListen(row, listeners) {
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

// eitherMayListen reports whether nothing but their order speaks for the lower of a row's two ports.
func eitherMayListen(row *Row, listeners listeners) bool {
	const firstRarePort = 10000 // few servers listen from here up, and balancers and gateways call from there
	lower := row.Port
	higher := row.Least
	switch {
	case lower < FirstUnprivilegedPort || higher != row.Greatest || usualPort(lower):
		return false
	case lower < firstRarePort && higher >= FirstEphemeralPort && !usualPort(higher):
		return false
	}
	return listeners[socket{row.Callee, lower}].partners <= max(listeners[socket{row.Caller, higher}].partners, 1)
}

// usualPort reports whether a widely used server listens on this unprivileged port by default.
func usualPort(port uint16) bool {
	switch port {
	case 1433, 1521, 1883, 2049, 2181, 2379, 2380, 3000, 3306, 3389, 4222, 4317, 4318, 5000, 5432, 5671, 5672, 6379,
		6443, 8000, 8080, 8081, 8200, 8443, 8500, 8888, 9000, 9042, 9090, 9092, 9093, 9100, 9200, 9300, 10250,
		11211, 26257, 27017, 50051, 51820, 61616:
		return true
	}
	return false
}

// judgeSenders decides who called when the ports cannot: the end that sent first.
func (c *pairClues) judgeSenders(row *Row) (reverse bool, basis Basis) {
	back := row.Key
	back.Caller = row.Callee
	back.Callee = row.Caller
	sent := c.first[row.Key]
	answered := c.first[back]
	if answered == 0 || back == row.Key {
		return false, ByFirstSender
	}
	if sent != answered {
		return answered < sent, ByFirstSender
	}
	sender := c.nodes.Values[row.Caller]
	receiver := c.nodes.Values[row.Callee]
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
