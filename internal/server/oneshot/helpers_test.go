package oneshot_test

import (
	"context"

	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/server/oneshot"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func mapOf(ctx context.Context, job oneshot.Job) (graph *servicemap.Map, err error) {
	records, err := oneshot.Ask(ctx, job, func(engine *query.Engine) (err error) {
		graph, err = job.Map(ctx, engine)
		return err
	})
	if err != nil {
		return nil, err
	}
	graph.Records = records
	return graph, nil
}
