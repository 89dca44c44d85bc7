package decide

import (
	"fmt"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Ask sends each shard of a question its evidence, and returns their answers. Both are nil for a shard with no facts.
type Ask func(question Question, evidence []*messages.Evidence) ([]*messages.Answers, error)

// step is one message to each shard of a question.
type step struct {
	*consultation
	question Question
	evidence []*messages.Evidence
	// counts holds how many facts each shard gets, and places where each fact went.
	counts  []uint32
	places  []place
	answers []*messages.Answers
}

type place struct{ shard, index uint32 }

// step begins a step with about so many facts.
func (c *consultation) step(question Question, facts int) *step {
	return &step{
		consultation: c, question: question, places: make([]place, 0, facts),
		evidence: make([]*messages.Evidence, c.shards), counts: make([]uint32, c.shards),
	}
}

// tell adds a fact, and returns the number under which its answer will be.
func (s *step) tell(subject uint64, f *fact) int {
	shard := shardOf(subject, s.shards)
	if s.evidence[shard] == nil {
		room := make([]byte, 0, factBytes*(1+cap(s.places)/s.shards))
		s.evidence[shard] = &messages.Evidence{Period: uint32(s.period), Facts: room}
	}
	evidence := s.evidence[shard]
	evidence.Facts = appendFact(topology.Roomy(evidence.Facts), subject, f)
	s.places = append(s.places, place{uint32(shard), s.counts[shard]})
	s.counts[shard]++
	return len(s.places) - 1
}

func (s *step) send() (err error) {
	if len(s.places) == 0 {
		return nil
	}
	if s.answers, err = s.ask(s.question, s.evidence); err != nil {
		return err
	}
	for shard, count := range s.counts {
		if answers := s.answers[shard]; len(answers.GetAnswers()) != int(count) || len(answers.GetValues()) != int(count) {
			return fmt.Errorf("decider %s/%d did not answer each fact", s.question, shard)
		}
	}
	return nil
}

func (s *step) answer(n int) uint32 { return s.answers[s.places[n].shard].Answers[s.places[n].index] }
func (s *step) value(n int) uint64  { return s.answers[s.places[n].shard].Values[s.places[n].index] }
func (s *step) told(n int) []byte   { return s.answers[s.places[n].shard].Told[s.places[n].index] }
