package decide

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Local is all the deciders in one place, with nothing stored.
type Local struct {
	shards [Questions][]*Shard
	// Lookup is the inventory, or nil.
	Lookup Lookup
	// Notices holds those that have been sent. Whoever acts on them takes them out.
	Notices []*messages.Notice
}

// NewLocal returns deciders for so many shards and lanes.
func NewLocal(shards, lanes int) *Local {
	l := &Local{}
	for question := range Questions {
		for range shards {
			l.shards[question] = append(l.shards[question], NewShard(question, lanes))
		}
	}
	return l
}

// Shard returns one of the deciders.
func (l *Local) Shard(question Question, shard int) *Shard { return l.shards[question][shard] }

// Ask is an Ask.
func (l *Local) Ask(question Question, evidence []*messages.Evidence) ([]*messages.Answers, error) {
	answers := make([]*messages.Answers, len(evidence))
	for shard, some := range evidence {
		if some == nil {
			continue
		}
		update := l.Shard(question, shard).Update()
		err := update.Learn(some)
		if err == nil && question == Holders && l.Lookup != nil {
			err = update.Attribute(topology.Period(some.Period), l.Lookup, true)
		}
		if err != nil {
			return nil, err
		}
		update.Decide()
		answers[shard] = update.Answer(some)
		l.Notices = append(l.Notices, update.Notices()...)
	}
	return answers, nil
}
