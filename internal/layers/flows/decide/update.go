package decide

import (
	"cmp"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Update is one change of a shard: any calls of Learn and Attribute, then Decide, and then Notices and Answer. The
// notices must be durable before the log is, and the log before the answers are given.
type Update struct {
	shard *Shard
	rules *rules
	// Log holds, for each period, the facts that have changed.
	Log map[topology.Period][]byte
	// changed holds the subjects whose evidence has changed.
	changed map[topology.Period]map[uint64]struct{}
	// before holds what the changed facts were, for the subjects that have summaries.
	before map[uint64]map[datedKey]fact
	// outdated holds, for each period, the facts with new answers, and the windows that have the old ones.
	outdated map[topology.Period]map[*fact]windowSet
}

// Update begins an update.
func (s *Shard) Update() *Update {
	return &Update{
		shard: s, rules: &rulesOf[s.question], Log: map[topology.Period][]byte{},
		before:  map[uint64]map[datedKey]fact{},
		changed: map[topology.Period]map[uint64]struct{}{}, outdated: map[topology.Period]map[*fact]windowSet{},
	}
}

func (u *Update) changedIn(p topology.Period) map[uint64]struct{} {
	if u.changed[p] == nil {
		u.changed[p] = map[uint64]struct{}{}
	}
	return u.changed[p]
}

// Learn merges evidence. The Reach of its period must be loaded.
func (u *Update) Learn(evidence *messages.Evidence) error {
	p := topology.Period(evidence.Period)
	b := u.shard.book(p)
	changed := u.changedIn(p)
	log := u.Log[p]
	unknown := newArrivals()
	defer unknown.recycle()
	var first, before fact
	err := unpack(evidence.Facts, func(subject uint64, sent *fact) {
		list := b.list(subject)
		known := list.find(&sent.key)
		if known == nil {
			// A blank fact is kept only to overrule the same one of format 1.
			ofFormat1 := key{tag: sent.tag, a: sent.a, b: sent.b, lane: everyLane, node: wholeWindow}
			first = fact{key: sent.key}
			first.flags = fresh | unsaved
			u.rules.apply(&first, sent)
			if !first.blank() || list.find(&ofFormat1) != nil {
				unknown.add(subject, &first)
				u.remember(p, subject, &fact{key: sent.key})
			}
			return
		}
		if u.rules.final(known) {
			return
		}
		before = *known
		u.rules.apply(known, sent)
		b.textBytes += known.textBytes() - before.textBytes()
		if u.rules.bears(&before, known) {
			known.flags |= unsaved
			u.remember(p, subject, &before)
			changed[subject] = struct{}{}
		} else if known.windows != before.windows {
			log = appendFact(log, subject, known)
		}
	})
	log = slices.Grow(log, len(unknown.facts)*factBytes)
	if cap(log) > 0 {
		u.Log[p] = log
	}
	for subject, facts := range unknown.bySubject(u.rules.apply) {
		b.insert(subject, facts)
		changed[subject] = struct{}{}
	}
	return err
}

// apply merges a fact that was sent into the known one.
func (r *rules) apply(known, sent *fact) {
	r.merge(known, sent)
	if sent.flags&withdrawn != 0 {
		known.windows = known.windows.without(sent.windows)
	} else {
		known.windows = known.windows.with(sent.windows)
	}
}

// bears reports whether a change of a fact may change an answer.
func (r *rules) bears(before, after *fact) bool {
	return before.value != after.value || before.detail() != after.detail() ||
		before.windows != after.windows && (before.windows.empty() || after.windows.empty() || r.timed(after))
}

// Decide answers anew the subjects whose evidence has changed, in their periods and the neighbouring ones.
func (u *Update) Decide() {
	var h horizon
	for p, subjects := range u.affected() {
		h.period = p
		h.book = u.shard.book(p)
		h.outdated = map[*fact]windowSet{}
		u.outdated[p] = h.outdated
		log := u.Log[p]
		for subject := range subjects {
			log = u.decide(&h, subject, log)
		}
		if len(log) > 0 {
			u.Log[p] = log
		}
	}
}

// decide answers one subject, and appends the facts that have changed to the log.
func (u *Update) decide(h *horizon, subject uint64, log []byte) []byte {
	save := func(f *fact) {
		if f.flags&unsaved != 0 {
			log = appendFact(log, subject, f)
		}
		f.flags = 0
	}
	own := h.book.list(subject)
	h.lists = [3]factList{u.shard.facts(h.period-1, subject), own, u.shard.facts(h.period+1, subject)}
	h.revised = h.revised[:0]
	if u.follow(h, subject) {
		for _, f := range h.revised {
			save(f)
		}
		return log
	}
	h.gather(h.lists)
	u.shard.keep(subject, h.period, u.rules.decide(h))
	for f := range own.all {
		save(f)
	}
	return log
}

// affected lists, for each period, its subjects whose evidence has changed there or in a neighbour.
func (u *Update) affected() map[topology.Period]map[uint64]struct{} {
	affected := map[topology.Period]map[uint64]struct{}{}
	for p, subjects := range u.changed {
		for _, near := range p.Around() {
			b := u.shard.periods[near]
			if b == nil || b.facts == 0 {
				continue
			}
			if affected[near] == nil {
				affected[near] = make(map[uint64]struct{}, len(subjects))
			}
			for subject := range subjects {
				if len(b.subjects[subject]) > 0 {
					affected[near][subject] = struct{}{}
				}
			}
		}
	}
	return affected
}

// Answer answers evidence that Learn took without an error.
func (u *Update) Answer(evidence *messages.Evidence) *messages.Answers {
	p := topology.Period(evidence.Period)
	b := u.shard.book(p)
	most := len(evidence.Facts) / factBytes
	answers := &messages.Answers{Answers: make([]uint32, 0, most), Values: make([]uint64, 0, most)}
	var unknown fact
	_ = unpack(evidence.Facts, func(subject uint64, sent *fact) {
		known := cmp.Or(b.list(subject).find(&sent.key), &unknown)
		if told := known.told(); told != "" {
			if answers.Told == nil {
				answers.Told = map[uint32][]byte{}
			}
			answers.Told[uint32(len(answers.Answers))] = []byte(told)
		}
		answers.Answers = append(answers.Answers, known.answer)
		answers.Values = append(answers.Values, known.value)
	})
	return answers
}

// Notices lists the windows that have answers which no longer hold.
func (u *Update) Notices() []*messages.Notice {
	type place struct {
		window topology.Window
		lane   int
	}
	nodes := map[place][]uint64{}
	for p, outdated := range u.outdated {
		for f, windows := range outdated {
			for w := range windows.in(p) {
				for lane := range u.shard.lanes {
					if int(f.lane) == lane || f.lane == everyLane {
						nodes[place{w, lane}] = append(nodes[place{w, lane}], f.node)
					}
				}
			}
		}
	}
	notices := make([]*messages.Notice, 0, len(nodes))
	for at, list := range nodes {
		notice := &messages.Notice{At: &messages.WindowShard{Window: uint32(at.window), Shard: uint32(at.lane)}}
		slices.Sort(list)
		if list[0] != wholeWindow {
			notice.Nodes = slices.Compact(list)
		}
		notices = append(notices, notice)
	}
	return notices
}
