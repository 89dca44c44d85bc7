package judge_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/actors/judge"
)

// A judge that sat out some rounds would decide from clues that lack them.
func TestAJudgeServesOneUnbrokenRunOfRounds(t *testing.T) {
	last := map[string]uint64{}
	for round := range uint64(100_000) {
		identity := judge.Identity(round, 3)
		if before, served := last[identity]; served {
			assert.Equal(t, round-1, before)
		}
		last[identity] = round
	}
	assert.Greater(t, len(last), 10_000)
	assert.Equal(t, judge.Identity(1, 1), judge.Identity(1000, 1), "a single member keeps its clues")
}
