package diagnosis

import "github.com/svcmap/svcmap/internal/graph/calls"

// lostTraffic finds calls that have fallen to a quarter of their lowest rate, while the layer hears others.
func (x *examiner) lostTraffic() *finding {
	// The last slots may not have been reported yet.
	end := len(x.heard) - calmSlots
	if x.Endpoint != "" || x.Layer == calls.Network || end <= 0 || x.frame.Normal.From > x.frame.Examined.From {
		return nil
	}
	kept := x.lastBusy(end, x.all().rate()/2)
	if kept < 0 {
		return nil
	}
	const parts = 3
	normal := x.sum(0, kept+1)
	lowest := normal.rate()
	longestPause := 1.0
	for part := range parts {
		if some := x.sum(part*(kept+1)/parts, (part+1)*(kept+1)/parts); some.slots > 0 {
			lowest = min(lowest, some.rate())
		}
	}
	for i := range kept + 1 {
		longestPause = max(longestPause, x.points[i].slots)
	}
	first := x.heard.before(x.points[kept].slot + 1)
	during := x.sum(kept+1, len(x.points))
	during.slots = float64(end - first)
	if kept+1 < 2*parts || during.slots < 3*longestPause || during.rate() > lowest/4 || x.heard[end-1] < x.frame.Examined.From {
		return nil
	}
	f := &finding{
		Row: x.Row, aspect: traffic, when: calls.Slots{From: x.heard[first], To: x.heard.end()}, ongoing: true,
		normal: normal, during: during, settled: during, bad: 1 - during.rate()/lowest, lasted: int(during.slots),
	}
	// That of a Poisson count, taking the calls to come in bursts of a slot's worth, since they are seldom independent.
	f.surprise = during.slots * f.bad * min(lowest, 3)
	if f.surprise < noticeable {
		return nil
	}
	return f
}

// lastBusy returns the point after which the slots up to an end fall short of a rate by most, or -1.
func (x *examiner) lastBusy(end int, rate float64) int {
	found := -1
	var requests, most float64
	for i := len(x.points) - 1; i >= 0 && requests <= rate*float64(end); i-- {
		slots := float64(end - x.heard.before(x.points[i].slot+1))
		if short := rate*slots - requests; short > most {
			most = short
			found = i
		}
		requests += x.points[i].requests
	}
	return found
}
