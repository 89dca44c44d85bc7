package decider

import (
	"context"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/internal/layers/flows/decide"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/messages"
)

// Client asks the cluster's deciders. Once it has an answer, the windows that it is for get a notice whenever that changes.
type Client struct {
	Env   *actors.Env
	Cause inbox.Cause
}

// Consult is decide.ConsultAfter.
func (c Client) Consult(
	ctx context.Context, pooled *messages.Pooled,
	at *messages.WindowShard, changed *messages.Sums, rowsOf decide.RowsOf, decisions *aggregate.Decisions,
) error {
	return decide.ConsultAfter(pooled, c.ask(ctx), shardsOf(c.Env), at, changed, rowsOf, decisions)
}

// ConsultPool is decide.Pool.Consult.
func (c Client) ConsultPool(ctx context.Context, pool *decide.Pool) (*messages.Pooled, error) {
	return pool.Consult(c.ask(ctx), shardsOf(c.Env))
}

func (c Client) ask(ctx context.Context) decide.Ask {
	return func(question decide.Question, evidence []*messages.Evidence) ([]*messages.Answers, error) {
		return askShards(ctx, c.Env, c.Cause, question, evidence)
	}
}

func askShards(
	ctx context.Context, env *actors.Env, cause inbox.Cause, question decide.Question, evidence []*messages.Evidence,
) ([]*messages.Answers, error) {
	var calls []cluster.Call
	var asked []int
	for shard, some := range evidence {
		if some != nil {
			some.Cause = cause
			calls = append(calls, cluster.Call{Identity: identity{question, shard}.String(), Message: some})
			asked = append(asked, shard)
		}
	}
	replies, err := actors.AskAll[*messages.Answers](ctx, env, Name, calls)
	answers := make([]*messages.Answers, len(evidence))
	for i, reply := range replies {
		answers[asked[i]] = reply
	}
	return answers, err
}

// Review has the inventory name the recent addresses that had no name: those of every shard, or of this member's.
// Each decider goes by the inventory of its own member.
func Review(ctx context.Context, env *actors.Env, everyShard bool) error {
	if lookupIn(env.Directory.Inventory()) == nil {
		return nil
	}
	var identities []string
	for shard := range shardsOf(env) {
		if id := (identity{decide.Holders, shard}).String(); everyShard || env.Member.Owns(Name, id) {
			identities = append(identities, id)
		}
	}
	review := &messages.ReviewNames{Cause: inbox.CauseAt(env.Now())}
	_, err := actors.AskAll[*messages.Done](ctx, env, Name, actors.Each(identities, review))
	return err
}

// Pack has the deciders compress their evidence of a period. They do so one by one, which leaves room for live work.
func Pack(ctx context.Context, env *actors.Env, p topology.Period) error {
	request := &messages.PackEvidence{Period: uint32(p)}
	for question := range decide.Questions {
		for shard := range shardsOf(env) {
			if _, err := env.Member.Ask(ctx, Name, identity{question, shard}.String(), request); err != nil {
				return err
			}
		}
	}
	return nil
}
