package simulator

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"pgregory.net/rapid"
)

// faultyShop has both its faults from an hour after the deploy.
func faultyShop(deploy time.Time) *Shop {
	failing := Fault{Service: "recommendations", Errors: 0.4, Start: deploy.Add(time.Hour), Lasts: 8 * time.Minute, Every: 28 * time.Minute}
	slow := Fault{Service: "pricing", Delay: 350 * time.Millisecond, Start: failing.Start, Lasts: failing.Lasts, Every: failing.Every}
	return NewShopWithFaults(deploy, failing, slow)
}

func TestFaultsRecurInSpansAndMetricsAlike(t *testing.T) {
	// The shop has the least traffic at 06:00.
	deploy := time.Date(2026, 1, 1, 5, 0, 0, 0, time.UTC)
	shop := faultyShop(deploy)
	for minute, failing := range map[int]bool{52: false, 60: true, 68: false, 80: false, 88: true, 60 + 28*100: true} {
		from := deploy.Add(time.Duration(minute) * time.Minute)
		to := from.Add(8 * time.Minute)
		spans := shop.Traces(from, to).Truth
		metrics := shop.MetricsTruth(from, to)
		want := 0.0
		if failing {
			want = 0.4
		}
		for _, edge := range []string{"web checkout", "checkout recommendations"} {
			for _, seen := range []Calls{spans[edge], metrics[edge]} {
				require.Greater(t, seen.Requests, uint64(8*60/4), "a call every few seconds")
				assert.InDelta(t, want, float64(seen.Errors)/float64(seen.Requests), want/4, "%s at minute %d", edge, minute)
			}
		}
		assert.InEpsilon(t, spans["web checkout"].Requests, metrics["web checkout"].Requests, 0.2)
		assert.Zero(t, spans["cart pricing"].Errors+metrics["cart pricing"].Errors)
	}
}

func TestASpanWaitsForItsChildrenAndFailsWithThem(t *testing.T) {
	deploy := time.Date(2026, 1, 1, 5, 0, 0, 0, time.UTC)
	during := deploy.Add(time.Hour)
	byID := map[string]*trace.Span{}
	services := faultyShop(deploy).Traces(during, during.Add(time.Minute)).spans
	for _, spans := range services {
		for _, span := range spans {
			byID[string(span.SpanId)] = span
		}
	}
	require.NotEmpty(t, services["pricing"])
	for _, span := range services["pricing"] {
		require.Greater(t, span.EndTimeUnixNano-span.StartTimeUnixNano, uint64(350*time.Millisecond))
	}
	for _, span := range byID {
		if parent := byID[string(span.ParentSpanId)]; parent != nil && span.Kind != trace.Span_SPAN_KIND_CONSUMER {
			require.Less(t, parent.StartTimeUnixNano, span.StartTimeUnixNano)
			require.Greater(t, parent.EndTimeUnixNano, span.EndTimeUnixNano)
			require.True(t, span.Status == nil || parent.Status != nil)
		}
	}
}

func TestTheShopsCountersNeverFall(t *testing.T) {
	deploy := time.Date(2026, 1, 1, 5, 0, 0, 0, time.UTC)
	shop := faultyShop(deploy)
	rapid.Check(t, func(t *rapid.T) {
		at := deploy.Add(time.Duration(rapid.IntRange(-60, 3000).Draw(t, "minute"))*time.Minute - time.Second)
		later := shop.countersAt(at.Add(time.Duration(rapid.IntRange(1, 3).Draw(t, "seconds")) * time.Second))
		for route, counters := range shop.countersAt(at) {
			for outcome, buckets := range counters {
				for bucket, n := range buckets {
					require.LessOrEqual(t, n, later[route][outcome][bucket])
				}
			}
		}
	})
}
