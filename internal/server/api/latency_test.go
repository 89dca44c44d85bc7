package api_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func TestADiffShowsErrorRatesAndLatencyThatChanged(t *testing.T) {
	const ms = time.Millisecond
	s := serve(t, inventory, api.Limits{})
	s.trace(
		requests{0, "web", "slower", "/", 20, 0, 20 * ms}, requests{5, "web", "slower", "/", 20, 0, 400 * ms},
		requests{0, "web", "quicker", "/", 30, 0, 400 * ms}, requests{5, "web", "quicker", "/", 30, 0, 20 * ms},
		requests{0, "web", "tail", "/", 200, 0, 20 * ms}, requests{5, "web", "tail", "/", 160, 0, 20 * ms}, requests{5, "web", "tail", "/", 40, 0, 900 * ms},
		requests{0, "web", "failing", "/", 100, 0, ms}, requests{5, "web", "failing", "/", 100, 30, ms},
		requests{0, "web", "worse", "/", 100, 10, ms}, requests{5, "web", "worse", "/", 100, 80, ms},
		// None of these has changed.
		requests{0, "web", "as-bad", "/", 60, 3, ms}, requests{5, "web", "as-bad", "/", 60, 7, ms},
		requests{0, "web", "rare", "/", 5, 0, 20 * ms}, requests{5, "web", "rare", "/", 5, 0, 400 * ms},
		requests{0, "web", "quick", "/", 50, 0, ms}, requests{5, "web", "quick", "/", 50, 0, 3 * ms},
		requests{0, "web", "cache", "/", 52, 0, ms}, requests{0, "web", "cache", "/", 48, 0, 90 * ms},
		requests{5, "web", "cache", "/", 48, 0, ms}, requests{5, "web", "cache", "/", 52, 0, 90 * ms},
	)
	ranges := fmt.Sprintf("/v1/diff?from=%d&to=%d", minute(5).Unix(), minute(10).Unix())
	diff := get[servicemap.Diff](s, ranges)
	changed := map[string]string{}
	for _, c := range diff.Changed {
		changed[c.Target] = fmt.Sprint(c.Changes, c.ErrorRate)
		if c.Latency != nil {
			changed[c.Target] = fmt.Sprintf("%v %s %.0f %.0f", c.Changes, c.Latency.Quantile, c.Latency.Before, c.Latency.After)
		}
	}
	require.Equal(t, map[string]string{
		"slower": "[latency] p50 19 410", "quicker": "[latency] p50 410 19", "tail": "[latency] p90 19 885",
		"failing": "[errors] &{trace  0 0.3}", "worse": "[errors] &{trace  0.1 0.8}",
	}, changed)
	text := table(t, render.Diff, diff)
	assert.Regexp(t, `latency +web +slower .* p50 19 ms -> 410 ms`, text)
	assert.Regexp(t, `errors +web +worse .* 10% -> 80%`, text)
	assert.Len(t, get[servicemap.Diff](s, ranges+"&factor=30").Changed, 2, "the tail, and the errors that crossed 5%")
}

func TestAHistoryHasLatencyForEachPoint(t *testing.T) {
	const ms = time.Millisecond
	s := serve(t, inventory, api.Limits{})
	s.trace(requests{0, "web", "pay", "/", 3, 0, 20 * ms}, requests{5, "web", "pay", "/", 3, 0, 400 * ms}, requests{5, "web", "db", "/", 9, 0, ms},
		requests{-5 * 24 * 60, "web", "pay", "/", 3, 0, 100 * ms})
	history := get[servicemap.History](s, "/v1/history?source=web&target=pay")
	assert.Regexp(t, `P50 +P99\n.* 19 ms +19 ms\n.* 410 ms +410 ms\n`, table(t, render.History, history))
	assert.Empty(t, history.Points[0].Trace.Endpoints)

	byHour := get[servicemap.History](s, "/v1/history?source=web&target=pay&from=-7d").Points
	require.Len(t, byHour, 2)
	assert.InEpsilon(t, 100, byHour[0].Trace.Latency.P50, 0.07)
	assert.InEpsilon(t, 20, byHour[1].Trace.Latency.P50, 0.07)
	assert.InEpsilon(t, 400, byHour[1].Trace.Latency.P99, 0.07)
}
