package diagnosis

import (
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
)

// failures finds calls that fail more often than they did.
func (x *examiner) failures() *finding {
	// A few errors in the past spoil no normal time.
	const few = 2
	if x.since.errors == 0 && x.before.errors <= few {
		return nil
	}
	cells := x.cells[failures][:0]
	for i := range x.points {
		p := &x.points[i]
		cells = append(cells, cell{int32(i), 0, p.requests - p.errors}, cell{int32(i), 1, p.errors})
	}
	x.cells[failures] = cells
	if f := x.failedFromTheStart(); f != nil {
		return f
	}
	f := x.pick(failures, cells)
	for _, e := range x.sifter.found {
		for i := e.from; i < e.to; i++ {
			x.points[i].failing = true
		}
	}
	if f == nil {
		return x.addedCalls(failures)
	}
	// Error rates wander, so only odds that have tripled and a rise of one call in a hundred are a change.
	was := f.normal.errorRate()
	is := f.during.errorRate()
	if is-was < 0.01 || is*(1-was) < 3*was*(1-is) {
		return nil
	}
	return f
}

// timing finds calls that take half as long again, or more.
func (x *examiner) timing(a aspect) *finding {
	cells := x.cells[a]
	if len(cells) == 0 || int(cells[len(cells)-1].point) < x.examined {
		return nil
	}
	// Below a millisecond, a change is more likely one of the clock or the machine than of the service.
	const least = time.Millisecond
	if !x.steady(cells) {
		if f := x.pick(a, cells); f != nil && f.added() >= max(f.normal.mean(a)/2, least) {
			return f
		}
	}
	if a == total && x.isEdge() {
		return x.addedCalls(total)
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
