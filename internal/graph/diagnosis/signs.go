package diagnosis

import (
	"math"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
)

// failures finds calls that fail more often than they did.
func (x *examiner) failures() *finding {
	if !slices.ContainsFunc(x.points, func(p point) bool { return p.errors > 0 }) {
		return nil
	}
	cells := x.cells[failures][:0]
	for i := range x.points {
		p := &x.points[i]
		cells = append(cells, cell{int32(i), 0, p.requests - p.errors}, cell{int32(i), 1, p.errors})
	}
	x.cells[failures] = cells
	if f := x.failedFromTheStart(); f != nil && f.when.To > x.frame.Examined.From {
		return f
	}
	f := x.pick(failures, cells)
	for _, e := range x.sifter.found {
		for i := e.from; i < e.to; i++ {
			x.points[i].failing = true
		}
	}
	if f == nil {
		return nil
	}
	// Error rates wander, so only odds that have tripled and a rise of one call in a hundred are a change.
	was := f.normal.errorRate()
	is := f.during.errorRate()
	if is-was < 0.01 || is*(1-was) < 3*was*(1-is) {
		return nil
	}
	return f
}

// failedFromTheStart takes it that calls which have no past should mostly succeed. Connections that never worked are
// no dependency, and calls that failed all through the normal time are normal.
func (x *examiner) failedFromTheStart() *finding {
	const newAfter = 6
	first := x.points[0].slot
	isNew := x.examined == 0 || !x.frame.Trusted && first > x.frame.Normal.From+newAfter && x.sum(0, len(x.points)).slots < 2*float64(len(x.points))
	if x.Layer == calls.Network || !isNew {
		return nil
	}
	all := x.sum(0, len(x.points))
	last := &x.points[len(x.points)-1]
	if all.errorRate() < 0.5 || x.points[0].errorRate() < 0.5 || last.errorRate() < 0.5 {
		return nil
	}
	return &finding{
		Row: x.Row, aspect: failures, when: calls.Slots{From: first, To: last.slot + 1}, ongoing: x.heard.end() <= last.slot+forgotten,
		latest: calls.Slots{From: last.slot, To: last.slot + 1},
		during: all, settled: all, bad: all.errorRate(), surprise: all.errors, size: all.errorRate(), lasted: len(x.points),
	}
}

// timing finds calls that take half as long again, or more.
func (x *examiner) timing(a aspect) *finding {
	cells := x.cells[a]
	if len(cells) == 0 || int(cells[len(cells)-1].point) < x.examined {
		return nil
	}
	// Below a millisecond, a change is more likely one of the clock or the machine than of the service.
	const least = time.Millisecond
	if f := x.pick(a, cells); f != nil && f.added() >= max(f.normal.mean(a)/2, least) {
		return f
	}
	return nil
}

// cutShort finds requests that end after fewer steps than most, at a point where they seldom did.
func (x *examiner) cutShort() *finding {
	var normal, during [calls.SlotBins]float64
	var before, now share
	for _, c := range x.cells[steps] {
		if int(c.point) < x.examined {
			normal[c.bin] += c.n
			before.all += c.n
		} else {
			during[c.bin] += c.n
			now.all += c.n
		}
	}
	chosen := -1
	var most, below float64
	for bin := 0; below+normal[bin] < before.all/2; bin++ {
		below += normal[bin]
		if found := surprise(share{before.all, normal[bin]}, share{now.all, during[bin]}); found > most {
			most = found
			chosen = bin
		}
	}
	if chosen < 0 {
		return nil
	}
	for i := range x.cells[steps] {
		if c := &x.cells[steps][i]; int(c.bin) == chosen {
			c.bin = 1
		} else {
			c.bin = 0
		}
	}
	f := x.pick(steps, x.cells[steps])
	if f == nil || f.bad < 3*f.normallyBad {
		return nil
	}
	f.fewestSteps = calls.FewestSteps(chosen)
	return f
}

// lostTraffic finds calls that have fallen to a quarter of their lowest rate, while the layer hears others.
func (x *examiner) lostTraffic() *finding {
	// The last slots may not have been reported yet.
	end := len(x.heard) - calmSlots
	all := x.sum(0, len(x.points))
	if x.Endpoint != "" || x.Layer == calls.Network || end <= 0 || x.frame.Normal.From > x.frame.Examined.From {
		return nil
	}
	kept := x.lastBusy(end, all.rate()/2)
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
	f.surprise = during.slots * f.bad * math.Min(lowest, 3)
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
