package oneshot

import (
	"context"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// WhyEmpty says why the job's map has no edge, though records were accepted.
func (job *Job) WhyEmpty(ctx context.Context, engine *query.Engine) (reasons []string, err error) {
	everything := Job{Hops: job.Hops, OpenInternet: job.OpenInternet, Denied: true}
	all, err := everything.Map(ctx, engine)
	if err != nil {
		return nil, err
	}
	if len(all.Edges) > 0 {
		return []string{"--layers leaves out the layers that have edges"}, nil
	}
	coverage, err := engine.Coverage(ctx, everything.scope(engine))
	if err != nil {
		return nil, err
	}
	for _, layer := range coverage.Layers {
		if layer.Windows > 0 {
			reasons = append(reasons, lackOf(&layer, all))
		}
	}
	if len(reasons) == 0 { // a layer is heard only through a record that names something
		reasons = append(reasons, "no record names a service; in spans, set service.name")
	}
	return reasons, nil
}

func lackOf(layer *servicemap.LayerCoverage, all *servicemap.Map) string {
	switch {
	case layer.Layer == calls.Network.String() && len(all.Denied) > 0:
		return "the attempts to connect were blocked or refused; --denied lists them"
	case layer.Layer == calls.Network.String():
		return "no flow record shows a connection"
	case layer.Layer == calls.IPC.String():
		return "no counter of calls between two services rose; a server's metrics make an edge only if they name the caller"
	case layer.Counters["unpaired_spans"] > 0:
		return "the other halves of the calls are missing, and the spans name no peer; add the other services' spans"
	}
	return "no span is a call from one service to another"
}
