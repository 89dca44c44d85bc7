package explore

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// Examples returns traces in which one node calls another: those where it failed first, and then the slowest.
func (e *Explorer) Examples(ctx context.Context, source, target string, limit int) (*servicemap.TraceExamples, error) {
	set, all, err := e.load(ctx, maxRows, e.mentions(target, ""))
	if err != nil {
		return nil, err
	}
	answer := &servicemap.TraceExamples{Source: source, Target: target, Sampled: !all, Examples: []servicemap.TraceExample{}}
	var calls callList
	for trace := range set.Traces() {
		var found []servicemap.TraceExample
		for _, call := range calls.of(trace) {
			timed := call.Timed(&set.Shapes)
			if caller, callee := e.ends(&set.Shapes, &call); caller == source && callee == target && e.within(timed) {
				found = append(found, servicemap.TraceExample{
					TraceID: timed.Trace.String(), Start: time.UnixMicro(timed.Start).UTC(), DurationMS: float64(timed.Duration) / 1000,
					Error: call.Failed(&set.Shapes), Endpoint: call.Endpoint(&set.Shapes),
				})
			}
		}
		if len(found) > 0 {
			answer.Examples = append(answer.Examples, slices.MinFunc(found, worstFirst))
		}
	}
	slices.SortFunc(answer.Examples, worstFirst)
	answer.Traces = len(answer.Examples)
	answer.Examples = answer.Examples[:min(len(answer.Examples), limit)]
	return answer, nil
}

func worstFirst(a, b servicemap.TraceExample) int {
	switch {
	case a.Error && !b.Error:
		return -1
	case b.Error && !a.Error:
		return 1
	}
	return cmp.Or(cmp.Compare(b.DurationMS, a.DurationMS), cmp.Compare(a.TraceID, b.TraceID))
}
