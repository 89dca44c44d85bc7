package decide

import (
	"fmt"

	"github.com/svcmap/svcmap/messages"
)

// Ask sends each shard of a question its evidence, and returns their answers. Both are nil for a shard with no facts.
type Ask func(question Question, evidence []*messages.Evidence) ([]*messages.Answers, error)

// factsPerMessage bounds the memory that a decider needs for its work, and the size of what it writes.
const factsPerMessage = 1 << 15

// step is the facts for one question. They go in waves, each with at most one message to a shard.
type step struct {
	*consultation
	question Question
	waves    []wave
	// counts holds how many facts each shard gets, and places where each fact went.
	counts []uint32
	places []place
}

// wave goes by shard.
type wave struct {
	evidence []*messages.Evidence
	answers  []*messages.Answers
}

type place struct{ shard, index uint32 }

// step begins a step with about so many facts.
func (c *consultation) step(question Question, facts int) *step {
	return &step{consultation: c, question: question, places: make([]place, 0, facts), counts: make([]uint32, c.shards)}
}

// tell adds a fact, and returns the number under which its answer will be.
func (s *step) tell(subject uint64, f *fact) int {
	shard := shardOf(subject, s.shards)
	number := int(s.counts[shard] / factsPerMessage)
	if number == len(s.waves) {
		s.waves = append(s.waves, wave{evidence: make([]*messages.Evidence, s.shards)})
	}
	evidence := s.waves[number].evidence
	if evidence[shard] == nil {
		room := make([]byte, 0, factBytes*min(1+cap(s.places)/s.shards, factsPerMessage))
		evidence[shard] = &messages.Evidence{Period: uint32(s.period), Facts: room}
	}
	evidence[shard].Facts = appendFact(evidence[shard].Facts, subject, f)
	s.places = append(s.places, place{uint32(shard), s.counts[shard]})
	s.counts[shard]++
	return len(s.places) - 1
}

func (s *step) send() error {
	for number := range s.waves {
		answers, err := s.ask(s.question, s.waves[number].evidence)
		if err != nil {
			return err
		}
		s.waves[number] = wave{answers: answers}
		for shard, count := range s.counts {
			sent := min(max(int(count)-number*factsPerMessage, 0), factsPerMessage)
			if len(answers[shard].GetAnswers()) != sent || len(answers[shard].GetValues()) != sent {
				return fmt.Errorf("decider %s/%d did not answer each fact", s.question, shard)
			}
		}
	}
	return nil
}

// reply returns the answers that hold the one to a fact, and its index there.
func (s *step) reply(n int) (*messages.Answers, uint32) {
	at := s.places[n]
	return s.waves[at.index/factsPerMessage].answers[at.shard], at.index % factsPerMessage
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
