package query

import (
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// leastShift is in milliseconds. A quick call often doubles its time, and nobody notices.
const leastShift = 5

var comparedQuantiles = []struct {
	name string
	q    float64
}{{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}}

// histograms holds the latency of each call layer's edges, by their nameKey.
type histograms [calls.Layers]map[Key]*calls.Latency

func (l *edgeList) histograms() (all histograms) {
	for layer, edges := range l.calls {
		all[layer] = make(map[Key]*calls.Latency, len(edges))
		for _, edge := range edges {
			if !edge.Latency.Empty() {
				all[layer][Key{First: edge.Source, Second: edge.Target}] = &edge.Latency
			}
		}
	}
	return all
}

// latencyShift returns the lowest quantile that changed, by metrics or else by traces, or nil if none did.
func (c *comparison) latencyShift(edge Key) *servicemap.Shift {
	for _, layer := range calls.CallLayers() {
		before := c.before[layer][edge]
		after := c.after[layer][edge]
		if before == nil || after == nil {
			continue
		}
		for _, quantile := range comparedQuantiles {
			was := quantileOf(before, quantile.q)
			is := quantileOf(after, quantile.q)
			far := max(was, is) >= max(c.factor*min(was, is), min(was, is)+leastShift)
			if far && (after.SurelyExceeds(before, quantile.q) || before.SurelyExceeds(after, quantile.q)) {
				return &servicemap.Shift{Layer: layer.String(), Quantile: quantile.name, Before: was, After: is}
			}
		}
		break
	}
	return nil
}
