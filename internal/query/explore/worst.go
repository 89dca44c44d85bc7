package explore

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/storage/archive"
)

// Worst returns the ids of the traces in which a node, or a call to it, took longest in some slots. With failed, only
// spans that failed count. It reads a sample if there are many.
func (e *Explorer) Worst(ctx context.Context, node string, when calls.Slots, failed bool, limit int) ([]string, error) {
	set := &traces.Set{}
	longest := map[traces.TraceID]int64{}
	mentions := e.mentions(node, "")
	scan := archive.Scan{From: when.From.Start().UnixMicro(), To: when.To.Start().UnixMicro(), MaxRows: quickRows, Into: set}
	scan.Wanted = func(traces.TraceID) bool { return true }
	scan.Took = func() {
		verdicts := map[uint32]bool{}
		for _, span := range set.Spans {
			match, known := verdicts[span.Shape]
			if !known {
				shape := set.Shapes.At(span.Shape)
				match = mentions(shape) && (!failed || shape.Faulty())
				verdicts[span.Shape] = match
			}
			if match && scan.From <= span.Start && span.Start < scan.To {
				longest[span.Trace] = max(longest[span.Trace], span.Duration)
			}
		}
		set.Reset()
	}
	// Any failure is an example. Slow requests must stand out from others.
	const others = 30
	scan.Enough = func() bool { return failed && len(longest) >= limit || len(longest) >= others*limit }
	_, err := e.Archive.Read(ctx, scan)
	worst := slices.SortedFunc(maps.Keys(longest), func(a, b traces.TraceID) int {
		return cmp.Or(cmp.Compare(longest[b], longest[a]), cmp.Compare(a.High, b.High), cmp.Compare(a.Low, b.Low))
	})
	var ids []string
	for _, id := range worst[:min(len(worst), limit)] {
		ids = append(ids, id.String())
	}
	return ids, err
}
