package decide

import (
	"fmt"
	"slices"

	"github.com/svcmap/svcmap/messages"
)

// Ask sends each shard of a question its evidence, and returns their answers. Both are nil for a shard with no facts.
type Ask func(question Question, evidence []*messages.Evidence) ([]*messages.Answers, error)

// A shard's facts are divided by subject into messages of about usualFacts, so that each subject is decided once. One
// with more than mostFacts takes several. That bounds the memory of a decider's work, and the size of what it writes.
const (
	usualFacts = 1 << 15
	mostFacts  = 1 << 17
)

// step is the facts for one question.
type step struct {
	*consultation
	question Question
	// queues holds each shard's messages in order.
	queues [][]*parcel
	// open goes by shard and bucket of subjects, and holds the message that takes the next fact.
	open    []*parcel
	buckets int
	// places holds where each fact went.
	places []place
}

// parcel is one message, and then its answers.
type parcel struct {
	evidence *messages.Evidence
	facts    int
	answers  *messages.Answers
}

type place struct {
	*parcel
	index int
}

// step begins a step with about so many facts.
func (c *consultation) step(question Question, facts int) *step {
	buckets := 1 + facts/c.shards/usualFacts
	return &step{
		consultation: c, question: question, places: make([]place, 0, facts),
		queues: make([][]*parcel, c.shards), open: make([]*parcel, c.shards*buckets), buckets: buckets,
	}
}

// tell adds a fact, and returns the number under which its answer will be.
func (s *step) tell(subject uint64, f *fact) int {
	shard := shardOf(subject, s.shards)
	at := shard*s.buckets + int(uint32(subject)%uint32(s.buckets))
	if s.open[at] == nil || s.open[at].facts == mostFacts {
		expected := 1 + cap(s.places)/len(s.open)
		room := make([]byte, 0, factBytes*(expected+expected/8))
		s.open[at] = &parcel{evidence: &messages.Evidence{Period: uint32(s.period), Facts: room}}
		s.queues[shard] = append(s.queues[shard], s.open[at])
	}
	p := s.open[at]
	p.evidence.Facts = appendFact(p.evidence.Facts, subject, f)
	s.places = append(s.places, place{p, p.facts})
	p.facts++
	return len(s.places) - 1
}

// send gives each shard one message at a time.
func (s *step) send() error {
	for wave := 0; slices.ContainsFunc(s.queues, func(queue []*parcel) bool { return wave < len(queue) }); wave++ {
		if err := s.sendWave(wave); err != nil {
			return err
		}
	}
	return nil
}

func (s *step) sendWave(wave int) error {
	evidence := make([]*messages.Evidence, s.shards)
	for shard, queue := range s.queues {
		if wave < len(queue) {
			evidence[shard] = queue[wave].evidence
		}
	}
	answers, err := s.ask(s.question, evidence)
	if err != nil {
		return err
	}
	for shard, queue := range s.queues {
		if wave >= len(queue) {
			continue
		}
		p := queue[wave]
		p.evidence = nil
		p.answers = answers[shard]
		if len(p.answers.GetAnswers()) != p.facts || len(p.answers.GetValues()) != p.facts {
			return fmt.Errorf("decider %s/%d did not answer each fact", s.question, shard)
		}
	}
	return nil
}

// reply returns the answers that hold the one to a fact, and its index there.
func (s *step) reply(n int) (*messages.Answers, uint32) {
	return s.places[n].answers, uint32(s.places[n].index)
}

func (s *step) answer(n int) uint32 {
	answers, i := s.reply(n)
	return answers.Answers[i]
}

func (s *step) value(n int) uint64 {
	answers, i := s.reply(n)
	return answers.Values[i]
}

func (s *step) told(n int) []byte {
	answers, i := s.reply(n)
	return answers.Told[i]
}
