package decide

import (
	"sort"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// crowded is the number of facts above which a subject keeps a summary. Only tests change it.
var crowded = 128

// summary is what deciding a crowded subject has found out about it, so that a busy server's next caller does not cost
// a look at all its others. It is never stored.
type summary interface {
	// follow takes in changes of the horizon, whose facts are not gathered, and gives the answers that they call for. If
	// it cannot, it gives none and returns false, and the subject is decided anew.
	follow(h *horizon, changes []change) bool
	bytes() int
}

// change is a fact of a horizon, and what it was before the update. A new one was blank.
type change struct {
	dated
	before *fact
}

// datedKey finds a fact again, since facts move when others are inserted.
type datedKey struct {
	key
	period topology.Period
}

// remember keeps what a fact was, for the summaries that rest on it.
func (u *Update) remember(p topology.Period, subject uint64, before *fact) {
	if len(u.shard.summaries[subject]) == 0 {
		return
	}
	if u.before[subject] == nil {
		u.before[subject] = map[datedKey]fact{}
	}
	befores := u.before[subject]
	at := datedKey{before.key, p}
	at.flags = 0
	if _, known := befores[at]; !known {
		befores[at] = *before
	}
	// Following a change costs as much as deciding many facts anew.
	const few, factsPerChange = 16, 32
	if len(befores) > few+u.shard.facts(p, subject).len()/factsPerChange {
		delete(u.shard.summaries, subject)
	}
}

// follow reports whether a summary has brought a subject's answers up to date.
func (u *Update) follow(h *horizon, subject uint64) bool {
	known := u.shard.summaries[subject][h.period]
	if known == nil {
		return false
	}
	var changes []change
	for at, before := range u.before[subject] {
		if at.period+1 < h.period || at.period > h.period+1 {
			continue
		}
		f := h.lists[at.period+1-h.period].find(&at.key)
		changes = append(changes, change{dated{f, at.period}, &before})
		if at.period == h.period {
			h.revised = append(h.revised, f)
		}
	}
	return known.follow(h, changes)
}

// keep replaces a subject's summary for a period.
func (s *Shard) keep(subject uint64, p topology.Period, found summary) {
	switch {
	case found == nil:
		delete(s.summaries[subject], p)
	case s.summaries[subject] == nil:
		s.summaries[subject] = map[topology.Period]summary{p: found}
	default:
		s.summaries[subject][p] = found
	}
}

// dropSummaries drops those that rest on a period.
func (s *Shard) dropSummaries(p topology.Period) {
	for subject, byPeriod := range s.summaries {
		for _, near := range p.Around() {
			delete(byPeriod, near)
		}
		if len(byPeriod) == 0 {
			delete(s.summaries, subject)
		}
	}
}

func (h *horizon) crowded() bool { return len(h.facts) > crowded }

// withPeer gathers only the facts with one tag and one a.
func (h *horizon) withPeer(tag uint32, a uint64) []dated {
	var some [3]factList
	for i, list := range h.lists {
		for j, part := range list {
			from, _ := search(part, &key{tag: tag, a: a})
			part = part[from:]
			some[i][j] = part[:sort.Search(len(part), func(n int) bool { return part[n].tag != tag || part[n].a != a })]
		}
	}
	h.gather(some)
	return h.facts
}
