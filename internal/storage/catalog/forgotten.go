package catalog

import (
	"context"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/sinks"
)

// Forgotten returns, for a period that has no summary, the windows whose spans or samples format 1 deleted.
// The manifest shows that only until the period's next record, so the caller must store it.
func Forgotten(ctx context.Context, store sinks.Store, layer calls.Layer, p topology.Period) (rollup.Runs, error) {
	manifest, err := Manifest(ctx, store, layer)
	if err != nil {
		return nil, err
	}
	for _, entry := range manifest.Within(p.Range()) {
		if entry.Held > rollup.Windows || layer == calls.Trace && entry.SpansGone {
			return manifest.Heard[rollup.AnyFeed].Within(p.Range()), nil
		}
	}
	return nil, nil
}
