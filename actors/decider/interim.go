package decider

import (
	"context"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

const Name = "decider"

func Kind(*actors.Env) cluster.Kind                   { return cluster.Kind{Name: Name, Mailbox: 1} }
func Review(context.Context, *actors.Env, bool) error { return nil }
func Consult(_ context.Context, _ *actors.Env, _ int64, _ *messages.WindowShard, _ *messages.Sums, _ topology.RowsOf, d *topology.Decisions) error {
	d.Verdict = &messages.Verdict{}
	return nil
}
