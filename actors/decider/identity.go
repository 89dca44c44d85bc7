package decider

import (
	"fmt"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/decide"
	"github.com/svcmap/svcmap/internal/storage/layout"
)

// shardsOf is how many deciders a question has. Even one lane has several, since a decider is what is dropped for room
// and loaded again. Stored evidence depends on the number.
func shardsOf(env *actors.Env) int {
	const leastShards = 8
	return max(env.Shards/2, leastShards)
}

type identity struct {
	question decide.Question
	shard    int
}

func (id identity) String() string { return fmt.Sprint(id.question, "/", id.shard) }

func parseIdentity(name string) (identity, error) {
	for question := range decide.Questions {
		var shard uint8
		if _, err := fmt.Sscanf(name, question.String()+"/%d", &shard); err == nil {
			return identity{question, int(shard)}, nil
		}
	}
	return identity{}, fmt.Errorf("there is no decider %q", name)
}

func (id identity) stampAt(p topology.Period) layout.Location {
	return layout.Evidence(uint8(id.question), id.shard, p)
}
