package query

import (
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// longestLag is how long a layer may be silent within a window, and still be taken for late and not for idle.
const longestLag = 15 * time.Minute

// reportedTo is the time after which a layer has reported nothing yet. A rate must leave out the rest.
func (q *inquiry) reportedTo(l calls.Layer) time.Time {
	manifest := q.layers[l].manifest
	now := q.env.Now().UTC().Truncate(time.Second)
	end := manifest.Heard[rollup.AnyFeed].Extent().To.Start()
	if latest := manifest.ReportedTo.Start(); now.Sub(latest) < longestLag {
		end = latest
	}
	if end.After(now) {
		return now
	}
	return end
}

// secondsWithData is the time that a layer's rates go by.
func (q *inquiry) secondsWithData(l calls.Layer) (seconds float64) {
	reported := q.timeRange().Within(servicemap.Range{To: q.reportedTo(l)})
	for _, run := range q.coverage.heard.Within(q.Span) {
		part := reported.Within(servicemap.Range{From: run.From.Start(), To: run.To.Start()})
		seconds += part.To.Sub(part.From).Seconds()
	}
	return seconds
}

func (q *inquiry) reportedByLayer() map[string]time.Time {
	times := map[string]time.Time{}
	for l := range calls.Layer(calls.Layers) {
		if q.layers[l].live {
			times[l.String()] = q.reportedTo(l)
		}
	}
	return times
}

// scales makes, in each layer, the counts of one range comparable with those of another.
type scales [calls.Layers]float64

func (q *inquiry) scalesTo(other *inquiry) (by scales) {
	for l := range calls.Layer(calls.Layers) {
		by[l] = max(other.secondsWithData(l), 1) / max(q.secondsWithData(l), 1)
	}
	return by
}

// lags reports whether all the slots of a narrowed range lie after a layer's latest report, though their window has data.
func (q *inquiry) lags(l calls.Layer) bool {
	_, narrowed := q.slots()
	return narrowed && q.layers[l].live && !q.reportedTo(l).After(q.timeRange().From)
}
